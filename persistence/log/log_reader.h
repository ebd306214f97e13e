/* Reads of the stored log. Each is one statement, so it sees one state of the log and its
 * trimming, and each checks what it reads: a hole or a bad checksum is DB_ERROR_DAMAGED. */
#pragma once

#include "persistence/connection/db.h"
#include "persistence/log/log_row.h"
#include "pipeline/model/store.h"

enum log_continuation {
    LOG_FAILED,    /* The error is set. */
    LOG_CONTINUED, /* There may be more. */
    LOG_ENDED,     /* Nothing follows, up to `until`. */
    LOG_TRIMMED,   /* What followed is gone. */
};

/* A row of more bytes takes so much of the process's memory that only one should be read at a time.
 */
size_t log_large_row_bytes(void);

/* If log_read_on() may meet such a row, waits until the job has worker_take_large_room(). */
bool log_await_room(struct db *db, int64_t after, int64_t until, GError **error);

/* Adds some of the rows that follow `position` to `txns`, and moves `position` past them. `until`
 * is the end of a row, or INT64_MAX. */
enum log_continuation log_read_on(struct db *db, struct log_position *position, int64_t until,
                                  GPtrArray *txns, GError **error);

/* Hands each transaction after `position` to `take`, as far as the log went when the call began,
 * and moves `position` past them. It holds one row at a time, while PostgreSQL reads ahead. It
 * never returns LOG_CONTINUED. */
typedef bool txn_taker(void *context, struct txn *txn, GError **error);
enum log_continuation log_replay(struct db *db, struct log_position *position, txn_taker *take,
                                 void *context, GError **error);

/* Whether the log passes through `position`, or is trimmed past it. */
bool log_continues(struct db *db, struct log_position position, bool *continues, GError **error);

/* The same, for a statement that selects from `snapshot` and has the position in $1 and $2. */
#define LOG_CONTINUES                                                                         \
    "($1::bigint < trimmed_zxid OR coalesce((SELECT (last_zxid, checksum) = ($1, $2::bigint)" \
    "     OR (first_zxid - 1, previous) = ($1, $2)"                                           \
    "     FROM log WHERE last_zxid >= $1 ORDER BY last_zxid LIMIT 1), false))"

/* Fills in the scan's answer, but for `failed`. Or it sets `postponed`, if the step has a large row
 * and there is no room for that now. */
bool log_read_scan(struct db *db, struct log_scan *scan, GError **error);

/* Adds the row after the snapshot in which the session is closed, if there is one, to `txns`. */
bool log_read_close(struct db *db, int64_t session_id, GPtrArray *txns, GError **error);

/* How much of the log there is. The bytes count from the tree's beginning. */
struct log_extent {
    int64_t snapshot_zxid, trimmed_zxid, trimmed_bytes, total_bytes, folded_bytes;
};

bool log_read_extent(struct db *db, struct log_extent *extent, GError **error);

/* For a statement that selects from `snapshot`, and wants the extent beside other things. */
#define LOG_EXTENT_COLUMNS                                            \
    "zxid, trimmed_zxid, trimmed_bytes,"                              \
    " (SELECT total_bytes FROM log ORDER BY last_zxid DESC LIMIT 1)," \
    " greatest(trimmed_bytes, (SELECT total_bytes FROM log WHERE last_zxid = zxid))"
struct log_extent log_extent_of(const PGresult *row, int column);
