#include "pipeline/prep/idempotency.h"

#include "pipeline/model/access/grants.h"
#include "pipeline/model/access/permission.h"

static bool is_shut(const struct ledger *ledger, const struct request *request, const char *path)
{
    struct node_content node = outstanding_find(ledger->outstanding, &ledger->state->tree, path);
    return node_exists(&node) &&
           !permission_given(request->identity, path, node.acl, PERMISSION_READ);
}

/* Whether the answer shows a node that the caller may no longer read. */
static bool shows_shut_node(const struct ledger *ledger, const struct request *request)
{
    for (size_t i = 0; i < request->op_count; i++) {
        const GArray *nodes = request->results[i].nodes;
        if (request->ops[i].type == OP_GET && is_shut(ledger, request, request->ops[i].path))
            return true;
        for (guint j = 0; nodes && j < nodes->len; j++) {
            if (is_shut(ledger, request, g_array_index(nodes, struct listed_node, j).path))
                return true;
        }
    }
    return false;
}

/* Anonymous callers share their keys, since a retry may come from another address. So the answer
 * is guarded as history is: by the ACLs of its time, and by those of now. */
static void replay(const struct ledger *ledger, struct request *request, enum status status,
                   struct wire_reader *in)
{
    if (status == STATUS_OK) {
        for (size_t i = 0; i < request->op_count; i++)
            result_decode(in, &request->results[i], request->ops[i].type);
    } else {
        g_autofree char *detail = wire_get_text(in);
        g_autofree char *path = wire_get_text(in);
        request_fail(request, status, path, "%s", detail);
        request->failed_index = (int)wire_get_varint(in) - 1;
    }
    request->replayed = true;
    if (!grants_allow(in, request->identity) || shows_shut_node(ledger, request))
        request_fail(request, STATUS_NO_AUTH, NULL,
                     "a request with this idempotency key has been %s, but the caller has no "
                     "permission to see its answer",
                     status == STATUS_OK ? "carried out" : "refused");
}

void idempotency_note_listing(struct draft *draft, const struct result *result)
{
    for (guint i = 0; result->nodes && i < result->nodes->len; i++) {
        const char *path = g_array_index(result->nodes, struct listed_node, i).path;
        grants_note(&draft->grants, draft_find(draft, path).acl, PERMISSION_READ);
    }
}

/* Whether a record of the request, had there been one, would still be here. */
static bool is_timely(struct request *request)
{
    int64_t now_ms = request->arrived.wall_ms;
    if (!request->key.time_ms || (request->key.time_ms >= now_ms - IDEMPOTENCY_AGE_MS_MAX &&
                                  request->key.time_ms <= now_ms + IDEMPOTENCY_LEAD_MS_MAX))
        return true;
    request->leader_time_ms = now_ms;
    request_fail(request, STATUS_KEY_EXPIRED, NULL,
                 "Idempotency-Time may be at most %d ms behind the leader's clock and %d ms ahead "
                 "of it: the request is too old, or a clock is wrong",
                 IDEMPOTENCY_AGE_MS_MAX, IDEMPOTENCY_LEAD_MS_MAX);
    return false;
}

bool idempotency_settles(struct ledger *ledger, struct request *request)
{
    const struct digest *key = &request->idempotency->key;
    const struct idempotency_record *record =
        idempotency_records_find(&ledger->outstanding->idempotency_records, key);
    if (!record)
        record = idempotency_records_find(&ledger->state->idempotency_records, key);
    if (!record)
        return !is_timely(request);

    const struct value *answer = record->change.results;
    struct wire_reader in = wire_reader_of(answer->bytes, answer->size);
    struct answer_head head = answer_head_decode(&in);
    int64_t sequence = request->key.sequence;
    if (head.sequence && sequence > head.sequence)
        return !is_timely(request);
    if (sequence && sequence < head.sequence) {
        request->leader_time_ms = request->arrived.wall_ms;
        request_fail(request, STATUS_KEY_EXPIRED, NULL,
                     "this idempotency key has been used with a higher Idempotency-Sequence since");
    } else if (sequence == head.sequence && digest_equal(&record->change.idempotency.fingerprint,
                                                         &request->idempotency->fingerprint)) {
        request->zxid = record->zxid;
        replay(ledger, request, head.status, &in);
        backlog_charge(ledger->backlog, request, answer->size);
    } else {
        request_fail(request, STATUS_IDEMPOTENCY_MISMATCH, NULL,
                     "this idempotency key was used for a different request");
    }
    return true;
}

static struct span owner_of(const struct identity *identity)
{
    if (!identity)
        return (struct span){0};
    const char *name = identity_author(identity);
    return name ? (struct span){name, strlen(name)}
                : (struct span){(const char *)&identity->origin.address,
                                sizeof identity->origin.address};
}

static struct change new_record(const struct draft *draft)
{
    const struct request *request = draft->request;
    g_autoptr(GString) answer = g_string_new(NULL);
    answer_head_encode(answer, &(struct answer_head){owner_of(request->identity),
                                                     request->key.sequence, request->status});
    if (request->status == STATUS_OK) {
        for (size_t i = 0; i < request->op_count; i++)
            result_encode(answer, &request->results[i], request->ops[i].type);
    } else {
        wire_put_text(answer, request->detail);
        wire_put_text(answer, request->failed_path);
        wire_put_varint(answer, request->failed_index + 1);
    }
    grants_encode(answer, draft->grants);
    return (struct change){CHANGE_IDEMPOTENCY_RECORD,
                           .record = {*request->idempotency, value_new(answer->str, answer->len)}};
}

/* Such a release must work whatever is full, and a duplicate of it can do no harm. */
static bool needs_no_record(const struct request *request)
{
    return request_is(request, OP_SESSION_CLOSE) ||
           (request_is(request, OP_UNLOCK) && request->ops[0].lock.fence);
}

static void add_record(struct draft *draft, struct change *change)
{
    const struct ledger *ledger = draft->ledger;
    const struct idempotency_records *records = &ledger->state->idempotency_records;
    if (idempotency_records_have_room(records, &change->record) &&
        idempotency_records_have_room(&ledger->outstanding->idempotency_records, &change->record)) {
        draft->reply_bytes = 0; /* The record is the reply. */
        draft_add(draft, change);
        return;
    }
    bool large = value_size(change->record.results) > IDEMPOTENCY_SMALL_ANSWER_BYTES_MAX;
    change_clear(change);
    if (needs_no_record(draft->request))
        return;
    draft->request->failed_index = -1;
    request_fail(draft->request, STATUS_THROTTLED, NULL,
                 "the %zu MiB for idempotency keys with answers %s %d bytes have no more room for "
                 "this user: wait, or reuse keys with Idempotency-Sequence",
                 (large ? records->large.limit : records->small.limit) / MIB,
                 large ? "over" : "up to", IDEMPOTENCY_SMALL_ANSWER_BYTES_MAX);
}

/* The refused changes are undone, and the record gets a transaction of its own. */
static void record_refusal(struct draft *draft)
{
    struct request *request = draft->request;
    enum status refusal = request->status;
    struct change change = new_record(draft);
    draft_end(draft);
    request->status = STATUS_OK;
    draft_begin(draft, draft->ledger, request);
    add_record(draft, &change);
    draft_end(draft);
    if (request->status == STATUS_OK)
        request->status = refusal;
}

void idempotency_end_draft(struct draft *draft)
{
    enum status *status = &draft->request->status;
    if (*status == STATUS_OK) {
        struct change change = new_record(draft);
        add_record(draft, &change);
    }
    /* These two ask the client to try again, so they settle nothing. */
    if (*status == STATUS_OK || *status == STATUS_THROTTLED || *status == STATUS_UNAVAILABLE)
        draft_end(draft);
    else
        record_refusal(draft);
}
