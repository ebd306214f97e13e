#include "server/cluster/replica.h"

#include "persistence/loader.h"
#include "pipeline/base/container_of.h"

enum { PATIENCE_MS = 10 * MS_PER_S };

struct load_job {
    struct job job;
    struct replica *replica;
    int64_t started_ms;
    struct loaded_tree tree;
};

struct read_job {
    struct job job;
    struct replica *replica;
    bool to_end;
    struct log_position position, until;
    enum log_continuation continuation;
    GPtrArray *txns;
};

void replica_init(struct replica *replica, struct pipeline *pipeline,
                  const struct db_options *options, struct mailbox *mailbox)
{
    *replica =
        (struct replica){.pipeline = pipeline,
                         .worker = worker_start(mailbox, db_new(options, "follow", PATIENCE_MS))};
}

void replica_stop(struct replica *replica)
{
    g_clear_pointer(&replica->worker, worker_stop);
}

static void advance(struct replica *replica, struct log_position applied)
{
    replica->applied = applied;
    if (applied.zxid > replica->known.zxid || replica->known.zxid == 0)
        replica->known = applied;
}

bool replica_learn(struct replica *replica, struct log_position committed)
{
    if (committed.zxid > replica->known.zxid)
        replica->known = committed;
    return committed.zxid != replica->known.zxid || committed.checksum == replica->known.checksum;
}

static bool end_job(struct replica *replica, const GError *error)
{
    replica->busy = replica->loading = false;
    g_clear_error(&replica->error);
    replica->error = error ? g_error_copy(error) : NULL;
    return !error;
}

static bool load(struct job *job, struct db *db, GError **error)
{
    return loader_load(db, &CONTAINER_OF(job, struct load_job, job)->tree, error);
}

static void loaded(struct job *job, const GError *error)
{
    g_autofree struct load_job *load = CONTAINER_OF(job, struct load_job, job);
    struct replica *replica = load->replica;
    if (!end_job(replica, error))
        return;
    pipeline_load(replica->pipeline, load->tree.state, load->tree.id);
    replica->loads++;
    replica->tree_id = load->tree.id;
    replica->overtaken = false;
    advance(replica, load->tree.end);
    g_message("loaded %" G_GINT64_FORMAT " nodes at zxid %" G_GINT64_FORMAT " in %" G_GINT64_FORMAT
              " ms",
              pipeline_overview(replica->pipeline).nodes, replica->applied.zxid,
              clock_steady_ms() - load->started_ms);
}

void replica_load(struct replica *replica)
{
    struct load_job *job = g_new(struct load_job, 1);
    *job = (struct load_job){
        .job = {.work = load, .done = loaded}, .replica = replica, .started_ms = clock_steady_ms()};
    replica->busy = replica->loading = true;
    worker_submit(replica->worker, &job->job);
}

static bool read_rows(struct job *job, struct db *db, GError **error)
{
    struct read_job *read = CONTAINER_OF(job, struct read_job, job);
    const struct log_position *until = &read->until;
    read->continuation =
        log_read_on(db, &read->position, read->to_end ? INT64_MAX : until->zxid, read->txns, error);
    if (read->continuation == LOG_FAILED || read->to_end)
        return read->continuation != LOG_FAILED;
    if (read->continuation == LOG_ENDED ||
        (read->position.zxid >= until->zxid && read->position.checksum != until->checksum)) {
        g_set_error(error, DB_ERROR, DB_ERROR_FAILED,
                    "the log lacks the leader's commit at zxid %" G_GINT64_FORMAT, until->zxid);
        return false;
    }
    return true;
}

static bool may_read_to_end(const struct replica *replica)
{
    return replica->to_end && clock_steady_ms() < replica->lease_until_ms;
}

static void apply_rows(struct job *job, const GError *error)
{
    g_autofree struct read_job *read = CONTAINER_OF(job, struct read_job, job);
    g_autoptr(GPtrArray) txns = read->txns;
    struct replica *replica = read->replica;
    if (!end_job(replica, error) || (read->to_end && !may_read_to_end(replica)))
        return;
    for (size_t i = 0; i < txns->len; i++)
        pipeline_replay(replica->pipeline, txns->pdata[i]);
    advance(replica, read->position);
    replica->overtaken = read->continuation == LOG_TRIMMED;
    replica->at_end = read->continuation == LOG_ENDED;
}

void replica_read_on(struct replica *replica)
{
    bool behind = replica->to_end ? !replica->at_end && may_read_to_end(replica)
                                  : replica->applied.zxid < replica->known.zxid;
    if (!behind || replica->busy || replica->overtaken)
        return;
    struct read_job *job = g_new(struct read_job, 1);
    *job = (struct read_job){.job = {.work = read_rows, .done = apply_rows},
                             .replica = replica,
                             .to_end = replica->to_end,
                             .position = replica->applied,
                             .until = replica->known,
                             .txns = txn_array_new()};
    replica->busy = true;
    worker_submit(replica->worker, &job->job);
}
