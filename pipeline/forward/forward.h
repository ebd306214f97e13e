/* The stage that stands, on a follower, where prep and sync do on the leader.
 *
 * A write goes to the leader, and anything else asks it how far the log has come. Either is
 * passed on once this gateway has applied that much, and the client's earlier requests are done. */
#pragma once

#include "pipeline/forward/leader_link.h"
#include "pipeline/model/backlog.h"
#include "pipeline/model/stage.h"
#include "pipeline/state/state.h"

struct forward {
    struct stage stage;

    /* Handed to it. */
    const struct state *state;
    struct backlog *backlog;
    clock_reader *clock;

    struct leader_link *link;
    GPtrArray *askers;      /* This turn's reads without a session, which share one question. */
    GQueue answered;        /* In the order of their `barrier_zxid`. */
    GHashTable *taken_back; /* Until they are recalled: request -> whether it was attempted. */
    int64_t renewed_ms;
    size_t under_way;
    bool shutting_down;
};

void forward_init(struct forward *forward, struct stage *next);
void forward_clear(struct forward *forward);

void forward_answered(struct forward *forward, struct request *request);

/* Passes on what waited for the transactions applied so far. Called after each one, so that a
 * read between two writes of a client sees just the first. */
void forward_release(struct forward *forward);

/* Fails what the leader answered before the given time, and still waits for the log. */
void forward_fail_answered(struct forward *forward, int64_t before_ms);

/* Has the leader renew the request's session, if there are both. */
void forward_renew(struct forward *forward, const struct request *request);

/* The leader will not answer this one. forward_recall() follows. */
void forward_take_back(struct forward *forward, struct request *request, bool attempted);

/* The leader is gone. What it has answered goes on waiting for the log. This gives back the rest,
 * each client's in order, after retry_reset(). It forgets a shutdown. */
struct request_queue forward_recall(struct forward *forward, const char *reason);
