#include "persistence/lease.h"

static const char survey_sql[] =
    "SELECT format, id, link_secret, restored_zxid, halted,"
    "       epoch, beat, lease_ms, holder, owns_database, address,"
    "       $1::bigint < trimmed_zxid OR"
    "       (SELECT (last_zxid, checksum) = ($1, $2::bigint) OR"
    "               (first_zxid - 1, previous) = ($1, $2)"
    "        FROM log WHERE last_zxid >= $1 ORDER BY last_zxid LIMIT 1),"
    "       newest.*," LOG_EXTENT_COLUMNS " FROM tree, leader, snapshot"
    " LEFT JOIN (SELECT last_zxid, checksum FROM log ORDER BY 1 DESC LIMIT 1) AS newest ON true";

enum {
    FORMAT,
    TREE_ID,
    LINK_SECRET,
    RESTORED_ZXID,
    HALTED,
    EPOCH,
    BEAT,
    LEASE_MS,
    HOLDER,
    OWNS_DATABASE,
    ADDRESS,
    CONTINUES,
    END_ZXID,
    END_CHECKSUM,
    EXTENT
};

/* A holder that handed the lease back may be taking its last snapshot, which is left to finish. */
static const char clear_way_sql[] =
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity, leader,"
    "  LATERAL (VALUES ($3::bigint, 'commit'), ($3, 'lease'), (holder, 'commit'),"
    "                  (CASE WHEN lease_ms > 0 THEN holder END, 'lease'),"
    "                  (CASE WHEN lease_ms > 0 THEN nullif(holder, $3) END, 'snapshot'))"
    "          AS ended (gateway, job)"
    " WHERE (epoch, beat) = ($1::bigint, $2::bigint)"
    "   AND application_name = 'pgkeeper ' || lpad(to_hex(gateway), 16, '0') || ' ' || job"
    "   AND usename = current_user AND pid <> pg_backend_pid()";

#define IF_UNCHANGED " WHERE (epoch, beat) = ($1::bigint, $2::bigint) AND NOT halted"
#define RETURNING_STAMP " RETURNING epoch, beat, xmin::text::bigint"

static const char take_sql[] =
    "UPDATE leader SET epoch = epoch + 1, beat = beat + 1, lease_ms = $3::bigint,"
    " holder = $4::bigint, owns_database = $5::bigint <> 0, address = $6::text" IF_UNCHANGED
        RETURNING_STAMP;

static const char beat_sql[] = "UPDATE leader SET beat = beat + 1" IF_UNCHANGED
                               " AND xmin::text::bigint = $3::bigint" RETURNING_STAMP;

bool lease_survey(struct db *db, struct log_position known, struct findings *findings,
                  GError **error)
{
    g_autoptr(PGresult) row =
        db_query_row(db, survey_sql, DB_ARGS(db_int(known.zxid), db_int(known.checksum)), error);
    if (!row)
        return false;
    struct span secret = db_get_bytes(row, 0, LINK_SECRET);
    findings->format = db_get_int(row, 0, FORMAT);
    findings->link_key = secret_digest(secret.data, secret.size);
    findings->extent = log_extent_of(row, EXTENT);
    struct survey *survey = &findings->survey;
    *survey = (struct survey){
        .tree_id = db_get_int(row, 0, TREE_ID),
        .restored_zxid = db_get_int(row, 0, RESTORED_ZXID),
        .lease = {.epoch = db_get_int(row, 0, EPOCH),
                  .beat = db_get_int(row, 0, BEAT),
                  .length_ms = db_get_int(row, 0, LEASE_MS),
                  .holder = db_get_int(row, 0, HOLDER),
                  .owns_database = db_get_int(row, 0, OWNS_DATABASE)},
        .end = {db_get_int(row, 0, END_ZXID), db_get_int(row, 0, END_CHECKSUM)},
        .halted = db_get_int(row, 0, HALTED),
        .continues = db_get_int(row, 0, CONTINUES),
    };
    g_strlcpy(survey->lease.address, PQgetvalue(row, 0, ADDRESS), sizeof survey->lease.address);
    return true;
}

bool lease_clear_way(struct db *db, const struct lease *seen, GError **error)
{
    return db_execute(
        db, clear_way_sql,
        DB_ARGS(db_int(seen->epoch), db_int(seen->beat), db_int(db_options(db)->gateway_id)),
        error);
}

static bool update(struct db *db, const char *sql, struct db_args args, struct lease_stamp *stamp,
                   bool *granted, GError **error)
{
    g_autoptr(PGresult) rows = db_query(db, sql, args, error);
    *granted = rows && PQntuples(rows) == 1;
    if (*granted)
        *stamp = (struct lease_stamp){db_get_int(rows, 0, 0), db_get_int(rows, 0, 1),
                                      db_get_int(rows, 0, 2)};
    return rows != NULL;
}

bool lease_take(struct db *db, const struct lease *seen, const struct lease *ours,
                struct lease_stamp *stamp, bool *granted, GError **error)
{
    return update(db, take_sql,
                  DB_ARGS(db_int(seen->epoch), db_int(seen->beat), db_int(ours->length_ms),
                          db_int(ours->holder), db_int(ours->owns_database),
                          db_text(ours->address)),
                  stamp, granted, error);
}

bool lease_beat(struct db *db, struct lease_stamp *stamp, bool *granted, GError **error)
{
    return update(db, beat_sql,
                  DB_ARGS(db_int(stamp->epoch), db_int(stamp->beat), db_int(stamp->transaction)),
                  stamp, granted, error);
}

bool lease_hand_back(struct db *db, GError **error)
{
    return db_execute(db,
                      "UPDATE leader SET lease_ms = 0, beat = beat + 1 WHERE holder = $1::bigint",
                      DB_ARGS(db_int(db_options(db)->gateway_id)), error);
}

bool lease_halt(struct db *db, const struct survey *survey, GError **error)
{
    return db_execute(db, "UPDATE leader SET halted = true WHERE restored_zxid = $1::bigint",
                      DB_ARGS(db_int(survey->restored_zxid)), error);
}
