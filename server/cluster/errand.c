#include "server/cluster/errand.h"

#include "persistence/schema.h"
#include "persistence/writer.h"
#include "pipeline/base/clock.h"
#include "pipeline/base/container_of.h"

static bool survey(struct errand *errand, struct db *db, GError **error)
{
    if (!errand->has_schema) {
        if (!schema_ensure(db, error))
            return false;
        errand->has_schema = true;
        errand->local_host = db_local_host(db);
    }
    return lease_survey(db, errand->known, &errand->survey, error);
}

/* A gateway that cannot write leaves the lease to one that can. */
static bool take(struct errand *errand, struct db *db, GError **error)
{
    const struct lease *seen = &errand->survey.lease;
    errand->commits = db_new(db_options(db), "commit", errand->patience_ms);
    bool answered = lease_clear_way(db, seen, error) &&
                    writer_prepare(errand->commits, errand->trial_bytes, error);
    errand->asked_ms = clock_steady_ms();
    answered = answered && lease_take(db, seen, &errand->ours, &errand->granted, error);
    if (!errand->granted)
        g_clear_pointer(&errand->commits, db_free);
    return answered;
}

static bool run(struct job *job, struct db *db, GError **error)
{
    struct errand *errand = CONTAINER_OF(job, struct errand, job);
    switch (errand->kind) {
    case ERRAND_SURVEY:
        return survey(errand, db, error);
    case ERRAND_TAKE:
        return take(errand, db, error);
    case ERRAND_RENEW:
        return lease_renew(db, &errand->ours, &errand->granted, error);
    case ERRAND_HAND_BACK:
        return lease_hand_back(db, error);
    default:
        return lease_halt(db, &errand->survey, error);
    }
}

void errand_submit(struct errand *errand, enum errand_kind kind, struct worker *worker)
{
    errand->job.work = run;
    errand->kind = kind;
    errand->granted = false;
    errand->asked_ms = clock_steady_ms();
    worker_submit(worker, &errand->job);
}
