/* What a connection's frames mean: first a handshake, then requests of its session. */
#pragma once

#include "handlers/zookeeper/connection.h"

/* Acts on a frame. If this is false the connection now waits, and the frame must come again. */
bool zk_session_take(struct zk_connection *connection, struct span frame);

/* Submits the connection's `repeat`. */
void zk_session_repeat(struct zk_connection *connection);

/* Keeps the session alive while the port is not reading its client's pings. */
void zk_session_renew(struct zk_connection *connection);
