#include "server/cluster/election.h"

#include "pipeline/base/container_of.h"
#include "server/cluster/roles.h"

enum { SURVEY_MS = 50, SURVEY_WHILE_FOLLOWING_MS = 100, RENEWALS_PER_LEASE = 4 };

static const char lost_commits[] = "PostgreSQL has lost commits, as after a restore or a failover "
                                   "to a lagging standby: run `pgkeeper restored`";

/* The lease. */

static void send_errand(struct cluster *cluster, enum errand_kind kind)
{
    cluster->errand_out = true;
    errand_submit(&cluster->errand, kind, cluster->worker);
}

static void take_lease(struct cluster *cluster)
{
    struct errand *errand = &cluster->errand;
    roles_stand_down(cluster, 0, "%s",
                     cluster->reason ? cluster->reason : "it is taking the lease");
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
    cluster->replica.lease_until_ms = cluster->lease_until_ms;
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
        roles_stand_down(cluster, G_LOG_LEVEL_WARNING, "this gateway has lost the lease");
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

/* Whether the log can be read on from the replica's tree. If not, it starts what may mend that. */
static bool judge_log(struct cluster *cluster, const struct survey *survey)
{
    struct replica *replica = &cluster->replica;
    bool must_load = replica->loads == 0 || survey->restored_zxid > replica->known.zxid;
    if (!must_load && survey->tree_id != replica->tree_id) {
        roles_stand_down(cluster, G_LOG_LEVEL_CRITICAL,
                         "the schema now holds another tree: restart this gateway, or run "
                         "`pgkeeper restored`");
    } else if (!must_load && (survey->halted || !survey->continues)) {
        roles_stand_down(cluster, G_LOG_LEVEL_CRITICAL, "%s", lost_commits);
        if (!survey->halted)
            send_errand(cluster, ERRAND_HALT);
    } else if (must_load || replica->overtaken) {
        roles_load(cluster);
    } else {
        return true;
    }
    return false;
}

static void choose_role(struct cluster *cluster, const struct survey *survey)
{
    struct uplink *uplink = &cluster->uplink;
    if (uplink->state != UPLINK_DOWN && uplink->lease.epoch != survey->lease.epoch)
        roles_stand_down(cluster, G_LOG_LEVEL_MESSAGE, "the lease has changed hands");
    int64_t free_ms = lease_free_ms(cluster);
    if (clock_steady_ms() >= free_ms) {
        if (!cluster->replica.busy)
            take_lease(cluster);
        return;
    }
    cluster->errand_due_ms = MIN(cluster->errand_due_ms, free_ms);
    if (!survey->lease.holder) { /* `pgkeeper restored` has deposed it. */
        roles_stand_down(cluster, G_LOG_LEVEL_MESSAGE, "the last leader's lease is running out");
        return;
    }
    if (!cluster->reason && uplink->state == UPLINK_DOWN)
        roles_stand_down(cluster, G_LOG_LEVEL_MESSAGE, "another gateway holds the lease");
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

void election_errand_done(struct job *job, const GError *error)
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
        roles_suffer(cluster, error,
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

void election_send_due_errand(struct cluster *cluster)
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
