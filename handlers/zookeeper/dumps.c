#include "handlers/zookeeper/dumps.h"

#include "handlers/zookeeper/connection.h"

#include <inttypes.h>

enum { LISTED_BYTES_MAX = MIB, SESSION_LINE_BYTES = sizeof "\t0x0123456789abcdef\n" };

struct listing {
    const struct pipeline *pipeline;
    const struct identity *reader;
    size_t bytes; /* Hidden paths count too, since judging them takes time. */
    bool hides;
};

static bool is_full(const struct listing *listing)
{
    return listing->bytes >= LISTED_BYTES_MAX;
}

static bool admit(struct listing *listing, const char *path)
{
    if (is_full(listing))
        return false;
    listing->bytes += strlen(path) + SESSION_LINE_BYTES;
    bool shown = !listing->reader || pipeline_shows_path(listing->pipeline, listing->reader, path);
    listing->hides |= !shown;
    return shown;
}

static void end_list(GString *out, const struct listing *listing)
{
    if (is_full(listing))
        g_string_append(out, "(The list ends here, at its limit of 1 MiB.)\n");
    if (listing->hides)
        g_string_append(out, "(ACLs hide some paths. --zk-words can show them to anyone.)\n");
}

/* A watch can be on any bytes, and must not pass for lines of their own. */
static void put_path(GString *out, const char *indent, const char *path)
{
    g_string_append(out, indent);
    for (; *path; path++)
        g_string_append_c(out, g_ascii_iscntrl(*path) ? '?' : *path);
    g_string_append_c(out, '\n');
}

static void put_ephemerals(GString *out, struct listing *listing, const struct session *session)
{
    GHashTableIter paths;
    g_hash_table_iter_init(&paths, session->ephemerals);
    g_string_append_printf(out, "0x%" PRIx64 ":\n", session->id);
    for (void *path; !is_full(listing) && g_hash_table_iter_next(&paths, &path, NULL);) {
        if (admit(listing, path))
            put_path(out, "\t", path);
    }
}

void zk_dump_sessions(GString *out, const struct zk_server *server, const struct identity *reader)
{
    GHashTable *sessions = pipeline_overview(server->pipeline).sessions_by_id;
    struct listing ephemerals = {.pipeline = server->pipeline, .reader = reader};
    g_autoptr(GString) owners = g_string_new(NULL);
    unsigned owner_count = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, sessions);
    g_string_append_printf(out, "SessionTracker dump:\nGlobal Sessions(%u):\n",
                           g_hash_table_size(sessions));
    for (void *item; g_hash_table_iter_next(&all, NULL, &item);) {
        const struct session *session = item;
        bool owns = g_hash_table_size(session->ephemerals) > 0;
        owner_count += owns;
        if (out->len < LISTED_BYTES_MAX)
            g_string_append_printf(out, "0x%" PRIx64 "\t%dms\n", session->id, session->timeout_ms);
        if (owns && !is_full(&ephemerals))
            put_ephemerals(owners, &ephemerals, session);
    }
    end_list(out, &(struct listing){.bytes = out->len});
    g_string_append_printf(out, "ephemeral nodes dump:\nSessions with Ephemerals (%u):\n%s",
                           owner_count, owners->str);
    end_list(out, &ephemerals);
}

struct watch {
    const char *path; /* Borrowed from the pipeline. */
    int64_t session_id;
};

struct gathering {
    GArray *watches;
    int64_t session_id;
    struct listing listing;
};

static void gather_one(const char *path, void *context)
{
    struct gathering *gathering = context;
    if (admit(&gathering->listing, path))
        g_array_append_vals(gathering->watches, &(struct watch){path, gathering->session_id}, 1);
}

static int compare_ids(const struct watch *a, const struct watch *b)
{
    return (a->session_id > b->session_id) - (a->session_id < b->session_id);
}

static int compare_watches(const void *first, const void *second, void *by_path)
{
    const struct watch *a = first, *b = second;
    int paths = strcmp(a->path, b->path), ids = compare_ids(a, b);
    return (*(bool *)by_path && paths) || !ids ? paths : ids;
}

static void dump_watches(GString *out, const struct zk_server *server,
                         const struct identity *reader, bool by_path)
{
    g_autoptr(GArray) watches = g_array_new(false, false, sizeof(struct watch));
    struct gathering gathering = {.watches = watches,
                                  .listing = {.pipeline = server->pipeline, .reader = reader}};
    for (GList *link = server->connections.head; link && !is_full(&gathering.listing);
         link = link->next) {
        const struct zk_connection *connection = link->data;
        gathering.session_id = connection->session.id;
        pipeline_each_watch(connection->client, gather_one, &gathering);
    }
    g_array_sort_with_data(watches, compare_watches, &by_path);
    for (guint i = 0; i < watches->len; i++) {
        const struct watch *watch = &g_array_index(watches, struct watch, i);
        bool new_path = i == 0 || strcmp(watch[-1].path, watch->path) != 0;
        bool new_session = i == 0 || compare_ids(watch - 1, watch) != 0;
        if (by_path && new_path)
            put_path(out, "", watch->path);
        if (new_session || (by_path && new_path))
            g_string_append_printf(out, "%s0x%" PRIx64 "\n", by_path ? "\t" : "",
                                   watch->session_id);
        if (!by_path && (new_path || new_session))
            put_path(out, "\t", watch->path);
    }
    end_list(out, &gathering.listing);
    g_string_append_c(out, '\n');
}

void zk_dump_watches_by_session(GString *out, const struct zk_server *server,
                                const struct identity *reader)
{
    dump_watches(out, server, reader, false);
}

void zk_dump_watches_by_path(GString *out, const struct zk_server *server,
                             const struct identity *reader)
{
    dump_watches(out, server, reader, true);
}
