#include "server/cluster/query.h"

#include "persistence/schema.h"
#include "persistence/writer.h"
#include "pipeline/base/container_of.h"

enum { COMMIT_PATIENCE_MS = 3000 };

static bool survey(struct query *query, struct db *db, GError **error)
{
    if (!query->has_schema) {
        if (!schema_ensure(db, error))
            return false;
        query->has_schema = true;
        query->local_host = db_local_host(db);
    }
    return lease_survey(db, query->known, &query->findings, error) &&
           schema_check_format(db, query->findings.format, error);
}

/* A gateway that cannot write leaves the lease to one that can. */
static bool take(struct query *query, struct db *db, GError **error)
{
    const struct lease *seen = &query->findings.survey.lease;
    query->commits = db_new(db_options(db), "commit", COMMIT_PATIENCE_MS);
    bool answered = lease_clear_way(db, seen, error) &&
                    writer_prepare(query->commits, query->trial_bytes, error) &&
                    lease_take(db, seen, &query->ours, &query->stamp, &query->granted, error) &&
                    (!query->granted || survey(query, db, error));
    if (!answered || !query->granted)
        g_clear_pointer(&query->commits, db_free);
    return answered;
}

static bool run(struct job *job, struct db *db, GError **error)
{
    struct query *query = CONTAINER_OF(job, struct query, job);
    switch (query->kind) {
    case QUERY_TAKE:
        return take(query, db, error);
    case QUERY_BEAT:
        return lease_beat(db, &query->stamp, &query->granted, error);
    case QUERY_HAND_BACK:
        return lease_hand_back(db, error);
    case QUERY_HALT:
        return lease_halt(db, &query->findings.survey, error);
    default:
        return survey(query, db, error);
    }
}

void query_submit(struct query *query, const struct election *election, struct worker *worker)
{
    query->job.work = run;
    query->kind = election->query;
    query->known = election->known;
    query->granted = false;
    worker_submit(worker, &query->job);
}
