/* What is stored of the password of a session on ZooKeeper's port.
 *
 * Apache ZooKeeper derives a password from the session's id, so anyone can work out that of an
 * imported session. Such a password is hashed in a way that no HTTP token is. */
#pragma once

#include "pipeline/base/secret.h"

enum { SESSION_PASSWORD_BYTES = 16 };

/* For the password that a client of ZooKeeper's port presents or is given. */
struct digest session_password_digest(int64_t id, const void *password);

/* For the password that Apache ZooKeeper gives to this id. */
struct digest session_password_imported(int64_t id);
