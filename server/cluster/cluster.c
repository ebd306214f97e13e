#include "server/cluster/cluster.h"

#include "server/cluster/election.h"
#include "server/cluster/roles.h"

#include <sys/epoll.h>
#include <unistd.h>

enum { PATIENCE_MS_MIN = 3000, HAND_BACK_MS_MAX = 5000 };

/* The turn. */

void cluster_run(struct cluster *cluster, bool store_ready, bool links_ready)
{
    if (cluster->leading)
        roles_tend_leader(cluster, store_ready);
    if (links_ready) {
        hub_receive(&cluster->hub);
        uplink_receive(&cluster->uplink);
    }
    if (!cluster->leading)
        roles_tend_follower(cluster);
}

static void resign(struct cluster *cluster)
{
    cluster->resigned_ms = clock_steady_ms();
    if (cluster->leading)
        pg_store_last_snapshot(cluster->store, pipeline_zxid(cluster->pipeline));
    roles_give_up(cluster, "the gateway is shutting down");
}

void cluster_flush(struct cluster *cluster)
{
    if (!cluster->resigned_ms && pipeline_stopped(cluster->pipeline))
        resign(cluster);
    if (cluster->leading)
        hub_flush(&cluster->hub, pg_store_end(cluster->store));
    uplink_flush(&cluster->uplink);
    election_send_due_errand(cluster);
}

int cluster_wait_ms(const struct cluster *cluster)
{
    if (cluster->uplink.error)
        return 0;
    if (cluster->errand_out || cluster->resigned_ms)
        return HEARTBEAT_MS;
    return (int)CLAMP(cluster->errand_due_ms - clock_steady_ms(), 0, HEARTBEAT_MS);
}

/* Its beginning and end. */

struct cluster *cluster_new(const struct cluster_options *options, struct pipeline *pipeline,
                            struct pg_store *store, struct mailbox *mailbox)
{
    int patience_ms = (int)MAX(options->lease_ms, PATIENCE_MS_MIN);
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){
        .options = *options,
        .pipeline = pipeline,
        .store = store,
        .self.id = options->db.gateway_id,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .started_ms = clock_steady_ms(),
        .worker = worker_start(mailbox, db_new(&options->db, "lease", patience_ms)),
        .errand = {.job.done = election_errand_done, .patience_ms = PATIENCE_MS_MIN},
    };
    replica_init(&cluster->replica, pipeline, &options->db, mailbox);
    hub_init(&cluster->hub, pipeline, options->peer_listener, cluster->epoll);
    uplink_init(&cluster->uplink, &cluster->replica, mailbox, cluster->epoll);
    return cluster;
}

int cluster_fd(const struct cluster *cluster)
{
    return cluster->epoll;
}

const GError *cluster_fault(const struct cluster *cluster)
{
    return cluster->fault;
}

void cluster_leave(struct cluster *cluster)
{
    cluster->leaving = true;
}

bool cluster_has_left(const struct cluster *cluster)
{
    if (!cluster->resigned_ms)
        return false;
    if (cluster->may_hold)
        return clock_steady_ms() - cluster->resigned_ms > HAND_BACK_MS_MAX;
    return cluster->unreachable || !pg_store_snapshot_running(cluster->store);
}

void cluster_stop(struct cluster *cluster)
{
    cluster->stopped = true;
    roles_give_up(cluster, "the gateway is shutting down");
    worker_interrupt(cluster->worker);
    replica_stop(&cluster->replica);
    uplink_stop(&cluster->uplink);
    worker_stop(cluster->worker);
}

void cluster_free(struct cluster *cluster)
{
    hub_clear(&cluster->hub);
    close(cluster->epoll);
    g_clear_pointer(&cluster->errand.commits, db_free);
    g_clear_error(&cluster->replica.error);
    g_clear_error(&cluster->fault);
    g_free(cluster->errand.local_host);
    g_free(cluster->self.url);
    g_free(cluster->self.zk_address);
    g_free(cluster->peer_address);
    g_free(cluster->reason);
    g_free(cluster);
}
