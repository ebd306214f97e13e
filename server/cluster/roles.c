#include "server/cluster/roles.h"

enum {
    RETRY_MS = 200,
    /* The private PostgreSQL may take this long to come up before that is worth a warning. */
    START_MS = 5000,
    RETRY_AT_START_MS = 25,
};

void roles_give_up(struct cluster *cluster, const char *reason)
{
    struct replica *replica = &cluster->replica;
    pipeline_stand_down(cluster->pipeline, reason);
    uplink_close(&cluster->uplink, reason);
    if (cluster->leading) {
        replica->applied = replica->known = pg_store_end(cluster->store);
        hub_close(&cluster->hub, replica->applied);
        pg_store_end_writing(cluster->store);
    }
    if (cluster->holding)
        cluster->errand_due_ms = 0;
    g_clear_pointer(&cluster->commits, db_free);
    cluster->holding = cluster->leading = replica->to_end = false;
}

void roles_stand_down(struct cluster *cluster, GLogLevelFlags level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    roles_give_up(cluster, reason);
    if (level && g_strcmp0(reason, cluster->reason) != 0) {
        g_log(G_LOG_DOMAIN, level, "not serving: %s", reason);
        g_free(cluster->reason);
        cluster->reason = g_steal_pointer(&reason);
    }
}

void roles_suffer(struct cluster *cluster, const GError *error, bool fatal)
{
    bool starting = cluster->options.owns_database && !cluster->self.url &&
                    clock_steady_ms() - cluster->started_ms < START_MS;
    if (fatal && !cluster->fault)
        cluster->fault = g_error_copy(error);
    roles_stand_down(cluster, fatal || starting ? 0 : G_LOG_LEVEL_WARNING, "PostgreSQL: %s",
                     error->message);
    cluster->log_trusted = false;
    cluster->errand_due_ms = clock_steady_ms() + (starting ? RETRY_AT_START_MS : RETRY_MS);
}

void roles_load(struct cluster *cluster)
{
    if (cluster->replica.loads > 0)
        roles_stand_down(cluster, G_LOG_LEVEL_MESSAGE,
                         "the log has moved on, so the tree is reloading");
    if (!cluster->replica.busy)
        replica_load(&cluster->replica);
}

static void lead(struct cluster *cluster)
{
    int64_t epoch = cluster->seen.epoch;
    cluster->leading = true;
    cluster->replica.to_end = false;
    g_clear_pointer(&cluster->reason, g_free);
    pg_store_begin_writing(cluster->store, g_steal_pointer(&cluster->commits), epoch,
                           cluster->replica.applied);
    pipeline_lead(cluster->pipeline, &cluster->hub.followers);
    pipeline_extend_lease(cluster->pipeline, cluster->lease_until_ms);
    hub_open(&cluster->hub, &cluster->self, &cluster->errand.survey.link_key, epoch,
             cluster->options.lease_ms);
    g_message("leading from zxid %" G_GINT64_FORMAT " in epoch %" G_GINT64_FORMAT,
              cluster->replica.applied.zxid, epoch);
}

void roles_tend_leader(struct cluster *cluster, bool store_ready)
{
    g_autoptr(GError) error = NULL;
    if (!pg_store_run(cluster->store, store_ready, &error)) {
        /* It is ready again only when a row like this one would fit. */
        cluster->trial_bytes = MIN(pg_store_last_row_bytes(cluster->store), VALUE_BYTES_MAX);
        roles_stand_down(cluster, G_LOG_LEVEL_WARNING, "cannot commit: %s", error->message);
    } else if (pipeline_commit_overdue(cluster->pipeline)) {
        roles_stand_down(cluster, G_LOG_LEVEL_WARNING,
                         "PostgreSQL has not committed a write in %d ms", WRITE_WAIT_MS_MAX);
    }
}

static void tend_replica(struct cluster *cluster)
{
    struct replica *replica = &cluster->replica;
    g_autoptr(GError) error = g_steal_pointer(&replica->error);
    if (error) {
        /* A log that was replaced looks damaged too, until the next survey tells which it is. */
        bool damaged = error->code == DB_ERROR_DAMAGED;
        roles_suffer(cluster, error,
                     replica->loads == 0 ? error->code != DB_ERROR_FAILED
                                         : damaged && cluster->damage_seen);
        cluster->damage_seen = damaged;
    } else if (replica->overtaken && cluster->holding) {
        roles_load(cluster);
    } else if (cluster->holding && replica->at_end && !cluster->leaving) {
        lead(cluster);
    } else if (cluster->log_trusted) {
        replica_read_on(replica);
    }
}

static void tend_uplink(struct cluster *cluster)
{
    struct uplink *uplink = &cluster->uplink;
    if (uplink->error) {
        bool was_following = uplink->state == UPLINK_FOLLOWING;
        roles_stand_down(cluster, G_LOG_LEVEL_WARNING, "no link to the leader at %s: %s",
                         uplink->lease.address, uplink->error->message);
        if (was_following)
            cluster->errand_due_ms = 0;
    } else if (!cluster->leaving) {
        uplink_follow_if_ready(uplink);
    }
    if (uplink->state == UPLINK_FOLLOWING)
        g_clear_pointer(&cluster->reason, g_free);
}

void roles_tend_follower(struct cluster *cluster)
{
    tend_replica(cluster);
    tend_uplink(cluster);
}
