/* The check that every way to a node begins with. */
#pragma once

#include "pipeline/model/request.h"
#include "pipeline/state/tree.h"

/* Fails the request unless the ACL of the node at `path` gives the caller one of the permissions.
 * It is NULL if there is no node. With no permission asked for, the node need only exist. */
enum status access_check(struct request *request, const char *path, const struct acl *acl,
                         unsigned permissions);
