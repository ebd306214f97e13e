#include "persistence/restore.h"

#include "persistence/schema.h"
#include "persistence/snapshot.h"
#include "persistence/writer.h"
#include "pipeline/base/clock.h"

enum { PATIENCE_MS = 600 * MS_PER_S, BLIND_JUMP = 1000 * 1000 * 1000, ZXIDS_PER_MS = 1000 };

#define START_OF_2025_MS INT64_C(1735689600000)

/* Also keeps commits out until the transaction ends. A lease that is running is still waited out.
 */
static const char depose_sql[] =
    "UPDATE leader SET epoch = epoch + 1, holder = 0, halted = false RETURNING epoch";

/* The log before the jump stays for people to query, until retention lets it go. */
static const char begin_anew_sql[] =
    "WITH sessions AS (DELETE FROM snapshot_sessions),"
    "     ephemerals AS (DELETE FROM snapshot_nodes WHERE kind = 1 RETURNING path),"
    "     parents AS (UPDATE snapshot_nodes SET pzxid = $1::bigint WHERE path IN"
    "         (SELECT coalesce(substring(path FROM '^(.+)/'), '/') FROM ephemerals)),"
    "     segment AS (INSERT INTO segments SELECT $1, $1, total_bytes - bytes, $3::bigint"
    "                 FROM log WHERE last_zxid = $1),"
    "     leader AS (UPDATE leader SET restored_zxid = $1)"
    " UPDATE snapshot SET zxid = $1, checksum = $2::bigint, trimmed_zxid = $1 - 1";

/* A backup may be restored twice, and knows nothing of the first jump. The clock does: no tree
 * issues zxids as fast as this counts them. So a jump must not pass the clock, unless that is
 * plainly wrong. */
static int64_t choose_zxid(int64_t last_zxid, int64_t now_ms)
{
    int64_t by_clock = (now_ms - START_OF_2025_MS) * ZXIDS_PER_MS;
    return by_clock > last_zxid + 1 ? by_clock : last_zxid + BLIND_JUMP;
}

static int64_t jump(struct db *db, GError **error)
{
    g_autoptr(PGresult) leader = db_query_row(db, depose_sql, DB_NO_ARGS, error);
    struct log_position end;
    if (!leader || !snapshot_advance(db, INT64_MAX, &end, error))
        return 0;

    int64_t now_ms = clock_now().wall_ms;
    int64_t zxid = choose_zxid(end.zxid, now_ms);
    struct txn *marker = txn_new(zxid, now_ms, 0, NULL);
    txn_add(marker, &(struct change){.type = CHANGE_RESTORED});
    struct writer writer;
    writer_init(&writer, db, db_get_int(leader, 0, 0), end);
    bool jumped =
        writer_write(&writer, marker, error) &&
        db_execute(db, begin_anew_sql,
                   DB_ARGS(db_int(zxid), db_int(writer.end.checksum), db_int(now_ms)), error);
    writer_clear(&writer);
    txn_unref(marker);
    return jumped ? zxid : 0;
}

int64_t restore_tree(const char *conninfo, const char *schema, GError **error)
{
    struct db *db =
        db_new(&(struct db_options){conninfo, schema, secret_random_id()}, "restored", PATIENCE_MS);
    int64_t zxid = schema_check(db, error) && db_script(db, "BEGIN", error) ? jump(db, error) : 0;
    if (zxid && !db_script(db, "COMMIT", error))
        zxid = 0;
    db_free(db);
    return zxid;
}
