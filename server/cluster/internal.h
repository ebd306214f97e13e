/* The cluster's parts, for one another. Nothing outside server/cluster/ includes this. */
#pragma once

#include "server/cluster/cluster.h"
#include "server/cluster/errand.h"
#include "server/cluster/hub.h"
#include "server/cluster/uplink.h"

struct cluster {
    struct cluster_options options;
    struct pipeline *pipeline;
    struct pg_store *store;
    struct gateway self;
    char *peer_address;
    int epoll;
    int64_t started_ms;

    struct replica replica;
    struct hub hub;
    struct uplink uplink;

    struct worker *worker;
    struct errand errand;
    bool errand_out;
    int64_t errand_due_ms;
    unsigned surveyed_loads; /* Which of the replica's trees the last survey asked about. */
    bool log_trusted;        /* The last survey found it to continue that tree. */
    bool damage_seen;

    struct lease seen; /* And since when it has been unchanged. */
    int64_t seen_ms;

    /* From when the lease is granted. It leads once it has read the log to its end. */
    bool holding, leading;
    bool may_hold; /* The row may name this gateway. */
    struct db *commits;
    int64_t lease_until_ms;
    size_t trial_bytes;

    char *reason; /* Why there is no role, as last logged. */
    GError *fault;
    bool leaving, unreachable, stopped;
    int64_t resigned_ms; /* When the pipeline had stopped, or 0. */
};
