/* The pipeline's parts, for one another. Nothing outside pipeline/ includes this. */
#pragma once

#include "pipeline/control.h"
#include "pipeline/final/attachments.h"
#include "pipeline/final/final.h"
#include "pipeline/forward/forward.h"
#include "pipeline/prep/prep.h"
#include "pipeline/sync/sync.h"

enum role { ROLE_NONE, ROLE_LEADER, ROLE_FOLLOWER };

struct pipeline {
    struct pipeline_options options;
    struct store *store;

    struct stage prep;
    struct sync sync;
    struct forward forward; /* Also refuses requests while there is no role. */
    struct final final;

    struct state *state;
    struct outstanding outstanding;
    struct lock_attempts lock_attempts;
    struct attachments attachments;
    int64_t numbered_zxid; /* The last that prep has given out. */
    size_t waiting_writes, waiting_bytes;
    bool upkeep_behind;

    enum role role;
    char *idle_reason; /* Why there is no role. */
    bool loaded, stopping, stopped, leader_stalled;
    bool in_service; /* What pipeline_serving() was when the parts were last told. */
    int64_t lease_until_ms, last_tick_ms, leader_zxid;
    struct followers *followers;

    struct stats stats;
    struct store_figures store_figures;
    GQueue clients;
    GArray *gateways;
    int64_t tree_id, started_ms;
};

static inline struct instant pipeline_now(const struct pipeline *pipeline)
{
    return pipeline->options.clock();
}

static inline int64_t pipeline_now_ms(const struct pipeline *pipeline)
{
    return instant_ms(pipeline_now(pipeline));
}

/* The stage that takes new requests, in the present role. */
struct stage *pipeline_first_stage(struct pipeline *pipeline);

/* Why a request that arrived at `now_ms` cannot be served, as a sentence, or NULL. */
const char *pipeline_refusal(const struct pipeline *pipeline, int64_t now_ms);

/* Counts a write as waiting, with at least this many bytes, until pipeline_discharge(). */
void pipeline_charge(struct pipeline *pipeline, struct request *request, size_t bytes);
void pipeline_discharge(struct pipeline *pipeline, struct request *request);

/* Charges a write, or fails it if too many are waiting already. */
enum status pipeline_admit_write(struct pipeline *pipeline, struct request *request);

/* A request of the server's own. `done` is given it to free; NULL frees it unseen. */
struct request *pipeline_request_new(enum op_type type, void (*done)(struct request *request));
