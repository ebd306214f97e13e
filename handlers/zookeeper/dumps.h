/* The four-letter words that list paths. Each list ends at a megabyte, with a line that says so,
 * which keeps it from holding up other clients. */
#pragma once

#include <glib.h>

/* `sessions` is the overview's. */
void zk_dump_sessions(GString *out, GHashTable *sessions);

/* `connections` holds struct zk_connection. */
void zk_dump_watches_by_session(GString *out, const GQueue *connections);
void zk_dump_watches_by_path(GString *out, const GQueue *connections);
