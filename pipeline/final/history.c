#include "pipeline/final/history.h"

#include "pipeline/final/events.h"

/* A request begins no further scan after this long. */
enum { SEARCH_MS = 2000 };

/* Times in the log rise, unless a clock was set back. A search by time allows for this much. */
enum { CLOCK_STEP_MS_MAX = 3600 * MS_PER_S };

struct history {
    struct histories *histories;
    struct request *request; /* Its result's zxid is the lowest examined. */
    struct page page;
    struct log_scan *scan;
};

void histories_init(struct histories *histories)
{
    histories->under_way = g_hash_table_new_full(NULL, NULL, g_free, NULL);
}

void histories_clear(struct histories *histories)
{
    g_hash_table_unref(histories->under_way);
}

static void finish(struct history *history)
{
    struct histories *histories = history->histories;
    reply_after_wait(histories->replies, history->request);
    g_hash_table_remove(histories->under_way, history);
}

static bool has_events(const struct request *request, const struct state *state,
                       const struct txn *txn)
{
    for (size_t i = 0; i < txn->count; i++) {
        if (events_include(request, state, txn, &txn->changes[i]))
            return true;
    }
    return false;
}

/* Returns whether the reply is complete. A full page looks on, to learn whether more follow. */
static bool take_scan(struct history *history, const struct log_scan *scan)
{
    const struct histories *histories = history->histories;
    struct request *request = history->request;
    struct result *result = &request->results[0];
    if (scan->failed) {
        request_fail(request, STATUS_UNAVAILABLE, NULL, "the log could not be read");
        return true;
    }
    result->oldest_zxid = scan->oldest_zxid;
    for (size_t i = 0; i < scan->txns->len; i++) {
        struct txn *txn = scan->txns->pdata[i];
        if (txn->time_ms < request->ops[0].scan.since_ms - CLOCK_STEP_MS_MAX)
            return true;
        if (page_takes_txn(&history->page, txn->bytes)) {
            events_collect(request, histories->state, txn, &history->page);
            result->scan.zxid = txn->zxid;
        } else if (has_events(request, histories->state, txn)) {
            result->more = true;
            return true;
        }
    }
    if (scan->reached <= scan->oldest_zxid)
        return true;
    result->scan.zxid = scan->reached;
    size_t searches = g_hash_table_size(histories->under_way);
    result->more = page_exceeds_share(&history->page, searches) ||
                   instant_ms(histories->clock()) >= instant_ms(request->arrived) + SEARCH_MS;
    return result->more;
}

static void start_scan(struct history *history);

static void scan_done(struct log_scan *scan)
{
    if (!scan->cancelled && take_scan(scan->context, scan))
        finish(scan->context);
    else if (!scan->cancelled)
        start_scan(scan->context);
    log_scan_free(scan);
}

static void start_scan(struct history *history)
{
    struct store *store = history->histories->store;
    const struct op *op = &history->request->ops[0];
    struct log_scan *scan = history->scan = log_scan_new(op->path, op->scan.scope);
    scan->until = history->request->results[0].scan.zxid - 1;
    scan->backward = scan->into_history = true;
    scan->user = request_user(history->request);
    scan->done = scan_done;
    scan->context = history;
    store->scan(store, scan);
}

void histories_add(struct histories *histories, struct request *request)
{
    const struct state *state = histories->state;
    const struct op *op = &request->ops[0];
    if (request->abandoned)
        request_fail(request, STATUS_UNAVAILABLE, NULL, "the client has gone");
    if (request->abandoned || events_begin(request, &state->tree) != STATUS_OK) {
        reply_after_wait(histories->replies, request);
        return;
    }
    request->zxid = state->zxid;
    request->results[0].scan.zxid =
        op->scan.zxid == ZXID_NOW ? state->zxid + 1 : MIN(op->scan.zxid, state->zxid + 1);
    struct history *history = g_new(struct history, 1);
    *history = (struct history){histories, request, {.limit = op->limit}, NULL};
    g_hash_table_add(histories->under_way, history);
    request->parked = history;
    start_scan(history);
}

static void cancel(struct history *history, const char *reason)
{
    history->scan->cancelled = true;
    request_fail(history->request, STATUS_UNAVAILABLE, NULL, "%s", reason);
    finish(history);
}

void histories_abandon(struct request *request)
{
    cancel(request->parked, "the client has gone");
}

void histories_end(struct histories *histories, const char *reason)
{
    g_autoptr(GList) all = g_hash_table_get_keys(histories->under_way);
    for (GList *link = all; link; link = link->next)
        cancel(link->data, reason);
}
