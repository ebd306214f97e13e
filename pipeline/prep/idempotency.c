#include "pipeline/prep/idempotency.h"

static void replay(struct request *request, const struct receipt *receipt)
{
    const struct value *results = receipt->change.results;
    struct wire_reader in = wire_reader_of(results->bytes, results->size);
    for (size_t i = 0; i < request->op_count; i++)
        result_decode(&in, &request->results[i]);
    request->zxid = receipt->zxid;
    request->replayed = true;
}

bool idempotency_settles(struct ledger *ledger, struct request *request)
{
    const struct receipts *pending = &ledger->outstanding->receipts;
    const struct receipts *committed = &ledger->state->receipts;
    const struct receipt *receipt = receipts_find(pending, &request->idempotency->key);
    if (!receipt)
        receipt = receipts_find(committed, &request->idempotency->key);

    if (!receipt) {
        if (pending->by_age.length + committed->by_age.length < RECEIPTS_MAX &&
            pending->bytes + committed->bytes < RECEIPTS_BYTES_MAX)
            return false;
        request_fail(
            request, STATUS_THROTTLED, NULL,
            "too many idempotency keys are held: the limit is %d keys or %d bytes of answers",
            RECEIPTS_MAX, RECEIPTS_BYTES_MAX);
    } else if (digest_equal(&receipt->change.idempotency.fingerprint,
                            &request->idempotency->fingerprint)) {
        replay(request, receipt);
        backlog_charge(ledger->backlog, request, value_size(receipt->change.results));
    } else {
        request_fail(request, STATUS_IDEMPOTENCY_MISMATCH, NULL,
                     "this idempotency key was used for a different request");
    }
    return true;
}

enum status idempotency_record(struct draft *draft)
{
    const struct request *request = draft->request;
    g_autoptr(GString) results = g_string_new(NULL);
    for (size_t i = 0; i < request->op_count; i++)
        result_encode(results, &request->results[i]);
    struct change change = {.type = CHANGE_RECEIPT};
    change.receipt =
        (struct receipt_change){*request->idempotency, value_new(results->str, results->len)};
    draft->reply_bytes = 0; /* The receipt is the reply. */
    return draft_add(draft, &change);
}
