#include "pipeline/final/cursors.h"

#include "pipeline/final/events.h"
#include "pipeline/state/work.h"

enum {
    /* Work, as state/work.h counts it, between two runs; and by one cursor at a time. */
    RUN_WORK = 20000,
    STEP_WORK = 2000,
    REPLY_WORK = 20, /* Sending one takes several system calls. */
    /* A cursor that is behind goes on for this long with events in hand, or past its wait without.
     */
    FILL_MS = 1000,
    CATCH_UP_MS = 5000,
};

/* The cursors that wait on one path. One with a very deep path waits on an ancestor's subtree, and
 * so may be woken for nothing. */
struct waiting {
    char *path;
    GQueue by_scope[SCOPE_COUNT];
};

struct cursor {
    struct cursors *cursors;
    struct request *request;
    int64_t examined; /* While it waits, nothing since has been in its scope either. */
    struct page page;
    GList in_all;

    /* It is in one of three places, or being moved. */
    GList link;
    struct fair_item ready;
    struct waiting *waiting;
    enum scope waking_scope;
    struct deadline wait_end;
    struct log_scan *scan;
};

static void waiting_free(void *waiting)
{
    g_free(((struct waiting *)waiting)->path);
    g_free(waiting);
}

void cursors_init(struct cursors *cursors)
{
    path_index_init(&cursors->by_path, waiting_free);
    fair_queue_init(&cursors->ready);
    cursors->deadlines = g_sequence_new(NULL);
}

void cursors_clear(struct cursors *cursors)
{
    path_index_clear(&cursors->by_path);
    g_sequence_free(cursors->deadlines);
    fair_queue_clear(&cursors->ready);
}

static int64_t wait_end_ms(const struct cursor *cursor)
{
    /* Rounded up: a wait never ends early. */
    int32_t wait_ms = cursor->request->ops[0].scan.wait_ms;
    return instant_ms(cursor->request->arrived) + wait_ms + (wait_ms > 0);
}

static void start_waiting(struct cursor *cursor)
{
    struct cursors *cursors = cursor->cursors;
    const struct op *op = &cursor->request->ops[0];
    g_autofree char *path = g_strndup(op->path, path_length_to_depth(op->path, WATCH_DEPTH_MAX));
    cursor->waking_scope = op->path[strlen(path)] ? SCOPE_SUBTREE : op->scan.scope;
    cursor->waiting = path_index_find(&cursors->by_path, path);
    if (!cursor->waiting) {
        cursor->waiting = g_new0(struct waiting, 1);
        cursor->waiting->path = g_steal_pointer(&path);
        path_index_add(&cursors->by_path, cursor->waiting->path, cursor->waiting);
    }
    g_queue_push_tail_link(&cursor->waiting->by_scope[cursor->waking_scope], &cursor->link);
    deadline_set(cursors->deadlines, &cursor->wait_end, wait_end_ms(cursor));
}

static void stop_waiting(struct cursor *cursor, int64_t examined)
{
    struct waiting *waiting = g_steal_pointer(&cursor->waiting);
    GQueue *queues = waiting->by_scope;
    cursor->examined = examined;
    deadline_clear(&cursor->wait_end);
    g_queue_unlink(&queues[cursor->waking_scope], &cursor->link);
    if (!queues[SCOPE_NODE].head && !queues[SCOPE_CHILDREN].head && !queues[SCOPE_SUBTREE].head)
        path_index_remove(&cursor->cursors->by_path, waiting->path);
}

static void make_ready(struct cursor *cursor)
{
    fair_queue_push(&cursor->cursors->ready, &cursor->ready, request_user(cursor->request), 1);
}

static struct log_scan *take_scan_from(struct cursor *cursor)
{
    cursor->cursors->scans--;
    return g_steal_pointer(&cursor->scan);
}

/* Replies, from whichever place the cursor is in, and frees it. */
static void finish(struct cursor *cursor)
{
    struct cursors *cursors = cursor->cursors;
    struct request *request = cursor->request;
    if (cursor->waiting)
        stop_waiting(cursor, cursors->state->zxid);
    fair_queue_remove(&cursors->ready, &cursor->ready);
    if (cursor->scan)
        take_scan_from(cursor)->cancelled = true;
    g_queue_unlink(&cursors->all, &cursor->in_all);
    request->results[0].scan.zxid = cursor->examined;
    cursors->work += REPLY_WORK + cursor->page.bytes / BYTES_A_UNIT;
    g_free(cursor);
    reply_after_wait(cursors->replies, request);
}

static void finish_compacted(struct cursor *cursor, int64_t oldest_zxid)
{
    /* Events in hand have no gap before them. The next request meets this one. */
    if (cursor->page.items == 0) {
        cursor->request->results[0].oldest_zxid = oldest_zxid;
        request_fail(cursor->request, STATUS_COMPACTED, NULL,
                     "the log no longer holds what follows zxid %" G_GINT64_FORMAT
                     ": it begins at %" G_GINT64_FORMAT,
                     cursor->examined, oldest_zxid);
    }
    finish(cursor);
}

static bool examine(struct cursor *cursor, struct txn *txn)
{
    struct cursors *cursors = cursor->cursors;
    if (!events_follow(cursor->request, cursors->state, txn, &cursor->page, &cursors->work))
        return false;
    cursor->examined = txn->zxid;
    return true;
}

static void finish_unsure(struct cursor *cursor, int64_t zxid)
{
    if (cursor->page.items == 0) {
        cursor->request->results[0].oldest_zxid = zxid + 1;
        request_fail(cursor->request, STATUS_COMPACTED, NULL,
                     "the log no longer shows whether the change of ACLs at zxid %" G_GINT64_FORMAT
                     " hid a node from the caller",
                     zxid);
    }
    finish(cursor);
}

static void take_txns(struct cursor *cursor, const struct log_scan *scan)
{
    size_t taken = 0;
    for (; taken < scan->txns->len; taken++) {
        struct txn *txn = scan->txns->pdata[taken];
        if (!page_takes_txn(&cursor->page, txn->bytes))
            break;
        if (!examine(cursor, txn)) {
            finish_unsure(cursor, txn->zxid);
            return;
        }
    }
    if (taken == scan->txns->len)
        cursor->examined = scan->reached;
    make_ready(cursor);
}

static void take_scan(struct cursor *cursor, const struct log_scan *scan)
{
    if (scan->failed) {
        if (cursor->page.items == 0)
            request_fail(cursor->request, STATUS_UNAVAILABLE, NULL, "the log could not be read");
        finish(cursor);
    } else if (scan->after + 1 < scan->oldest_zxid) {
        finish_compacted(cursor, scan->oldest_zxid);
    } else {
        take_txns(cursor, scan);
    }
}

static void scan_done(struct log_scan *scan)
{
    if (!scan->cancelled) {
        struct cursor *cursor = scan->context;
        take_scan(cursor, take_scan_from(cursor));
    }
    log_scan_free(scan);
}

static void start_scan(struct cursor *cursor)
{
    struct cursors *cursors = cursor->cursors;
    const struct committed_log *ring = &cursors->state->recent;
    const struct op *op = &cursor->request->ops[0];
    struct log_scan *scan = cursor->scan = log_scan_new(op->path, op->scan.scope);
    scan->after = cursor->examined;
    scan->until = ring->count ? ring->first_zxid - 1 : cursors->state->zxid;
    scan->user = request_user(cursor->request);
    scan->done = scan_done;
    scan->context = cursor;
    cursors->scans++;
    cursors->store->scan(cursors->store, scan);
}

static bool is_time_to_reply(const struct cursor *cursor, bool behind)
{
    int64_t now_ms = instant_ms(cursor->cursors->clock());
    if (cursor->page.items > 0)
        return !behind || page_is_full(&cursor->page) ||
               page_exceeds_share(&cursor->page, 1 + cursor->cursors->scans) ||
               now_ms >= instant_ms(cursor->request->arrived) + FILL_MS;
    return now_ms >= wait_end_ms(cursor) + (behind ? CATCH_UP_MS : 0);
}

/* Moves a cursor that is in no place through the ring, and gives it one. */
static void step(struct cursor *cursor)
{
    struct cursors *cursors = cursor->cursors;
    const struct state *state = cursors->state;
    size_t work_max = ++cursors->work + STEP_WORK;
    struct txn *txn;
    while ((txn = committed_log_find(&state->recent, cursor->examined + 1)) &&
           cursors->work < work_max && page_takes_txn(&cursor->page, txn->bytes))
        examine(cursor, txn);
    bool behind = cursor->examined < state->zxid;
    if (events_check_access(cursor->request, &state->tree) != STATUS_OK ||
        is_time_to_reply(cursor, behind))
        finish(cursor);
    else if (!behind)
        start_waiting(cursor);
    else if (txn)
        make_ready(cursor);
    else if (cursor->examined + 1 < cursors->stored->oldest_zxid)
        finish_compacted(cursor, cursors->stored->oldest_zxid);
    else
        start_scan(cursor);
}

static enum status check_start(const struct cursors *cursors, struct request *request)
{
    int64_t after = request->ops[0].scan.zxid;
    if (request->abandoned)
        return request_fail(request, STATUS_UNAVAILABLE, NULL, "the client has gone");
    if (after <= cursors->state->zxid)
        return events_begin(request, &cursors->state->tree);
    bool may_lag =
        request->consistency == CONSISTENCY_STALE && cursors->service->role != ROLE_LEADER;
    return request_fail(request, may_lag ? STATUS_UNAVAILABLE : STATUS_ZXID_AHEAD, NULL,
                        "zxid %" G_GINT64_FORMAT " is ahead of this gateway's %" G_GINT64_FORMAT,
                        after, cursors->state->zxid);
}

void cursors_add(struct cursors *cursors, struct request *request)
{
    const struct op *op = &request->ops[0];
    if (check_start(cursors, request) != STATUS_OK) {
        reply_after_wait(cursors->replies, request);
        return;
    }
    struct cursor *cursor = g_new(struct cursor, 1);
    *cursor = (struct cursor){
        .cursors = cursors,
        .request = request,
        .examined = op->scan.zxid == ZXID_NOW ? cursors->state->zxid : op->scan.zxid,
        .page.limit = op->limit,
        .in_all.data = cursor,
        .link.data = cursor,
    };
    request->parked = cursor;
    g_queue_push_tail_link(&cursors->all, &cursor->in_all);
    if (cursor->examined == cursors->state->zxid || cursors->work < RUN_WORK)
        step(cursor);
    else
        make_ready(cursor);
}

void cursors_abandon(struct request *request)
{
    request_fail(request, STATUS_UNAVAILABLE, NULL, "the client has gone");
    finish(request->parked);
}

struct waking {
    int64_t zxid;
    size_t length, parent_length; /* Of the path that changes. */
};

static void wake_those_in_scope(void *item, void *context)
{
    const struct waiting *waiting = item;
    const struct waking *waking = context;
    size_t length = strlen(waiting->path);
    enum scope narrowest = length == waking->length          ? SCOPE_NODE
                           : length == waking->parent_length ? SCOPE_CHILDREN
                                                             : SCOPE_SUBTREE;
    /* The last one to leave frees `waiting`. */
    GList *heads[SCOPE_COUNT];
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        heads[scope] = waiting->by_scope[scope].head;
    for (enum scope scope = narrowest; scope < SCOPE_COUNT; scope++) {
        for (GList *link = heads[scope], *next; link; link = next) {
            next = link->next;
            stop_waiting(link->data, waking->zxid - 1);
            make_ready(link->data);
        }
    }
}

void cursors_wake(struct cursors *cursors, int64_t zxid, const char *path)
{
    struct waking waking = {zxid, strlen(path), path_parent_length(path)};
    path_index_climb(&cursors->by_path, path, wake_those_in_scope, &waking);
}

void cursors_run(struct cursors *cursors)
{
    for (cursors->work = 0; cursors->ready.length && cursors->work < RUN_WORK;)
        step(CONTAINER_OF(fair_queue_pop(&cursors->ready), struct cursor, ready));
    cursors->work = 0;
    int64_t now_ms = instant_ms(cursors->clock());
    struct deadline *due;
    while (cursors->work < RUN_WORK && (due = deadlines_take_due(cursors->deadlines, now_ms)))
        finish(CONTAINER_OF(due, struct cursor, wait_end));
}

int64_t cursors_next_due_ms(const struct cursors *cursors)
{
    return cursors->ready.length ? 0 : deadlines_next_ms(cursors->deadlines);
}

void cursors_end(struct cursors *cursors, bool also_stale, const char *reason)
{
    for (GList *link = cursors->all.head, *next; link; link = next) {
        struct cursor *cursor = link->data;
        next = link->next;
        if (also_stale || cursor->request->consistency != CONSISTENCY_STALE) {
            request_fail(cursor->request, STATUS_UNAVAILABLE, NULL, "%s", reason);
            finish(cursor);
        }
    }
}

int64_t cursors_path_count(const struct cursors *cursors)
{
    return g_hash_table_size(cursors->by_path.table);
}
