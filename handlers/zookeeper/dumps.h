/* The four-letter words that list paths. Each list ends at a megabyte, with a line that says so,
 * which keeps it from holding up other clients. Paths that `reader` may not read are left out, and
 * a NULL one reads all. */
#pragma once

#include "handlers/zookeeper/server.h"

void zk_dump_sessions(GString *out, const struct zk_server *server, const struct identity *reader);
void zk_dump_watches_by_session(GString *out, const struct zk_server *server,
                                const struct identity *reader);
void zk_dump_watches_by_path(GString *out, const struct zk_server *server,
                             const struct identity *reader);
