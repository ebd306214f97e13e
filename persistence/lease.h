/* The leader's row: who holds the lease, and the statements that move it. Every call blocks.
 * PostgreSQL's clock is never used: each gateway measures a lease on its own. */
#pragma once

#include "persistence/log_reader.h"

enum { LEASE_ADDRESS_SIZE = 320 };

/* Any change to the row changes the epoch or the beat. */
struct lease {
    int64_t epoch, beat;
    int64_t length_ms; /* 0 if it has been handed back. */
    int64_t holder;
    /* Known only to the holder: PostgreSQL's transaction that wrote the row. A restore may bring
     * back the same epoch and beat, but not this. */
    int64_t stamp;
    bool owns_database;
    char address[LEASE_ADDRESS_SIZE];
};

/* One state of all that decides a gateway's role. */
struct survey {
    int64_t tree_id, restored_zxid;
    struct digest link_key;
    struct lease lease;
    struct log_extent extent;
    bool halted;
    bool continues; /* The log passes through the position asked about, or is trimmed past it. */
};

bool lease_survey(struct db *db, struct log_position known, struct survey *survey, GError **error);

/* Ends the backends that may hold the fence for `seen`'s holder, or for an earlier try of ours. */
bool lease_clear_way(struct db *db, const struct lease *seen, GError **error);

/* These two set `granted` to whether the row was still as seen, and the tree not halted. If so,
 * they give `ours` its new stamp. */

/* Replaces `seen` with `ours`. */
bool lease_take(struct db *db, const struct lease *seen, struct lease *ours, bool *granted,
                GError **error);

/* Raises the beat by one. */
bool lease_renew(struct db *db, struct lease *ours, bool *granted, GError **error);

/* Lets anyone take the lease at once, if the row still names this gateway. */
bool lease_hand_back(struct db *db, GError **error);

/* Stops every gateway, unless `pgkeeper restored` has run since the survey. */
bool lease_halt(struct db *db, const struct survey *survey, GError **error);
