#include "persistence/snapshot/snapshot.h"

#include "persistence/connection/arrays.h"
#include "persistence/connection/wall_time.h"
#include "persistence/schema/schema.h"
#include "persistence/snapshot/fold.h"
#include "pipeline/base/memory.h"
#include "pipeline/model/limits.h"

/* A longer run of the log is written in several parts. */
enum { FOLD_BYTES_MAX = 64 * MIB };

extern const char keep_replaced_sql[], write_nodes_sql[], end_fold_sql[];

enum { COLUMNS_MAX = 13, STATEMENT_ROWS_MAX = 4096, STATEMENT_BYTES_MAX = 4 * MIB };

/* A statement that takes its rows as one array a column. */
struct statement {
    const char *sql;
    const char *types; /* A letter a column: text, bytea or integer. */
    /* Adds the item's row to the columns, if it is one for this statement. */
    bool (*add)(GString *const *columns, const void *item);
};

static void add_value(GString *column, const struct value *value)
{
    array_add_bytes(column, value ? value->bytes : NULL, value_size(value));
}

static bool add_written_node(GString *const *columns, const void *item)
{
    const struct folded_node *folded = item;
    if (folded->fate != FATE_WRITTEN)
        return false;
    const struct node_stat *stat = &folded->node.stat;
    array_add_text(*columns++, folded->node.path);
    add_value(*columns++, folded->node.value);
    array_add_text(*columns++, folded->node.acl->text);
    const int64_t numbers[] = {stat->czxid,    stat->mzxid,   stat->pzxid,    stat->ctime,
                               stat->mtime,    stat->version, stat->aversion, stat->child_creates,
                               stat->lifetime, stat->kind};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        array_add_int(*columns++, numbers[i]);
    return true;
}

static bool add_parent(GString *const *columns, const void *item)
{
    const struct folded_node *folded = item;
    if (folded->fate != FATE_CHILDREN_CHANGED)
        return false;
    array_add_text(columns[0], folded->node.path);
    array_add_int(columns[1], folded->node.stat.pzxid);
    array_add_int(columns[2], folded->node.stat.child_creates);
    return true;
}

static bool add_deleted_node(GString *const *columns, const void *item)
{
    const struct folded_node *folded = item;
    if (folded->fate == FATE_DELETED)
        array_add_text(columns[0], folded->node.path);
    return folded->fate == FATE_DELETED;
}

static bool add_replaced_node(GString *const *columns, const void *item)
{
    const struct folded_node *folded = item;
    if (folded->is_new)
        return false;
    array_add_text(columns[0], folded->node.path);
    array_add_int(columns[1], folded->fate == FATE_CHILDREN_CHANGED);
    return true;
}

static bool add_open_session(GString *const *columns, const void *item)
{
    const struct folded_session *folded = item;
    if (folded->fate != CHANGE_SESSION_OPEN)
        return false;
    array_add_int(columns[0], folded->session.id);
    array_add_int(columns[1], folded->session.timeout_ms);
    array_add_bytes(columns[2], &folded->session.secret, DIGEST_BYTES);
    return true;
}

static bool add_moved_session(GString *const *columns, const void *item)
{
    const struct folded_session *folded = item;
    if (folded->fate != CHANGE_SESSION_MOVE)
        return false;
    array_add_int(columns[0], folded->session.id);
    array_add_int(columns[1], folded->session.timeout_ms);
    return true;
}

static bool add_closed_session(GString *const *columns, const void *item)
{
    const struct folded_session *folded = item;
    if (folded->fate == CHANGE_SESSION_CLOSE)
        array_add_int(columns[0], folded->session.id);
    return folded->fate == CHANGE_SESSION_CLOSE;
}

static bool add_session_info(GString *const *columns, const void *item)
{
    const struct session_change *session = &((const struct folded_session *)item)->session;
    if (!session->info)
        return false;
    array_add_int(*columns++, session->id);
    char *const *texts[] = SESSION_INFO_TEXTS(session->info);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        array_add_text(*columns++, *texts[i] ? *texts[i] : "");
    const int64_t *numbers[] = SESSION_INFO_NUMBERS(session->info);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        array_add_int(*columns++, *numbers[i]);
    return true;
}

static bool add_user(GString *const *columns, const void *item)
{
    const struct folded_user *folded = item;
    if (folded->forgotten)
        return false;
    g_autoptr(GString) record = g_string_new(NULL);
    user_encode(record, folded->record);
    array_add_text(columns[0], folded->record->name);
    array_add_bytes(columns[1], record->str, record->len);
    return true;
}

static bool add_forgotten_user(GString *const *columns, const void *item)
{
    const struct folded_user *folded = item;
    if (folded->forgotten)
        array_add_text(columns[0], folded->record->name);
    return folded->forgotten;
}

static bool add_idempotency_record(GString *const *columns, const void *item)
{
    const struct folded_idempotency_record *folded = item;
    array_add_bytes(*columns++, &folded->record.idempotency.key, DIGEST_BYTES);
    array_add_bytes(*columns++, &folded->record.idempotency.fingerprint, DIGEST_BYTES);
    array_add_int(*columns++, folded->zxid);
    array_add_int(*columns++, folded->time_ms);
    add_value(*columns, folded->record.results);
    return true;
}

static const struct statement node_statements[] = {
    {keep_replaced_sql, "ti", add_replaced_node},
    {"DELETE FROM snapshot_nodes WHERE path = ANY ($1::text[])", "t", add_deleted_node},
    {write_nodes_sql, "tbtiiiiiiiiii", add_written_node},
    {"UPDATE snapshot_nodes AS node SET pzxid = new.pzxid, child_creates = new.child_creates"
     " FROM unnest($1::text[], $2::bigint[], $3::bigint[]) AS new (path, pzxid, child_creates)"
     " WHERE node.path = new.path",
     "tii", add_parent},
    {0},
};

static const struct statement session_statements[] = {
    {"DELETE FROM snapshot_sessions WHERE id = ANY ($1::bigint[])", "i", add_closed_session},
    {"INSERT INTO snapshot_sessions SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bytea[])"
     " ON CONFLICT (id) DO UPDATE SET timeout_ms = excluded.timeout_ms,"
     "    secret_hash = excluded.secret_hash",
     "iib", add_open_session},
    {"UPDATE snapshot_sessions AS session SET timeout_ms = new.timeout_ms"
     " FROM unnest($1::bigint[], $2::bigint[]) AS new (id, timeout_ms) WHERE session.id = new.id",
     "ii", add_moved_session},
    {"DELETE FROM session_infos WHERE id = ANY ($1::bigint[])", "i", add_closed_session},
    {"INSERT INTO session_infos SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[],"
     "    $4::text[], $5::text[], $6::text[], $7::text[], $8::bigint[], $9::bigint[],"
     "    $10::bigint[], $11::bigint[], $12::bigint[], $13::bigint[])"
     " ON CONFLICT DO NOTHING",
     "ittttttiiiiii", add_session_info},
    {0},
};

static const struct statement user_statements[] = {
    {"DELETE FROM snapshot_users WHERE name = ANY ($1::text[])", "t", add_forgotten_user},
    {"INSERT INTO snapshot_users SELECT * FROM unnest($1::text[], $2::bytea[])"
     " ON CONFLICT (name) DO UPDATE SET record = excluded.record",
     "tb", add_user},
    {0},
};

static const struct statement idempotency_record_statements[] = {
    {"INSERT INTO snapshot_idempotency_records"
     " SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::bigint[], $4::bigint[], $5::bytea[])"
     " ON CONFLICT (key_hash) DO UPDATE SET fingerprint = excluded.fingerprint,"
     "    zxid = excluded.zxid, time_ms = excluded.time_ms, results = excluded.results",
     "bbiib", add_idempotency_record},
    {0},
};

static size_t total_length(GString *const *columns, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += columns[i]->len;
    return bytes;
}

/* Runs it once, for as many items from `*next` on as one statement should take. */
static bool run_once(struct db *db, const struct statement *statement, const GPtrArray *items,
                     size_t *next, GError **error)
{
    size_t count = strlen(statement->types);
    GString *columns[COLUMNS_MAX];
    for (size_t i = 0; i < count; i++) {
        char type = statement->types[i];
        array_begin(columns[i] = g_string_new(NULL), type == 't'   ? ELEMENT_TEXT
                                                     : type == 'b' ? ELEMENT_BYTEA
                                                                   : ELEMENT_BIGINT);
    }
    size_t rows = 0;
    while (*next < items->len && rows < STATEMENT_ROWS_MAX &&
           total_length(columns, count) < STATEMENT_BYTES_MAX)
        rows += statement->add(columns, items->pdata[(*next)++]);

    struct db_arg args[COLUMNS_MAX];
    for (size_t i = 0; i < count; i++) {
        array_end(columns[i], rows);
        args[i] = db_bytes(columns[i]);
    }
    bool written =
        rows == 0 || db_execute(db, statement->sql, (struct db_args){args, count}, error);
    for (size_t i = 0; i < count; i++)
        g_string_free(columns[i], true);
    return written;
}

static bool write_table(struct db *db, const struct statement *statements, GHashTable *table,
                        GCompareFunc order, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_sized_new(g_hash_table_size(table));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *item; g_hash_table_iter_next(&iterator, NULL, &item);)
        g_ptr_array_add(items, item);
    if (order)
        g_ptr_array_sort(items, order);
    for (const struct statement *statement = statements; statement->sql; statement++) {
        for (size_t next = 0; next < items->len;) {
            if (!run_once(db, statement, items, &next, error))
                return false;
        }
    }
    return true;
}

/* The index's order, so that each of its pages is visited once. */
static int compare_nodes(const void *a, const void *b)
{
    return strcmp((*(struct folded_node *const *)a)->node.path,
                  (*(struct folded_node *const *)b)->node.path);
}

static bool write_fold(struct db *db, const struct fold *fold, GError **error)
{
    return write_table(db, node_statements, fold->nodes, compare_nodes, error) &&
           write_table(db, session_statements, fold->sessions, NULL, error) &&
           write_table(db, user_statements, fold->users, NULL, error) &&
           write_table(db, idempotency_record_statements, fold->idempotency_records, NULL, error);
}

static enum log_continuation fold_part(struct db *db, struct log_position *position, int64_t until,
                                       struct fold *fold, GError **error)
{
    enum log_continuation continuation = LOG_CONTINUED;
    while (continuation == LOG_CONTINUED && fold->bytes < memory_scale(FOLD_BYTES_MAX)) {
        g_autoptr(GPtrArray) txns = txn_array_new();
        continuation = log_await_room(db, position->zxid, until, error)
                           ? log_read_on(db, position, until, txns, error)
                           : LOG_FAILED;
        for (size_t i = 0; i < txns->len; i++)
            fold_add(fold, txns->pdata[i]);
    }
    if (continuation == LOG_TRIMMED) {
        g_set_error_literal(error, DB_ERROR, DB_ERROR_DAMAGED,
                            "the log is trimmed past the snapshot");
        return LOG_FAILED;
    }
    return continuation != LOG_FAILED && write_fold(db, fold, error) ? continuation : LOG_FAILED;
}

bool snapshot_advance(struct db *db, int64_t until, struct log_position *reached, GError **error)
{
    /* The lock keeps two gateways from folding the same rows. */
    g_autoptr(PGresult) row =
        db_query_row(db, "SELECT zxid, checksum, format FROM snapshot, tree FOR UPDATE OF snapshot",
                     DB_NO_ARGS, error);
    if (!row || !schema_check_format(db, db_get_int(row, 0, 2), error))
        return false;
    int64_t start_zxid = db_get_int(row, 0, 0);
    *reached = (struct log_position){start_zxid, db_get_int(row, 0, 1)};

    enum log_continuation continuation = LOG_CONTINUED;
    while (continuation == LOG_CONTINUED) {
        struct fold fold;
        fold_init(&fold);
        continuation = fold_part(db, reached, until, &fold, error);
        fold_clear(&fold);
    }
    if (continuation == LOG_FAILED || reached->zxid == start_zxid)
        return continuation == LOG_ENDED;
    struct wall_time now;
    return wall_time_read(db, &now, error) &&
           db_execute(db, end_fold_sql,
                      DB_ARGS(db_int(start_zxid), db_int(reached->zxid), db_int(reached->checksum),
                              db_int(now.latest_ms),
                              db_int(now.earliest_ms - IDEMPOTENCY_RECORD_LIFE_MS)),
                      error);
}
