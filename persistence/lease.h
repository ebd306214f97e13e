/* The leader's row: who holds the lease, and the statements that move it. Every call blocks.
 * PostgreSQL's clock is never used: each gateway measures a lease on its own. */
#pragma once

#include "persistence/log_reader.h"
#include "persistence/survey.h"

/* All that a survey reads. */
struct findings {
    struct survey survey;
    int64_t format;
    struct digest link_key;
    struct log_extent extent;
};

/* The version of the row that this gateway wrote last. A restore may bring back the same epoch and
 * beat, but not the transaction that wrote them. */
struct lease_stamp {
    int64_t epoch, beat, transaction;
};

bool lease_survey(struct db *db, struct log_position known, struct findings *findings,
                  GError **error);

/* Ends the backends that may hold the fence for `seen`'s holder, or for an earlier try of ours. */
bool lease_clear_way(struct db *db, const struct lease *seen, GError **error);

/* These two set `granted` to whether the row was still as seen or stamped, and the tree not halted.
 * If so, they move the stamp on. */

/* Replaces `seen` with `ours`, under the next epoch. */
bool lease_take(struct db *db, const struct lease *seen, const struct lease *ours,
                struct lease_stamp *stamp, bool *granted, GError **error);

/* Raises the beat by one. */
bool lease_beat(struct db *db, struct lease_stamp *stamp, bool *granted, GError **error);

/* Lets anyone take the lease at once, if the row still names this gateway. */
bool lease_hand_back(struct db *db, GError **error);

/* Stops every gateway, unless `pgkeeper restored` has run since the survey. */
bool lease_halt(struct db *db, const struct survey *survey, GError **error);
