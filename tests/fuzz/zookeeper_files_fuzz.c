/* Reads the input as ZooKeeper's files: a snapshot, and after each marker a log. A part that does
 * not begin as such a file is given the framing and the checksum that the fuzzer could not guess.
 * Whatever an import accepts must load, and must come back from an export. */
#include "persistence/zookeeper/conversion.h"
#include "persistence/zookeeper/replay.h"
#include "persistence/zookeeper/snapshot_file.h"

#include <stdlib.h>
#include <zlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char MARKER[] = "<file>";

static void show_nothing(G_GNUC_UNUSED const char *step, size_t done, size_t total)
{
    g_assert(done <= total);
}

static void log_nothing(G_GNUC_UNUSED const char *domain, GLogLevelFlags level,
                        G_GNUC_UNUSED const char *text, G_GNUC_UNUSED void *context)
{
    g_assert(!(level & G_LOG_LEVEL_CRITICAL));
}

static GString *take_part(struct span *rest)
{
    const char *marker = memmem(rest->data, rest->size, MARKER, strlen(MARKER));
    size_t size = marker ? (size_t)(marker - rest->data) : rest->size;
    GString *part = g_string_new_len(rest->data, (gssize)size);
    size_t taken = marker ? size + strlen(MARKER) : size;
    *rest = (struct span){rest->data + taken, rest->size - taken};
    return part;
}

static int64_t checksum_of(const GString *bytes)
{
    return (int64_t)adler32_z(1, (const Bytef *)bytes->str, bytes->len);
}

/* A copy of just that size, so that the sanitizer sees a read past its end. */
static GBytes *bytes_of(const GString *file)
{
    return g_bytes_new(file->str, file->len);
}

static struct image *read_snapshot(GString *file)
{
    g_autoptr(GBytes) as_it_is = bytes_of(file);
    struct image *image = snapshot_file_read(as_it_is, 0, show_nothing, NULL);
    wire_put_i64(file, checksum_of(file));
    wire_put_text(file, "/");
    g_autoptr(GBytes) sealed = bytes_of(file);
    return image ? image : snapshot_file_read(sealed, 0, show_nothing, NULL);
}

static bool read_log(struct replay *replay, const GString *part)
{
    g_autoptr(GString) file = g_string_new("ZKLG");
    wire_put_i32(file, FILE_VERSION);
    wire_put_i64(file, 0);
    wire_put_i64(file, checksum_of(part));
    wire_put_bytes(file, part->str, part->len);
    wire_put_u8(file, 'B');
    g_autoptr(GBytes) bytes = bytes_of(g_str_has_prefix(part->str, "ZKLG") ? part : file);
    replay->bytes_total += g_bytes_get_size(bytes);
    return replay_file(replay, bytes, 1, NULL);
}

static struct state *load(const struct image *image, const GPtrArray *nodes)
{
    struct state *state = state_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->sessions);
    for (void *found; g_hash_table_iter_next(&iterator, NULL, &found);) {
        struct session_change session = conversion_session(found);
        sessions_open(&state->sessions, &session);
    }
    for (size_t i = 0; i < nodes->len; i++) {
        struct image_node *node = nodes->pdata[i];
        struct node_change stored = {
            .path = node->path,
            .value = value_new(node->content.data.data, node->content.data.size),
            .acl = node->content.acl->acl,
            .stat = conversion_stat(image, node)};
        bool owned = state_restore_node(state, &stored);
        g_assert(owned && stored.acl->count > 0);
        value_unref(stored.value);
    }
    bool whole = tree_finish_restore(&state->tree);
    g_assert(whole);
    return state;
}

static void check_export(const struct state *state)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    snapshot_file_write(stream, state);
    fclose(stream);
    g_autoptr(GBytes) file = g_bytes_new_with_free_func(text, size, free, text);
    struct image *again = snapshot_file_read(file, 0, show_nothing, NULL);
    g_assert(again && g_hash_table_size(again->nodes) == 1 + node_descendants(state->tree.root));
    image_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_default_handler(log_nothing, NULL);
    struct span rest = {(const char *)data, size};
    g_autoptr(GString) snapshot = take_part(&rest);
    struct image *image = read_snapshot(snapshot);
    struct replay replay = {.image = image ? image : image_new(), .show = show_nothing};
    bool sound = true;
    while (sound && rest.size > 0) {
        g_autoptr(GString) part = take_part(&rest);
        sound = read_log(&replay, part);
    }
    g_autoptr(GPtrArray) nodes = sound ? conversion_finish(replay.image, NULL) : NULL;
    if (nodes) {
        struct state *state = load(replay.image, nodes);
        check_export(state);
        state_free(state);
    }
    image_free(replay.image);
    return 0;
}
