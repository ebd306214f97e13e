#include "persistence/log/log_reader.h"

#include "persistence/connection/arrays.h"
#include "persistence/connection/worker.h"
#include "pipeline/base/memory.h"

extern const char read_on_sql[], scan_forward_sql[], scan_backward_sql[], meets_large_row_sql[];

static const char close_sql[] =
    "SELECT NULL, * FROM log WHERE last_zxid > (SELECT zxid FROM snapshot)"
    "   AND $1::bigint = ANY (sessions) AND ('x', $1) IN (SELECT * FROM unnest(ops, sessions))"
    " ORDER BY last_zxid LIMIT 1";

/* A row that is being read is in memory several times over. */
enum { LARGE_ROW_DIVISOR = 64 };

/* Each statement gives how far the log is trimmed, and then the table's columns. */
enum { TRIMMED_ZXID, FIRST_ZXID, LAST_ZXID, PREVIOUS, CHECKSUM, BYTES, TOTAL_BYTES, CONTENTS };

/* A row's place in the chain. */
struct link {
    struct log_position before, end;
};

static struct link link_at(const PGresult *rows, int row)
{
    return (struct link){{db_get_int(rows, row, FIRST_ZXID) - 1, db_get_int(rows, row, PREVIOUS)},
                         {db_get_int(rows, row, LAST_ZXID), db_get_int(rows, row, CHECKSUM)}};
}

static bool fail_damaged(GError **error, int64_t zxid, const char *how)
{
    g_set_error(error, DB_ERROR, DB_ERROR_DAMAGED,
                "the log is damaged at zxid %" G_GINT64_FORMAT ": %s", zxid, how);
    return false;
}

static bool check_joint(struct log_position end, struct log_position before_next, GError **error)
{
    if (end.zxid != before_next.zxid)
        return fail_damaged(error, end.zxid + 1, "its row is missing");
    return end.checksum == before_next.checksum ||
           fail_damaged(error, end.zxid + 1,
                        "its row does not continue the checksum of the one before");
}

static bool decode_columns(struct link link, const struct span columns[LOG_COLUMN_COUNT],
                           GPtrArray *txns, GError **error)
{
    int64_t first_zxid = link.before.zxid + 1;
    if (log_row_checksum(link.before.checksum, columns) != link.end.checksum)
        return fail_damaged(error, first_zxid, "its row does not match its checksum");
    return log_row_decode(columns, first_zxid, link.end.zxid, txns) ||
           fail_damaged(error, first_zxid, "its row is malformed");
}

static bool decode_contents(const PGresult *rows, int row, GPtrArray *txns, GError **error)
{
    if (PQgetisnull(rows, row, CONTENTS))
        return true;
    struct span columns[LOG_COLUMN_COUNT] = {0};
    for (int i = 0; i < MIN(LOG_COLUMN_COUNT, PQnfields(rows) - CONTENTS); i++)
        columns[i] = db_get_bytes(rows, row, CONTENTS + i);
    return decode_columns(link_at(rows, row), columns, txns, error);
}

size_t log_large_row_bytes(void)
{
    return memory_limit() / LARGE_ROW_DIVISOR;
}

static char *prefix_of(const struct log_scan *scan)
{
    return scan->scope == SCOPE_NODE  ? g_strdup(scan->path)
           : path_is_root(scan->path) ? g_strdup("")
                                      : g_strconcat(scan->path, "/", NULL);
}

static bool find_room(struct db *db, struct log_scan *scan, GError **error)
{
    if (memory_limit() >= MEMORY_AMPLE_BYTES)
        return true;
    g_autofree char *prefix = prefix_of(scan);
    g_autoptr(PGresult) rows = db_query(
        db, meets_large_row_sql,
        DB_ARGS(db_int(scan->after), db_int(scan->until), db_text(scan->path), db_text(prefix),
                db_int(scan->backward), db_int((int64_t)log_large_row_bytes())),
        error);
    scan->postponed = rows && PQntuples(rows) > 0 && !worker_take_large_room();
    return rows != NULL;
}

bool log_await_room(struct db *db, int64_t after, int64_t until, GError **error)
{
    struct log_scan step = {.path = "/", .scope = SCOPE_SUBTREE, .after = after, .until = until};
    while (find_room(db, &step, error)) {
        if (!step.postponed)
            return true;
    }
    return false;
}

enum log_continuation log_read_on(struct db *db, struct log_position *position, int64_t until,
                                  GPtrArray *txns, GError **error)
{
    if (position->zxid >= until)
        return LOG_ENDED;
    g_autoptr(PGresult) rows =
        db_query(db, read_on_sql, DB_ARGS(db_int(position->zxid), db_int(until)), error);
    if (!rows)
        return LOG_FAILED;
    if (PQntuples(rows) == 0)
        return LOG_ENDED;
    if (db_get_int(rows, 0, TRIMMED_ZXID) > position->zxid)
        return LOG_TRIMMED;
    for (int row = 0; row < PQntuples(rows) && position->zxid < until; row++) {
        struct link link = link_at(rows, row);
        if (!check_joint(*position, link.before, error) || !decode_contents(rows, row, txns, error))
            return LOG_FAILED;
        *position = link.end;
    }
    return LOG_CONTINUED;
}

struct replay {
    struct log_position *position;
    txn_taker *take;
    void *context;
    bool trimmed;
};

static bool replay_row(void *context, struct wire_reader *fields, GError **error)
{
    struct replay *replay = context;
    int64_t numbers[CONTENTS];
    for (size_t i = 0; i < CONTENTS; i++)
        numbers[i] = array_get_int(fields);
    replay->trimmed |= numbers[TRIMMED_ZXID] > replay->position->zxid;
    if (replay->trimmed)
        return true;
    struct span columns[LOG_COLUMN_COUNT] = {0};
    for (size_t i = 0; i < LOG_COLUMN_COUNT && fields->left; i++)
        columns[i] = wire_get_bytes(fields);
    struct link link = {{numbers[FIRST_ZXID] - 1, numbers[PREVIOUS]},
                        {numbers[LAST_ZXID], numbers[CHECKSUM]}};
    g_autoptr(GPtrArray) txns = txn_array_new();
    bool taken = check_joint(*replay->position, link.before, error) &&
                 decode_columns(link, columns, txns, error);
    for (guint i = 0; taken && i < txns->len; i++)
        taken = replay->take(replay->context, txns->pdata[i], error);
    *replay->position = link.end;
    return taken;
}

enum log_continuation log_replay(struct db *db, struct log_position *position, txn_taker *take,
                                 void *context, GError **error)
{
    g_autofree char *copy = g_strdup_printf(
        "COPY (SELECT (SELECT trimmed_zxid FROM snapshot), * FROM log"
        " WHERE last_zxid > %" G_GINT64_FORMAT " ORDER BY last_zxid) TO STDOUT (FORMAT binary)",
        position->zxid);
    struct replay replay = {position, take, context, false};
    if (!db_copy_out(db, copy, replay_row, &replay, error))
        return LOG_FAILED;
    return replay.trimmed ? LOG_TRIMMED : LOG_ENDED;
}

bool log_continues(struct db *db, struct log_position position, bool *continues, GError **error)
{
    g_autoptr(PGresult) row =
        db_query_row(db, "SELECT " LOG_CONTINUES " FROM snapshot",
                     DB_ARGS(db_int(position.zxid), db_int(position.checksum)), error);
    *continues = row && db_get_int(row, 0, 0);
    return row != NULL;
}

static bool touches_scope(const struct txn *txn, const struct log_scan *scan)
{
    for (const struct change *change = txn->changes; change < txn->changes + txn->count; change++) {
        if (change_is_to_node(change) && path_in_scope(change->node.path, scan->path, scan->scope))
            return true;
        if (change_is_to_user(change) && path_is_root(scan->path))
            return true;
    }
    return false;
}

/* Sifts on this thread, to spare the loop's. */
static bool take_row(struct log_scan *scan, const PGresult *rows, int row, GError **error)
{
    g_autoptr(GPtrArray) txns = txn_array_new();
    if (!decode_contents(rows, row, txns, error))
        return false;
    for (size_t i = 0; i < txns->len; i++) {
        struct txn *txn = txns->pdata[scan->backward ? txns->len - 1 - i : i];
        if (txn->zxid > scan->after && txn->zxid <= scan->until && touches_scope(txn, scan))
            g_ptr_array_add(scan->txns, txn_ref(txn));
    }
    return true;
}

static bool take_forward(struct log_scan *scan, const PGresult *rows, GError **error)
{
    scan->reached = scan->after;
    if (scan->after + 1 < scan->oldest_zxid)
        return true;
    if (link_at(rows, 0).before.zxid > scan->after)
        return fail_damaged(error, scan->after + 1, "its row is missing");
    for (int row = 0; row < PQntuples(rows) && scan->reached < scan->until; row++) {
        struct link link = link_at(rows, row);
        if ((row > 0 && !check_joint(link_at(rows, row - 1).end, link.before, error)) ||
            !take_row(scan, rows, row, error))
            return false;
        scan->reached = MIN(link.end.zxid, scan->until);
    }
    return true;
}

/* Only a jump leaves out zxids and yet continues the checksum. History reaches back past it. */
static bool check_joint_or_jump(struct log_position end, struct log_position before_next,
                                GError **error)
{
    return end.checksum == before_next.checksum || check_joint(end, before_next, error);
}

static bool take_backward(struct log_scan *scan, const PGresult *rows, GError **error)
{
    if (link_at(rows, 0).before.zxid >= scan->until && scan->until >= scan->oldest_zxid &&
        PQntuples(rows) == 1)
        return fail_damaged(error, scan->until, "its row is missing");
    for (int row = 0; row < PQntuples(rows); row++) {
        struct link link = link_at(rows, row);
        if ((row > 0 && !check_joint_or_jump(link.end, link_at(rows, row - 1).before, error)) ||
            !take_row(scan, rows, row, error))
            return false;
        scan->reached = link.before.zxid + 1;
    }
    return true;
}

bool log_read_scan(struct db *db, struct log_scan *scan, GError **error)
{
    if (!find_room(db, scan, error))
        return false;
    if (scan->postponed)
        return true;
    g_autofree char *prefix = prefix_of(scan);
    g_autoptr(PGresult) rows =
        db_query(db, scan->backward ? scan_backward_sql : scan_forward_sql,
                 DB_ARGS(db_int(scan->after), db_int(scan->until), db_text(scan->path),
                         db_text(prefix), db_int(scan->into_history)),
                 error);
    if (!rows)
        return false;
    if (PQntuples(rows) == 0 && scan->until <= 0) { /* Nothing has been written yet. */
        scan->oldest_zxid = 1;
        scan->reached = 0;
        return true;
    }
    if (PQntuples(rows) == 0)
        return fail_damaged(error, scan->until, "the log ends before it");
    scan->oldest_zxid = db_get_int(rows, 0, TRIMMED_ZXID) + 1;
    return scan->backward ? take_backward(scan, rows, error) : take_forward(scan, rows, error);
}

bool log_read_close(struct db *db, int64_t session_id, GPtrArray *txns, GError **error)
{
    g_autoptr(PGresult) rows = db_query(db, close_sql, DB_ARGS(db_int(session_id)), error);
    return rows && (PQntuples(rows) == 0 || decode_contents(rows, 0, txns, error));
}

bool log_read_extent(struct db *db, struct log_extent *extent, GError **error)
{
    g_autoptr(PGresult) row =
        db_query_row(db, "SELECT " LOG_EXTENT_COLUMNS " FROM snapshot", DB_NO_ARGS, error);
    if (row)
        *extent = log_extent_of(row, 0);
    return row != NULL;
}

struct log_extent log_extent_of(const PGresult *row, int column)
{
    return (struct log_extent){.snapshot_zxid = db_get_int(row, 0, column),
                               .trimmed_zxid = db_get_int(row, 0, column + 1),
                               .trimmed_bytes = db_get_int(row, 0, column + 2),
                               .total_bytes = db_get_int(row, 0, column + 3),
                               .folded_bytes = db_get_int(row, 0, column + 4)};
}
