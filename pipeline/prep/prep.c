#include "pipeline/prep/prep.h"

#include "pipeline/internal.h"
#include "pipeline/prep/idempotency.h"
#include "pipeline/prep/nodes.h"
#include "pipeline/prep/sessions.h"

static const struct {
    op_preparer *prepare;
    bool in_multi;
} preparers[OP_TYPE_COUNT] = {
    [OP_CREATE] = {prepare_create, true},
    [OP_SET] = {prepare_set, true},
    [OP_PUT] = {prepare_put, true},
    [OP_DELETE] = {prepare_delete, true},
    [OP_CHECK] = {prepare_check, true},
    [OP_GET] = {prepare_get, true},
    [OP_SET_ACL] = {prepare_set_acl, false},
    [OP_REAP] = {prepare_reap, false},
    [OP_SESSION_OPEN] = {prepare_session_open, false},
    [OP_SESSION_ATTACH] = {prepare_session_attach, false},
    [OP_SESSION_CLOSE] = {prepare_session_close, false},
    [OP_LOCK] = {prepare_lock, false},
    [OP_UNLOCK] = {prepare_unlock, false},
    [OP_LOCK_SETTLE] = {prepare_lock_settle, false},
};

static enum status prepare_ops(struct draft *draft)
{
    struct request *request = draft->request;
    bool multi = request->shape == SHAPE_MULTI;
    if (request->op_count > MULTI_OPS_MAX)
        return request_fail(request, STATUS_TOO_LARGE, NULL, "a multi is limited to %d ops",
                            MULTI_OPS_MAX);
    for (size_t i = 0; i < request->op_count; i++) {
        const struct op *op = &request->ops[i];
        if (multi && !preparers[op->type].in_multi)
            request_fail(request, STATUS_BAD_REQUEST, NULL, "a multi cannot hold %s",
                         op_name(op->type));
        else
            preparers[op->type].prepare(draft, op, &request->results[i]);
        if (request->status != STATUS_OK) {
            request->failed_index = multi ? (int)i : -1;
            break;
        }
    }
    return request->status;
}

static void prepare_write(struct pipeline *pipeline, struct request *request)
{
    if (pipeline_admit_write(pipeline, request) != STATUS_OK)
        return;
    /* Whatever the answer is, it rests on the outstanding changes. */
    request->held = true;
    if (request_is(request, OP_SNAPSHOT) ||
        (request->idempotency && idempotency_settles(pipeline, request)))
        return;
    struct draft draft;
    draft_begin(&draft, pipeline, request);
    if (prepare_ops(&draft) == STATUS_OK && request->idempotency)
        idempotency_record(&draft);
    draft_end(&draft);
}

static void process(struct stage *prep, struct request *request)
{
    if (request->status == STATUS_OK && admit_session(prep->pipeline, request) == STATUS_OK &&
        request_is_write(request))
        prepare_write(prep->pipeline, request);
    prep->next->process(prep->next, request);
}

static void flush(struct stage *prep)
{
    prep->next->flush(prep->next);
}

static void shutdown(struct stage *prep)
{
    prep->next->shutdown(prep->next);
}

void prep_init(struct stage *prep, struct pipeline *pipeline, struct stage *next)
{
    *prep = (struct stage){process, flush, shutdown, next, pipeline};
}
