/* The account of the writes that wait for a commit, and of the long requests under way. */
#pragma once

#include "pipeline/base/fair.h"
#include "pipeline/model/request.h"
#include "pipeline/model/store.h"

struct backlog {
    struct shares writes, bytes;
    size_t growth;                /* What the writes will add to the tree. */
    size_t half_written;          /* Long replies that a port has begun and not finished. */
    size_t read_work, write_work; /* Of long requests, as state/work.h counts it. */
    const struct store_figures *stored;
};

void backlog_init(struct backlog *backlog, size_t writes_max, size_t bytes_max,
                  const struct store_figures *stored);
void backlog_clear(struct backlog *backlog);

/* What a write holds before it is prepared. */
size_t backlog_weigh(const struct request *request);

/* A full backlog still has room for a user who has little in it. */
bool backlog_is_full(const struct backlog *backlog);
bool backlog_has_room(const struct backlog *backlog, unsigned user);

/* Whether long writes must wait for the snapshot under way, which keeps the log from outgrowing it.
 */
bool backlog_awaits_fold(const struct backlog *backlog);

/* The same for the shorter writes of a user who has many bytes waiting. */
bool backlog_slows_user(const struct backlog *backlog, unsigned user);

/* Charges a write. Fails it if too many are waiting already, or if snapshots are far behind. */
enum status backlog_admit(struct backlog *backlog, struct request *request);

/* Counts a write as waiting, with at least this many bytes, until backlog_discharge(). */
void backlog_charge(struct backlog *backlog, struct request *request, size_t bytes);

/* Counts what a write will add to the tree, likewise. */
void backlog_add_growth(struct backlog *backlog, struct request *request, size_t growth);

/* Counts a long request as under way, likewise. */
void backlog_add_work(struct backlog *backlog, struct request *request, size_t work);

void backlog_discharge(struct backlog *backlog, struct request *request);
