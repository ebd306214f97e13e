/* Who a connection is. With authentication on, its first credential must be a listed user's;
 * after that, and with it off, any credential is just one more identity, as in ZooKeeper. */
#pragma once

#include "handlers/zookeeper/connection.h"

/* The answer to an auth; or NULL, with the connection paused, if it cannot be judged yet. */
struct request *zk_login(struct zk_connection *connection, struct span scheme,
                         struct span credential);

/* The answer to whoAmI. */
struct request *zk_login_describe(const struct zk_connection *connection);

/* After the users are reloaded: drops the connection if one of its users has lost or changed its
 * standing. Leaves it paused if that cannot be judged yet. */
void zk_login_verify_again(struct zk_connection *connection);
