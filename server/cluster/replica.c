#include "server/cluster/replica.h"

#include "pipeline/base/container_of.h"
#include "pipeline/base/memory.h"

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
    struct log_position position, until;
    enum log_continuation continuation;
    GPtrArray *rows, *txns;
};

struct worker *replica_start_worker(const struct db_options *options, struct mailbox *mailbox)
{
    return worker_start(mailbox, db_new(options, "follow", PATIENCE_MS));
}

static bool load(struct job *job, struct db *db, GError **error)
{
    struct loaded_tree *tree = &CONTAINER_OF(job, struct load_job, job)->tree;
    bool loaded = tree->state || loader_load(db, tree, error);
    db_disconnect(db); /* Or libpq would keep a buffer for the largest row. */
    return loaded;
}

static void warn_if_too_large(struct overview overview)
{
    if (overview.tree_bytes > overview.tree_bytes_max)
        g_warning(
            "the tree needs %" G_GINT64_FORMAT " MiB, and --max-tree-bytes is %" G_GINT64_FORMAT
            " MiB: nothing can be added until nodes are deleted or the gateway has more memory",
            overview.tree_bytes / MIB + 1, overview.tree_bytes_max / MIB);
}

static void loaded(struct job *job, const GError *error)
{
    g_autofree struct load_job *load = CONTAINER_OF(job, struct load_job, job);
    struct replica *replica = load->replica;
    struct election_event event = {error ? EVENT_REPLICA_FAILED : EVENT_LOADED,
                                   .position = load->tree.end, .tree_id = load->tree.id};
    if (!error) {
        pipeline_load(replica->pipeline, load->tree.state, load->tree.id);
        g_message("loaded %" G_GINT64_FORMAT " nodes at zxid %" G_GINT64_FORMAT
                  " in %" G_GINT64_FORMAT " ms",
                  pipeline_overview(replica->pipeline).nodes, load->tree.end.zxid,
                  clock_steady_ms() - load->started_ms);
        warn_if_too_large(pipeline_overview(replica->pipeline));
    }
    replica->report(replica, event, error);
}

void replica_unload(struct replica *replica)
{
    pipeline_load(replica->pipeline, NULL, pipeline_overview(replica->pipeline).tree_id);
    memory_give_back();
}

void replica_load(struct replica *replica, struct loaded_tree *ahead)
{
    struct load_job *job = g_new(struct load_job, 1);
    *job = (struct load_job){.job = {.work = load, .done = loaded},
                             .replica = replica,
                             .started_ms = clock_steady_ms(),
                             .tree = *ahead};
    ahead->state = NULL;
    worker_submit(replica->worker, &job->job);
}

static bool decode_sent_rows(struct read_job *read)
{
    struct log_position at = read->position;
    for (guint i = 0; read->rows && i < read->rows->len && at.zxid < read->until.zxid; i++) {
        const struct stored_row *row = read->rows->pdata[i];
        if (!log_position_equal(row->before, at))
            continue;
        if (!log_row_decode(row->columns, at.zxid + 1, row->end.zxid, read->txns))
            break;
        at = row->end;
    }
    if (!log_position_equal(at, read->until)) {
        g_ptr_array_set_size(read->txns, 0);
        return false;
    }
    read->position = at;
    read->continuation = LOG_CONTINUED;
    return true;
}

static bool read_stored_rows(struct read_job *read, struct db *db, GError **error)
{
    const struct log_position *until = &read->until;
    read->continuation = log_read_on(db, &read->position, until->zxid, read->txns, error);
    if (read->continuation == LOG_FAILED || read->continuation == LOG_TRIMMED)
        return read->continuation == LOG_TRIMMED;
    /* Rows short of `until` count only if they lead there: a former primary may have others. */
    bool leads_there = read->position.checksum == until->checksum;
    if (read->position.zxid < until->zxid && !log_continues(db, *until, &leads_there, error))
        return false;
    return (leads_there && read->continuation == LOG_CONTINUED) ||
           db_fail(error, "the log lacks the leader's commit at zxid %" G_GINT64_FORMAT,
                   until->zxid);
}

/* A follower must not wait for room, as other readers do. But it too closes a connection that has
 * read a large row, since libpq never shrinks its buffer. */
static bool read_rows(struct job *job, struct db *db, GError **error)
{
    struct read_job *read = CONTAINER_OF(job, struct read_job, job);
    if (decode_sent_rows(read))
        return true;
    bool sound = read_stored_rows(read, db, error);
    for (guint i = 0; i < read->txns->len; i++) {
        if (((const struct txn *)read->txns->pdata[i])->bytes > log_large_row_bytes())
            db_disconnect(db);
    }
    return sound;
}

static void apply_rows(struct job *job, const GError *error)
{
    g_autofree struct read_job *read = CONTAINER_OF(job, struct read_job, job);
    g_autoptr(GPtrArray) txns = read->txns;
    struct replica *replica = read->replica;
    g_clear_pointer(&read->rows, g_ptr_array_unref);
    for (size_t i = 0; !error && i < txns->len; i++)
        pipeline_replay(replica->pipeline, txns->pdata[i]);
    enum election_event_type type = error                               ? EVENT_REPLICA_FAILED
                                    : read->continuation == LOG_TRIMMED ? EVENT_OVERTAKEN
                                                                        : EVENT_READ;
    replica->report(replica, (struct election_event){type, .position = read->position}, error);
}

void replica_read(struct replica *replica, struct log_position after, struct log_position until,
                  GPtrArray *rows)
{
    struct read_job *job = g_new(struct read_job, 1);
    *job = (struct read_job){.job = {.work = read_rows, .done = apply_rows},
                             .replica = replica,
                             .position = after,
                             .until = until,
                             .rows = rows,
                             .txns = txn_array_new()};
    worker_submit(replica->worker, &job->job);
}
