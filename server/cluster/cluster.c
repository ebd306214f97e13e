#include "server/cluster/cluster.h"

#include "persistence/lease/timelines.h"
#include "pipeline/base/container_of.h"
#include "server/cluster/handover.h"
#include "server/cluster/hub.h"
#include "server/cluster/query.h"
#include "server/cluster/replica.h"
#include "server/cluster/term.h"
#include "server/cluster/uplink.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    /* The private PostgreSQL may take this long to come up before that is worth a warning. */
    PRIVATE_START_MS = 5000,
    /* How often a gateway that follows nobody asks the other hosts whether one has been promoted.
     */
    SCOUT_MS = 1000,
    /* Enough for a beat to time out, and for a connection to pass over a silent host. */
    SURVIVORS_WAIT_MS = 5000,
};

struct cluster {
    struct election election;
    struct own_addresses addresses;
    struct self self;
    struct pipeline *pipeline;
    struct pg_store *store;
    int epoll;

    struct replica replica;
    struct hub hub;
    struct uplink uplink;
    struct handover handover;

    struct worker *worker; /* NULL once it has stopped. */
    struct query query;

    struct worker *scout; /* Its one job is out while `scout_due_ms` is INT64_MAX. */
    struct job scouting;
    int64_t scout_due_ms;

    struct digest link_key; /* From the last lease status. */
    bool has_findings;
    struct term *term; /* While this gateway holds the lease. */
    struct legacy legacy;
    size_t trial_bytes; /* After a failed commit, it leads again only if such a row would fit. */

    int64_t quiet_until_ms; /* Until it has reached PostgreSQL, or this time. */
    char *reason;           /* Why there is no role, as last logged. */
    char *fault;
};

/* The actions. */

static int64_t longest_timeout_ms(const struct pipeline *pipeline)
{
    int64_t longest_ms = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pipeline_overview(pipeline).sessions_by_id);
    for (void *session; g_hash_table_iter_next(&iterator, NULL, &session);)
        longest_ms = MAX(longest_ms, ((const struct session *)session)->timeout_ms);
    return longest_ms;
}

static bool is_trip_due(const struct cluster *cluster, int64_t pause_ms)
{
    enum election_state state = cluster->election.state;
    return (state == STATE_FOLLOWING ||
            (state == STATE_LEADING && cluster->hub.links.length > 0)) &&
           clock_steady_ms() - cluster->handover.nearest.timed_ms >= pause_ms;
}

static void send_query(struct cluster *cluster)
{
    const struct election *election = &cluster->election;
    struct query *query = &cluster->query;
    query->bid.roll =
        legacy_roll(&cluster->legacy, election->query == QUERY_BEAT ? election->asked_ms : 0);
    if (election->query == QUERY_MEND)
        query->rows = legacy_rows(&cluster->legacy);
    if (election->query >= QUERY_TESTIFY)
        query->testimony.timeout_ms = longest_timeout_ms(cluster->pipeline);
    if (cluster->term)
        query->fence = cluster->term->fence;
    query->trial_bytes = cluster->trial_bytes;
    query->times_trip = is_trip_due(cluster, TRIP_PAUSE_MS_MIN);
    query_submit(query, election, cluster->worker);
}

static void follow(struct cluster *cluster, const struct election_action *action)
{
    g_clear_pointer(&cluster->reason, g_free);
    legacy_age_rows(&cluster->legacy, INT64_MAX);
    legacy_age_roll(&cluster->legacy, INT64_MAX);
    pipeline_take_role(cluster->pipeline, &(struct role_change){.leader = &cluster->uplink.link,
                                                                .evicts = action->evicts});
    g_message("following the leader at %s from zxid %" G_GINT64_FORMAT,
              cluster->election.seen.address, cluster->election.applied.zxid);
}

static void lead(struct cluster *cluster, const struct election_action *action)
{
    const struct election *election = &cluster->election;
    g_clear_pointer(&cluster->reason, g_free);
    cluster->trial_bytes = 0;
    g_assert(cluster->term);
    cluster->term->end = election->applied;
    pipeline_take_role(cluster->pipeline,
                       &(struct role_change){.appender = &cluster->term->appender,
                                             .followers = &cluster->hub.followers,
                                             .renews_all = action->renews_all,
                                             .evicts = action->evicts});
    hub_flush(&cluster->hub, election->applied, NULL);
    g_message("leading from zxid %" G_GINT64_FORMAT " in epoch %" G_GINT64_FORMAT,
              election->applied.zxid, election->seen.epoch);
}

static char *explain(const struct cluster *cluster, const struct election_action *action)
{
    const char *standing = cluster->reason ? cluster->reason : "it is taking the lease";
    return g_strjoin(": ", action->reason ? action->reason : standing, action->detail, NULL);
}

/* However long it lasts. */
static void log_once(struct cluster *cluster, const struct election_action *action,
                     const char *lead)
{
    g_autofree char *reason = explain(cluster, action);
    if (action->level && g_strcmp0(reason, cluster->reason) != 0 &&
        clock_steady_ms() >= cluster->quiet_until_ms) {
        g_log(G_LOG_DOMAIN, action->level, "%s: %s", lead, reason);
        g_free(cluster->reason);
        cluster->reason = g_steal_pointer(&reason);
    }
}

/* The uplink gives its requests back before the pipeline stands down, and the hub passes on the
 * answers to its own after that. */
static void stand_down(struct cluster *cluster, const struct election_action *action)
{
    g_autofree char *reason = explain(cluster, action);
    uplink_close(&cluster->uplink);
    pipeline_stand_down(cluster->pipeline, reason, true);
    hub_close(&cluster->hub, cluster->election.applied, cluster->election.heir);
    handover_reset(&cluster->handover);
    log_once(cluster, action, "not serving");
    g_clear_pointer(&cluster->term, term_free); /* It may own the action's detail. */
}

static void perform(struct cluster *cluster, const struct election_action *action)
{
    const struct election *election = &cluster->election;
    switch (action->type) {
    case ACTION_QUERY:
        send_query(cluster);
        break;
    case ACTION_LOAD:
        /* No log leads on from an overtaken tree, and two trees might not fit the memory. */
        if (election->tree == TREE_OVERTAKEN)
            replica_unload(&cluster->replica);
        replica_load(&cluster->replica, &cluster->query.ahead);
        break;
    case ACTION_READ:
        replica_read(&cluster->replica, election->applied, election->known,
                     uplink_take_rows(&cluster->uplink));
        break;
    case ACTION_DIAL:
        uplink_open(&cluster->uplink, &election->seen, &cluster->link_key);
        break;
    case ACTION_ADMIT:
        hub_open(&cluster->hub, &cluster->self.gateway, &cluster->link_key, &election->seen);
        break;
    case ACTION_FOLLOW:
        follow(cluster, action);
        break;
    case ACTION_LEAD:
        lead(cluster, action);
        break;
    case ACTION_READ_LEASE:
        legacy_age_rows(&cluster->legacy, action->ms - READ_LEASE_MS);
        pipeline_confirmed(cluster->pipeline, action->ms,
                           clock_steady_ms() + election->options.lease_ms);
        break;
    case ACTION_STAND_DOWN:
        stand_down(cluster, action);
        break;
    case ACTION_REFUSE:
        pipeline_stand_down(cluster->pipeline, pipeline_service(cluster->pipeline)->idle_reason,
                            false);
        break;
    case ACTION_LOG:
        log_once(cluster, action, "carrying on");
        break;
    case ACTION_SNAPSHOT:
        pg_store_last_snapshot(cluster->store, election->applied.zxid);
        break;
    case ACTION_ABANDON:
        pg_store_abandon_snapshots(cluster->store);
        break;
    case ACTION_EXIT:
        if (!cluster->fault)
            cluster->fault = g_strdup(action->detail);
        break;
    }
}

/* The events. */

static void step(struct cluster *cluster, struct election_event event)
{
    if (!cluster->worker)
        return;
    struct election_actions actions = election_step(&cluster->election, &event, clock_steady_ms());
    pg_store_note_position(cluster->store, cluster->election.applied);
    for (size_t i = 0; i < actions.count; i++)
        perform(cluster, &actions.items[i]);
}

static struct election_event with_error(struct election_event event, const GError *error)
{
    static const enum fault faults[] = {[DB_ERROR_FAILED] = FAULT_PASSING,
                                        [DB_ERROR_LOCKED] = FAULT_LOCKED,
                                        [DB_ERROR_DENIED] = FAULT_DENIED,
                                        [DB_ERROR_UNFIT] = FAULT_UNFIT,
                                        [DB_ERROR_DAMAGED] = FAULT_DAMAGED};
    if (error) {
        event.fault = faults[error->code];
        event.detail = error->message;
    }
    return event;
}

static void note_standbys(struct cluster *cluster, enum standbys standbys)
{
    struct durability *shown = &pipeline_cluster_view(cluster->pipeline)->durability;
    if (standbys > shown->standbys)
        g_message("%s", standbys_describe(standbys));
    else if (standbys < shown->standbys)
        g_warning("%s", standbys_describe(standbys));
    shown->standbys = standbys;
}

/* A recovery is logged by every gateway that was running at the time. */
static void note_recovery(struct cluster *cluster, const struct recovery *recovery)
{
    struct durability *shown = &pipeline_cluster_view(cluster->pipeline)->durability;
    if (cluster->has_findings && recovery->zxid > shown->recovery.zxid) {
        g_autofree char *loss = recovery_describe(recovery);
        g_critical(
            "recovered: %s. Every session has ended, the zxid has jumped to %" G_GINT64_FORMAT
            ", and no lock or ephemeral node is given out for %" G_GINT64_FORMAT " s",
            loss, recovery->zxid, recovery->hold_ms / MS_PER_S);
    }
    shown->recovery = *recovery;
}

static void take_findings(struct cluster *cluster, struct query *query)
{
    if (!cluster->has_findings) {
        self_name(&cluster->self, &cluster->addresses, query->local_host);
        cluster->self.gateway.tree_bytes_max = pipeline_service(cluster->pipeline)->tree_bytes_max;
        if (cluster->self.peer_address)
            g_strlcpy(query->bid.lease.address, cluster->self.peer_address,
                      sizeof query->bid.lease.address);
        cluster->quiet_until_ms = 0;
        if (!cluster->election.options.owns_database)
            cluster->scout_due_ms = clock_steady_ms() + SCOUT_MS;
    }
    const struct findings *findings = &query->findings;
    note_standbys(cluster, findings->durability.standbys);
    note_recovery(cluster, &findings->durability.recovery);
    pipeline_cluster_view(cluster->pipeline)->durability.requires_standby =
        findings->durability.requires_standby;
    cluster->link_key = findings->link_key;
    pg_store_note_extent(cluster->store, &findings->extent);
    cluster->has_findings = true;
}

/* The leader of a private PostgreSQL never hands over, since the database ends with it. */
static void note_trip(struct cluster *cluster, int64_t trip_us)
{
    const struct election *election = &cluster->election;
    struct nearest *nearest = &cluster->handover.nearest;
    nearest_note_trip(nearest, cluster->query.findings.lease_status.server, trip_us,
                      clock_steady_ms());
    if (election->leaving || pipeline_unready_reason(cluster->pipeline))
        return;
    int64_t offer_us = nearest_offer_us(nearest, clock_steady_ms());
    if (election->state == STATE_FOLLOWING && offer_us && cluster->self.peer_address)
        uplink_offer(&cluster->uplink, offer_us, cluster->self.peer_address);
    else if (election->state == STATE_LEADING && !election->options.owns_database)
        handover_weigh(&cluster->handover, &cluster->hub, cluster->self.peer_address,
                       cluster->scout);
}

static void on_query_done(struct job *job, const GError *error)
{
    struct cluster *cluster = CONTAINER_OF(job, struct cluster, query.job);
    struct query *query = &cluster->query;
    g_string_free(g_steal_pointer(&query->bid.roll), true);
    g_clear_pointer(&query->rows, g_ptr_array_unref);
    if (query->granted && query->kind == QUERY_BEAT) {
        note_standbys(cluster, query->findings.lease_status.lease.standbys);
        legacy_age_roll(&cluster->legacy, cluster->election.asked_ms);
    }
    if (query->commits)
        cluster->term = term_new(g_steal_pointer(&query->commits), &query->fence, cluster->pipeline,
                                 cluster->store,
                                 cluster->election.options.owns_database ? NULL : &cluster->legacy);
    else if (query->granted && cluster->term)
        cluster->term->fence = query->fence;
    if (!error && (query->kind == QUERY_LEASE_STATUS || query->kind == QUERY_TAKE))
        take_findings(cluster, query);
    if (query->lacks_room && cluster->worker)
        pg_store_make_room(cluster->store, cluster->worker);
    query->lacks_room = false;
    if (error && query->kind == QUERY_HAND_BACK)
        g_warning("cannot hand back the lease: %s", error->message);
    if (query->trip_us && cluster->worker)
        note_trip(cluster, query->trip_us);
    struct election_event event = {error ? EVENT_QUERY_FAILED : EVENT_ANSWERED, query->granted,
                                   .lease_status = &query->findings.lease_status};
    step(cluster, with_error(event, error));
}

static void on_replica_report(struct replica *replica, struct election_event event,
                              const GError *error)
{
    step(CONTAINER_OF(replica, struct cluster, replica), with_error(event, error));
}

static void run_term(struct cluster *cluster, bool ready)
{
    struct term *term = cluster->term;
    struct election_event event;
    if (!term_run(term, ready, &event))
        return;
    if (event.type == EVENT_APPEND_FAILED && term->sent)
        cluster->trial_bytes = MIN(term->sent->bytes, VALUE_BYTES_MAX);
    step(cluster, event);
}

/* Not from inside the uplink, which a step may close. */
static void report_uplink(struct cluster *cluster)
{
    struct log_position announced;
    if (uplink_take_news(&cluster->uplink, &announced))
        step(cluster, (struct election_event){EVENT_ANNOUNCED, .position = announced});
    if (cluster->uplink.error) {
        g_autofree char *detail = g_strdup_printf("%s (%s)", cluster->uplink.error->message,
                                                  cluster->election.seen.address);
        step(cluster,
             (struct election_event){EVENT_LINK_LOST, .farewell = cluster->uplink.told_farewell,
                                     .heir = cluster->uplink.heir, .detail = detail});
    }
}

/* The scout. When it finds a newer primary, every connection fails and the election starts over. */

static bool scout(G_GNUC_UNUSED struct job *job, struct db *db, G_GNUC_UNUSED GError **error)
{
    timelines_seek(db);
    return true;
}

static void on_scouted(struct job *job, G_GNUC_UNUSED const GError *error)
{
    CONTAINER_OF(job, struct cluster, scouting)->scout_due_ms = clock_steady_ms() + SCOUT_MS;
}

static void send_scout(struct cluster *cluster)
{
    /* A follower looks as soon as it loses its leader, which may have left for a newer primary. */
    bool follows = cluster->election.state == STATE_FOLLOWING;
    if (follows && cluster->scout_due_ms != INT64_MAX)
        cluster->scout_due_ms = 0;
    if (follows || clock_steady_ms() < cluster->scout_due_ms)
        return;
    cluster->scout_due_ms = INT64_MAX;
    worker_submit(cluster->scout, &cluster->scouting);
}

/* The turn. */

struct pollfd cluster_commit_poll(const struct cluster *cluster)
{
    return cluster->term ? db_poll_request(cluster->term->db) : (struct pollfd){.fd = -1};
}

void cluster_run(struct cluster *cluster, bool commit_ready, bool links_ready)
{
    if (cluster->handover.heir)
        pipeline_pause_commits(cluster->pipeline);
    if (cluster->term)
        run_term(cluster, commit_ready);
    if (links_ready) {
        hub_receive(&cluster->hub);
        uplink_receive(&cluster->uplink);
    }
    report_uplink(cluster);
}

void cluster_flush(struct cluster *cluster)
{
    struct election_event event = {.type = EVENT_TICK};
    if (pipeline_service(cluster->pipeline)->stopped)
        event.type = EVENT_DRAINED;
    else if (pipeline_wants_read_lease(cluster->pipeline, READ_LEASE_MS / 2) ||
             is_trip_due(cluster, TRIP_PAUSE_MS_MAX))
        event.type = EVENT_READ_LEASE_WANTED;
    step(cluster, event);
    const struct election *election = &cluster->election;
    bool beats = election->query == QUERY_BEAT || election->query == QUERY_READ_LEASE;
    pipeline_cluster_view(cluster->pipeline)->beat_sent_ms = beats ? election->asked_ms : 0;
    send_scout(cluster);
    struct stored_row *row = cluster->term ? g_steal_pointer(&cluster->term->committed) : NULL;
    hub_flush(&cluster->hub, cluster->election.applied, row);
    g_clear_pointer(&row, stored_row_unref);
    uplink_flush(&cluster->uplink, cluster->election.applied);
    if (cluster->handover.heir && !cluster->term->sent)
        step(cluster, (struct election_event){EVENT_YIELD, .heir = cluster->handover.heir});
}

int cluster_wait_ms(const struct cluster *cluster)
{
    if (cluster->uplink.error)
        return 0;
    int64_t wait_ms = election_next_tick_ms(&cluster->election) - clock_steady_ms();
    return (int)CLAMP(wait_ms, 0, HEARTBEAT_MS);
}

/* Its beginning and end. */

struct cluster *cluster_new(const struct cluster_options *options, struct pipeline *pipeline,
                            struct pg_store *store, struct mailbox *mailbox)
{
    int patience_ms = (int)MAX(options->lease_ms, QUERY_PATIENCE_MS);
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){
        .election = election_new(&(struct election_options){options->db.gateway_id,
                                                            MAX(options->lease_ms, LEASE_WAIT_MS),
                                                            options->owns_database,
                                                            SURVIVORS_WAIT_MS, FAILOVER_MS_MAX},
                                 clock_steady_ms()),
        .addresses = options->addresses,
        .self.gateway.id = options->db.gateway_id,
        .pipeline = pipeline,
        .store = store,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .replica = {pipeline, replica_start_worker(&options->db, mailbox), on_replica_report},
        .worker = worker_start(mailbox, db_new(&options->db, "lease", patience_ms)),
        .query.job.done = on_query_done,
        .scout = worker_start(mailbox, db_new(&options->db, "scout", SCOUT_MS)),
        .scouting = {.work = scout, .done = on_scouted},
        .scout_due_ms = INT64_MAX,
        .quiet_until_ms = options->owns_database ? clock_steady_ms() + PRIVATE_START_MS : 0,
    };
    const struct election_options *own = &cluster->election.options;
    cluster->query.bid = (struct bid){
        {.length_ms = own->lease_ms, .holder = own->self, .owns_database = own->owns_database},
        .policy = options->standby_policy};
    legacy_init(&cluster->legacy);
    hub_init(&cluster->hub, pipeline, &cluster->legacy, options->peer_listener, cluster->epoll);
    uplink_init(&cluster->uplink, pipeline, &cluster->self.gateway, mailbox, cluster->epoll);
    return cluster;
}

int cluster_fd(const struct cluster *cluster)
{
    return cluster->epoll;
}

const char *cluster_fault(const struct cluster *cluster)
{
    return cluster->fault;
}

void cluster_leave(struct cluster *cluster)
{
    step(cluster, (struct election_event){.type = EVENT_LEAVE});
}

bool cluster_has_left(const struct cluster *cluster)
{
    return cluster->election.state == STATE_GONE && !pg_store_snapshot_running(cluster->store);
}

void cluster_stop(struct cluster *cluster)
{
    worker_interrupt(cluster->worker);
    g_clear_pointer(&cluster->replica.worker, worker_stop);
    g_clear_pointer(&cluster->scout, worker_stop);
    uplink_stop(&cluster->uplink);
    g_clear_pointer(&cluster->worker, worker_stop);
}

void cluster_free(struct cluster *cluster)
{
    hub_clear(&cluster->hub);
    close(cluster->epoll);
    g_clear_pointer(&cluster->term, term_free);
    self_clear(&cluster->self);
    query_clear(&cluster->query);
    legacy_clear(&cluster->legacy);
    g_free(cluster->reason);
    g_free(cluster->fault);
    g_free(cluster);
}
