#include "handlers/zookeeper/dumps.h"

#include "handlers/zookeeper/connection.h"

#include <inttypes.h>

enum { LISTED_BYTES_MAX = MIB, SESSION_LINE_BYTES = sizeof "\t0x0123456789abcdef\n" };

static void end_list(GString *out, bool cut_short)
{
    if (cut_short)
        g_string_append(out, "(The list ends here, at its limit of 1 MiB.)\n");
}

/* A watch can be on any bytes, and must not pass for lines of their own. */
static void put_path(GString *out, const char *indent, const char *path)
{
    g_string_append(out, indent);
    for (; *path; path++)
        g_string_append_c(out, g_ascii_iscntrl(*path) ? '?' : *path);
    g_string_append_c(out, '\n');
}

static void put_ephemerals(GString *out, const struct session *session)
{
    GHashTableIter paths;
    g_hash_table_iter_init(&paths, session->ephemerals);
    g_string_append_printf(out, "0x%" PRIx64 ":\n", session->id);
    for (void *path; out->len < LISTED_BYTES_MAX && g_hash_table_iter_next(&paths, &path, NULL);)
        put_path(out, "\t", path);
}

void zk_dump_sessions(GString *out, GHashTable *sessions)
{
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
        if (owns && owners->len < LISTED_BYTES_MAX)
            put_ephemerals(owners, session);
    }
    end_list(out, out->len >= LISTED_BYTES_MAX);
    g_string_append_printf(out, "ephemeral nodes dump:\nSessions with Ephemerals (%u):\n%s",
                           owner_count, owners->str);
    end_list(out, owners->len >= LISTED_BYTES_MAX);
}

struct watch {
    const char *path; /* Borrowed from the pipeline. */
    int64_t session_id;
};

struct gathering {
    GArray *watches;
    int64_t session_id;
    size_t bytes;
};

static void gather_one(const char *path, void *context)
{
    struct gathering *gathering = context;
    if (gathering->bytes >= LISTED_BYTES_MAX)
        return;
    gathering->bytes += strlen(path) + SESSION_LINE_BYTES;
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

static void dump_watches(GString *out, const GQueue *connections, bool by_path)
{
    g_autoptr(GArray) watches = g_array_new(false, false, sizeof(struct watch));
    struct gathering gathering = {.watches = watches};
    for (GList *link = connections->head; link && gathering.bytes < LISTED_BYTES_MAX;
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
    end_list(out, gathering.bytes >= LISTED_BYTES_MAX);
    g_string_append_c(out, '\n');
}

void zk_dump_watches_by_session(GString *out, const GQueue *connections)
{
    dump_watches(out, connections, false);
}

void zk_dump_watches_by_path(GString *out, const GQueue *connections)
{
    dump_watches(out, connections, true);
}
