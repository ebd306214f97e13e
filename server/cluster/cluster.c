#include "server/cluster/cluster.h"

#include "pipeline/base/container_of.h"
#include "server/cluster/errand.h"
#include "server/cluster/hub.h"
#include "server/cluster/uplink.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    SURVEY_MS = 50,
    SURVEY_WHILE_FOLLOWING_MS = 100,
    RETRY_MS = 200,
    RENEWALS_PER_LEASE = 4,
    PATIENCE_MS_MIN = 3000,
    HAND_BACK_MS_MAX = 5000,
    /* The private PostgreSQL may take this long to come up before that is worth a warning. */
    START_MS = 5000,
};

static const char lost_commits[] = "PostgreSQL has lost commits, as after a restore or a failover "
                                   "to a lagging standby: run `pgkeeper restored`";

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

/* Roles. */

static void give_up_role(struct cluster *cluster, const char *reason)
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

/* Logs a reason once, however long it lasts. A level of 0 does not log. */
G_GNUC_PRINTF(3, 4)
static void stand_down(struct cluster *cluster, GLogLevelFlags level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    give_up_role(cluster, reason);
    if (level && g_strcmp0(reason, cluster->reason) != 0) {
        g_log(G_LOG_DOMAIN, level, "not serving: %s", reason);
        g_free(cluster->reason);
        cluster->reason = g_steal_pointer(&reason);
    }
}

static void suffer(struct cluster *cluster, const GError *error, bool fatal)
{
    bool starting = cluster->options.owns_database && !cluster->self.url &&
                    clock_steady_ms() - cluster->started_ms < START_MS;
    if (fatal && !cluster->fault)
        cluster->fault = g_error_copy(error);
    stand_down(cluster, fatal || starting ? 0 : G_LOG_LEVEL_WARNING, "PostgreSQL: %s",
               error->message);
    cluster->log_trusted = false;
    cluster->errand_due_ms = clock_steady_ms() + (starting ? SURVEY_MS / 2 : RETRY_MS);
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

/* The lease. */

static void send_errand(struct cluster *cluster, enum errand_kind kind)
{
    cluster->errand_out = true;
    errand_submit(&cluster->errand, kind, cluster->worker);
}

static void take_lease(struct cluster *cluster)
{
    struct errand *errand = &cluster->errand;
    stand_down(cluster, 0, "%s", cluster->reason ? cluster->reason : "it is taking the lease");
    errand->ours = (struct lease){.epoch = cluster->seen.epoch + 1,
                                  .beat = cluster->seen.beat + 1,
                                  .length_ms = cluster->options.lease_ms,
                                  .holder = cluster->self.id,
                                  .owns_database = cluster->options.owns_database};
    g_strlcpy(errand->ours.address, cluster->peer_address ? cluster->peer_address : "",
              sizeof errand->ours.address);
    errand->trial_bytes = cluster->trial_bytes;
    cluster->may_hold = true;
    send_errand(cluster, ERRAND_TAKE);
}

/* It counts from before the question, so it ends before any successor has waited it out. */
static void count_lease(struct cluster *cluster)
{
    int64_t asked_ms = cluster->errand.asked_ms;
    cluster->lease_until_ms = asked_ms + cluster->options.lease_ms;
    cluster->errand_due_ms = asked_ms + cluster->options.lease_ms / RENEWALS_PER_LEASE;
    if (!cluster->leading)
        return;
    /* After a lapse, a follower's later writes must not succeed where earlier ones were refused. */
    if (!pipeline_serving(cluster->pipeline))
        hub_dismiss(&cluster->hub, pg_store_end(cluster->store));
    pipeline_extend_lease(cluster->pipeline, cluster->lease_until_ms);
}

static void taken(struct cluster *cluster)
{
    struct errand *errand = &cluster->errand;
    cluster->commits = g_steal_pointer(&errand->commits);
    cluster->seen = errand->ours;
    cluster->holding = cluster->replica.to_end = true;
    cluster->replica.at_end = false;
    cluster->trial_bytes = 0;
    count_lease(cluster);
}

static void renewed(struct cluster *cluster)
{
    cluster->errand.ours.beat++;
    if (cluster->errand.granted)
        count_lease(cluster);
    else
        stand_down(cluster, G_LOG_LEVEL_WARNING, "this gateway has lost the lease");
}

/* Holding the data folder's lock proves that the gateway which had it before is dead. */
static int64_t lease_free_ms(const struct cluster *cluster)
{
    const struct lease *seen = &cluster->seen;
    bool vacant =
        seen->holder == cluster->self.id || (seen->owns_database && cluster->options.owns_database);
    return vacant ? 0 : cluster->seen_ms + seen->length_ms;
}

/* Surveys. */

static char *format_own(const struct address *address, const char *local_host)
{
    if (!address->host)
        return NULL;
    struct address own = *address;
    if (address_is_wildcard(address))
        own.host = (char *)(local_host ? local_host : "127.0.0.1");
    return address_format(&own);
}

static void name_self(struct cluster *cluster, const char *local_host)
{
    const struct cluster_options *options = &cluster->options;
    g_autofree char *http = format_own(&options->http, local_host);
    cluster->self.url = g_strconcat(options->http_scheme, "://", http, NULL);
    cluster->self.zk_address = format_own(&options->zk, local_host);
    cluster->peer_address = format_own(&options->peer, local_host);
}

static void load(struct cluster *cluster)
{
    if (cluster->replica.loads > 0)
        stand_down(cluster, G_LOG_LEVEL_MESSAGE, "the log has moved on, so the tree is reloading");
    if (!cluster->replica.busy)
        replica_load(&cluster->replica);
}

/* Whether the log can be read on from the replica's tree. If not, it starts what may mend that. */
static bool judge_log(struct cluster *cluster, const struct survey *survey)
{
    struct replica *replica = &cluster->replica;
    bool must_load = replica->loads == 0 || survey->restored_zxid > replica->known.zxid;
    if (!must_load && survey->tree_id != replica->tree_id) {
        stand_down(cluster, G_LOG_LEVEL_CRITICAL,
                   "the schema now holds another tree: restart this gateway, or run "
                   "`pgkeeper restored`");
    } else if (!must_load && (survey->halted || !survey->continues)) {
        stand_down(cluster, G_LOG_LEVEL_CRITICAL, "%s", lost_commits);
        if (!survey->halted)
            send_errand(cluster, ERRAND_HALT);
    } else if (must_load || replica->overtaken) {
        load(cluster);
    } else {
        return true;
    }
    return false;
}

static void choose_role(struct cluster *cluster, const struct survey *survey)
{
    struct uplink *uplink = &cluster->uplink;
    if (uplink->state != UPLINK_DOWN && uplink->lease.epoch != survey->lease.epoch)
        stand_down(cluster, G_LOG_LEVEL_MESSAGE, "the lease has changed hands");
    int64_t free_ms = lease_free_ms(cluster);
    if (clock_steady_ms() >= free_ms) {
        if (!cluster->replica.busy)
            take_lease(cluster);
        return;
    }
    cluster->errand_due_ms = MIN(cluster->errand_due_ms, free_ms);
    if (!cluster->reason && uplink->state == UPLINK_DOWN)
        stand_down(cluster, G_LOG_LEVEL_MESSAGE, "another gateway holds the lease");
    uplink_open(uplink, survey, &cluster->self);
}

static void surveyed(struct cluster *cluster)
{
    const struct survey *survey = &cluster->errand.survey;
    int64_t now_ms = clock_steady_ms();
    if (!cluster->self.url)
        name_self(cluster, cluster->errand.local_host);
    if (!cluster->seen_ms || survey->lease.epoch != cluster->seen.epoch ||
        survey->lease.beat != cluster->seen.beat)
        cluster->seen_ms = now_ms;
    cluster->seen = survey->lease;
    cluster->may_hold = survey->lease.holder == cluster->self.id;
    cluster->errand_due_ms =
        now_ms +
        (cluster->uplink.state == UPLINK_FOLLOWING ? SURVEY_WHILE_FOLLOWING_MS : SURVEY_MS);
    pg_store_note_extent(cluster->store, &survey->extent);

    if (cluster->replica.loading || cluster->surveyed_loads != cluster->replica.loads)
        return;
    cluster->log_trusted = judge_log(cluster, survey);
    if (cluster->log_trusted && !cluster->leaving)
        choose_role(cluster, survey);
}

static void errand_done(struct job *job, const GError *error)
{
    struct cluster *cluster = CONTAINER_OF(job, struct cluster, errand.job);
    const struct errand *errand = &cluster->errand;
    cluster->errand_out = false;
    if (cluster->stopped)
        return;
    if (errand->kind == ERRAND_HAND_BACK) {
        cluster->may_hold = false;
        if (error) {
            g_warning("cannot hand back the lease: %s", error->message);
            cluster->unreachable = true;
        }
    } else if (error) {
        /* After an outage the holder gets a whole lease in which to come back. */
        cluster->seen_ms = errand->kind == ERRAND_SURVEY ? 0 : cluster->seen_ms;
        suffer(cluster, error,
               error->code == DB_ERROR_UNFIT ||
                   (error->code == DB_ERROR_DENIED && cluster->replica.loads == 0));
    } else if (errand->kind == ERRAND_SURVEY) {
        surveyed(cluster);
    } else if (errand->kind == ERRAND_TAKE && errand->granted) {
        taken(cluster);
    } else if (errand->kind == ERRAND_RENEW && cluster->holding) {
        renewed(cluster);
    }
}

static void send_due_errand(struct cluster *cluster)
{
    if (cluster->errand_out)
        return;
    bool tree_is_new = cluster->surveyed_loads != cluster->replica.loads;
    if (cluster->resigned_ms) {
        if (cluster->may_hold)
            send_errand(cluster, ERRAND_HAND_BACK);
    } else if (tree_is_new || clock_steady_ms() >= cluster->errand_due_ms) {
        cluster->errand.known = cluster->replica.known;
        cluster->surveyed_loads = cluster->replica.loads;
        send_errand(cluster, cluster->holding ? ERRAND_RENEW : ERRAND_SURVEY);
    }
}

/* The turn. */

static void complete_commit(struct cluster *cluster, bool ready)
{
    g_autoptr(GError) error = NULL;
    if (!pg_store_run(cluster->store, ready, &error)) {
        /* It is ready again only when a row like this one would fit. */
        cluster->trial_bytes = MIN(pg_store_last_row_bytes(cluster->store), VALUE_BYTES_MAX);
        stand_down(cluster, G_LOG_LEVEL_WARNING, "cannot commit: %s", error->message);
    } else if (pipeline_commit_overdue(cluster->pipeline)) {
        stand_down(cluster, G_LOG_LEVEL_WARNING, "PostgreSQL has not committed a write in %d ms",
                   WRITE_WAIT_MS_MAX);
    }
}

static void tend_replica(struct cluster *cluster)
{
    struct replica *replica = &cluster->replica;
    g_autoptr(GError) error = g_steal_pointer(&replica->error);
    if (error) {
        /* A log that was replaced looks damaged too, until the next survey tells which it is. */
        bool damaged = error->code == DB_ERROR_DAMAGED;
        suffer(cluster, error,
               replica->loads == 0 ? error->code != DB_ERROR_FAILED
                                   : damaged && cluster->damage_seen);
        cluster->damage_seen = damaged;
    } else if (replica->overtaken && cluster->holding) {
        load(cluster);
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
        stand_down(cluster, G_LOG_LEVEL_WARNING, "no link to the leader at %s: %s",
                   uplink->lease.address, uplink->error->message);
        if (was_following)
            cluster->errand_due_ms = 0;
    } else if (!cluster->leaving) {
        uplink_follow_if_ready(uplink);
    }
    if (uplink->state == UPLINK_FOLLOWING)
        g_clear_pointer(&cluster->reason, g_free);
}

void cluster_run(struct cluster *cluster, bool store_ready, bool links_ready)
{
    if (cluster->leading)
        complete_commit(cluster, store_ready);
    if (links_ready) {
        hub_receive(&cluster->hub);
        uplink_receive(&cluster->uplink);
    }
    if (!cluster->leading) {
        tend_replica(cluster);
        tend_uplink(cluster);
    }
}

static void resign(struct cluster *cluster)
{
    cluster->resigned_ms = clock_steady_ms();
    if (cluster->leading)
        pg_store_last_snapshot(cluster->store, pipeline_zxid(cluster->pipeline));
    give_up_role(cluster, "the gateway is shutting down");
}

void cluster_flush(struct cluster *cluster)
{
    if (!cluster->resigned_ms && pipeline_stopped(cluster->pipeline))
        resign(cluster);
    if (cluster->leading)
        hub_flush(&cluster->hub, pg_store_end(cluster->store));
    uplink_flush(&cluster->uplink);
    send_due_errand(cluster);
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
        .errand = {.job.done = errand_done, .patience_ms = PATIENCE_MS_MIN},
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
    give_up_role(cluster, "the gateway is shutting down");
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
