#include "persistence/past/base.h"

#include "persistence/connection/arrays.h"
#include "pipeline/model/data/path.h"

enum { BATCH_MIN = 256, BATCH_MAX = 8192, BATCH_ROWS_A_HIT = 16 };

/* No name can begin with this character or a later one. */
#define PAST_EVERY_NAME "\U0010FFFF"

extern const char past_names_sql[], past_contents_sql[];
enum { NAME_PATH, NAME_ZXID, NAME_COUNTS, NAME_VALUE_BYTES, NAME_ACL_BYTES };

/* How much of a path its descendants repeat, before their slash. */
static size_t stem_length(const char *path)
{
    return path_is_root(path) ? 0 : strlen(path);
}

void base_cursor_open(struct base_cursor *cursor, const char *top)
{
    cursor->low = g_strdup_printf("%.*s/", (int)stem_length(top), top);
    cursor->high = g_strconcat(cursor->low, PAST_EVERY_NAME, NULL);
    cursor->names = g_array_new(false, false, sizeof(struct base_name));
    cursor->place = g_string_new(NULL);
}

bool base_cursor_close(struct base_cursor *cursor, GError **error)
{
    g_free(cursor->low);
    g_free(cursor->high);
    g_free(cursor->from);
    PQclear(cursor->rows);
    g_array_unref(cursor->names);
    g_string_free(cursor->place, true);
    if (cursor->error && !*error)
        *error = g_error_copy(cursor->error);
    g_clear_error(&cursor->error);
    return !*error;
}

/* Batches. */

static bool is_behind(const struct base_cursor *cursor, const char *path, const char *other)
{
    return cursor->reverse ? strcmp(path, other) < 0 : strcmp(path, other) > 0;
}

static void take_names(struct base_cursor *cursor)
{
    const PGresult *rows = cursor->rows;
    GArray *names = cursor->names;
    int64_t last_zxid = 0;
    for (int row = 0; row < PQntuples(rows); row++) {
        struct base_name name = {PQgetvalue(rows, row, NAME_PATH),
                                 (size_t)db_get_int(rows, row, NAME_VALUE_BYTES),
                                 (size_t)db_get_int(rows, row, NAME_ACL_BYTES)};
        int64_t zxid = db_get_int(rows, row, NAME_ZXID);
        bool repeats =
            names->len > 0 &&
            g_str_equal(g_array_index(names, struct base_name, names->len - 1).path, name.path);
        if (!db_get_int(rows, row, NAME_COUNTS) || (repeats && zxid > last_zxid))
            continue;
        g_array_set_size(names, names->len - repeats);
        g_array_append_val(names, name);
        last_zxid = zxid;
    }
}

/* A walk steps back from a node's descendants to its siblings. If that made the batches small
 * again, each small one would be followed by a large one that is thrown away. */
static void fetch(struct base_cursor *cursor)
{
    if (!cursor->from || !is_behind(cursor, cursor->from, cursor->place->str))
        cursor->size = CLAMP(cursor->hits * BATCH_ROWS_A_HIT, BATCH_MIN, BATCH_MAX);
    g_free(cursor->from);
    cursor->from = g_strdup(cursor->place->str);
    cursor->through = NULL;
    cursor->hits = 0;
    g_array_set_size(cursor->names, 0);
    g_clear_pointer(&cursor->rows, PQclear);
    if (cursor->zxid == BASE_NEW_TREE || cursor->error)
        return;
    if (*cursor->cancelled) {
        db_fail(&cursor->error, "it is not wanted");
        return;
    }
    g_autoptr(GString) sql = g_string_new(past_names_sql);
    if (cursor->reverse)
        g_string_replace(sql, " ASC ", " DESC ", 0);
    cursor->rows = db_query(cursor->db, sql->str,
                            DB_ARGS(db_text(cursor->reverse ? cursor->low : cursor->from),
                                    db_text(cursor->reverse ? cursor->from : cursor->high),
                                    db_int(cursor->zxid), db_int(cursor->size)),
                            &cursor->error);
    if (!cursor->rows)
        return;
    take_names(cursor);
    if (PQntuples(cursor->rows) >= cursor->size)
        cursor->through = PQgetvalue(cursor->rows, PQntuples(cursor->rows) - 1, NAME_PATH);
}

/* The first name behind `place` in the order of bytes. */
static const struct base_name *seek(struct base_cursor *cursor)
{
    g_autofree char *empty_from = NULL;
    for (;;) {
        const char *place = cursor->place->str;
        if (!cursor->from || is_behind(cursor, cursor->from, place) ||
            (cursor->through && !is_behind(cursor, cursor->through, place)))
            fetch(cursor);
        /* The batch also stands for the rows that were passed over, or each of the log's nodes
         * among them would have them all read again. */
        if (empty_from) {
            g_free(cursor->from);
            cursor->from = g_strdup(empty_from);
        }
        const struct base_name *names = (const struct base_name *)cursor->names->data;
        size_t low = 0;
        for (size_t high = cursor->names->len; low < high;) {
            size_t middle = (low + high) / 2;
            if (is_behind(cursor, names[middle].path, place))
                high = middle;
            else
                low = middle + 1;
        }
        if (low < cursor->names->len) {
            cursor->hits++;
            return &names[low];
        }
        if (!cursor->through)
            return NULL;
        if (!empty_from)
            empty_from = g_strdup(place);
        cursor->hits = BATCH_MAX; /* It is passing over rows that do not count. */
        g_string_assign(cursor->place, cursor->through);
    }
}

/* Walking. */

/* Places the cursor before the descendants of the node whose path is the first `stem` bytes, or
 * behind them. */
static void place_at_descendants(struct base_cursor *cursor, const char *path, size_t stem,
                                 bool behind)
{
    wire_put_raw(g_string_truncate(cursor->place, 0), path, stem);
    g_string_append(cursor->place, behind != cursor->reverse ? "/" PAST_EVERY_NAME : "/");
}

/* The next child from the cursor's place on. The parent is the first `stem` bytes of `path`. */
static const struct base_name *seek_child(struct base_cursor *cursor, const char *path, size_t stem)
{
    for (;;) {
        const struct base_name *name = seek(cursor);
        if (!name || strncmp(name->path, path, stem) != 0 || name->path[stem] != '/')
            return NULL;
        const char *deeper = strchr(name->path + stem + 1, '/');
        if (!deeper)
            return name;
        place_at_descendants(cursor, name->path, (size_t)(deeper - name->path), true);
    }
}

const struct base_name *base_next_child(struct base_cursor *cursor, const char *parent,
                                        const char *after)
{
    g_string_assign(cursor->place, after);
    if (g_str_equal(after, parent)) {
        /* A batch that begins at the parent also serves for the siblings that follow it. */
        if (!cursor->reverse && cursor->from)
            seek(cursor);
        place_at_descendants(cursor, parent, stem_length(parent), false);
    }
    return seek_child(cursor, parent, stem_length(parent));
}

const struct base_name *base_next_descendant(struct base_cursor *cursor, const char *top,
                                             const char *after)
{
    g_autofree char *path = g_strdup(after);
    const struct base_name *name = base_next_child(cursor, path, path);
    for (size_t length = stem_length(path); !name && length > stem_length(top);) {
        wire_put_raw(g_string_truncate(cursor->place, 0), path, length);
        length = (size_t)((const char *)memrchr(path, '/', length) - path);
        name = seek_child(cursor, path, length);
    }
    return name;
}

int32_t base_count_children(struct base_cursor *cursor, const char *parent)
{
    int32_t count = 0;
    for (const struct base_name *name = base_next_child(cursor, parent, parent); name; count++)
        name = base_next_child(cursor, parent, name->path);
    return count;
}

/* Contents. */

enum { CONTENT_DATA, CONTENT_ACL, CONTENT_NUMBERS };

/* Neighbours mostly have the same ACL, and share it then. */
static void take_node(const PGresult *rows, int row, struct node_change *node,
                      struct acl **last_acl)
{
    struct span data = db_get_bytes(rows, row, CONTENT_DATA);
    node->value = value_new(data.data, data.size);
    bool same = g_str_equal((*last_acl)->text, PQgetvalue(rows, row, CONTENT_ACL));
    node->acl = *last_acl =
        same ? acl_ref(*last_acl) : acl_parse(db_get_bytes(rows, row, CONTENT_ACL));
    struct node_stat *stat = &node->stat;
    int64_t kind, length;
    int64_t *const numbers[] = {
        &stat->czxid,    &stat->mzxid,   &stat->pzxid,    &stat->ctime,
        &stat->mtime,    &stat->version, &stat->aversion, &stat->child_creates,
        &stat->lifetime, &kind,          &length};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        *numbers[i] = db_get_int(rows, row, CONTENT_NUMBERS + (int)i);
    stat->kind = (unsigned)kind % NODE_KIND_COUNT;
    stat->data_length = (unsigned)length;
}

bool base_read_nodes(struct db *db, int64_t zxid, const GPtrArray *nodes, bool with_values,
                     GError **error)
{
    if (nodes->len == 0 || zxid == BASE_NEW_TREE)
        return true;
    g_autoptr(GString) paths = g_string_new(NULL);
    array_begin(paths, ELEMENT_TEXT);
    for (guint i = 0; i < nodes->len; i++)
        array_add_text(paths, ((const struct node_change *)nodes->pdata[i])->path);
    array_end(paths, nodes->len);
    g_autoptr(PGresult) rows = db_query(
        db, past_contents_sql, DB_ARGS(db_bytes(paths), db_int(zxid), db_int(with_values)), error);
    struct acl *last_acl = acl_open();
    for (int row = 0; rows && row < PQntuples(rows); row++) {
        if (!PQgetisnull(rows, row, CONTENT_ACL))
            take_node(rows, row, nodes->pdata[row], &last_acl);
    }
    return rows != NULL;
}
