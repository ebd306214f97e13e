#include "pipeline/final/past_queue.h"

enum { WAITING_MAX = 1000, KEPT_MS = 10 * MS_PER_S };

static const char gone[] = "the client has gone";

struct past_read {
    struct past_query query;
    struct past_queue *queue; /* NULL once the queue has let go of it. */
    struct fair_item turn;
    struct request *request; /* NULL for PAST_FORGET, and once it has been given back. */
    past_answer *answer;
    void *context;
    int64_t number;   /* In the order in which questions first began, or 0. */
    int64_t spent_ms; /* At desks that it had to leave. */
};

/* One user's questions. */
struct past_line {
    unsigned user;
    struct past_read *stopped; /* It gave way, and goes before the rest. */
    struct fair_queue rest;
};

void past_queue_init(struct past_queue *queue)
{
    queue->lines = g_hash_table_new(NULL, NULL);
    shares_init(&queue->places, WAITING_MAX);
}

void past_queue_clear(struct past_queue *queue)
{
    g_hash_table_unref(queue->lines);
    shares_clear(&queue->places);
}

static int64_t now_ms(const struct past_queue *queue)
{
    return instant_ms(queue->clock());
}

/* Reads. */

static void clear_answer(struct past_query *query)
{
    g_clear_pointer(&query->last, g_free);
    g_clear_pointer(&query->state, state_free);
    g_clear_pointer(&query->info, session_info_unref);
    query->failed = false;
    query->cancelled = false;
}

static void past_read_free(struct past_read *read)
{
    clear_answer(&read->query);
    g_free(read->query.path);
    g_free(read->query.after);
    g_free(read);
}

/* The store may still be at work on the query, so the answer gets an empty one. */
static void give_back(struct past_read *read, const char *reason)
{
    struct request *request = g_steal_pointer(&read->request);
    request_fail(request, STATUS_UNAVAILABLE, NULL, "%s", reason);
    read->answer(read->context, request, &(struct past_query){0});
}

/* Lines. Each is either in the rotation or at a desk. */

static struct past_line *line_of(struct past_queue *queue, unsigned user)
{
    struct past_line *line = g_hash_table_lookup(queue->lines, GUINT_TO_POINTER(user));
    if (line)
        return line;
    line = g_new(struct past_line, 1);
    *line = (struct past_line){.user = user};
    fair_queue_init(&line->rest);
    g_hash_table_insert(queue->lines, GUINT_TO_POINTER(user), line);
    g_queue_push_tail(&queue->rotation, line);
    return line;
}

static struct past_read *take_first(struct past_queue *queue, struct past_line *line)
{
    if (line->stopped)
        return g_steal_pointer(&line->stopped);
    shares_give_back(&queue->places, line->user, 1);
    return CONTAINER_OF(fair_queue_pop(&line->rest), struct past_read, turn);
}

static void rejoin_or_end(struct past_queue *queue, struct past_line *line)
{
    if (line->stopped || line->rest.length > 0) {
        g_queue_push_tail(&queue->rotation, line);
        return;
    }
    g_hash_table_remove(queue->lines, GUINT_TO_POINTER(line->user));
    fair_queue_clear(&line->rest);
    g_free(line);
}

static void refuse_first(struct past_queue *queue, struct past_line *line, struct past_read *read,
                         const char *reason)
{
    rejoin_or_end(queue, line);
    give_back(read, reason);
    past_read_free(read);
}

/* Desks. */

static void vacate(struct past_queue *queue, struct past_desk *desk, struct past_read *stopped)
{
    const struct past_read *read = g_steal_pointer(&desk->under_way);
    if (read->query.question == PAST_FORGET)
        return;
    struct past_line *line = line_of(queue, desk->user);
    line->stopped = stopped;
    desk->forget_ms = now_ms(queue) + KEPT_MS;
    rejoin_or_end(queue, line);
}

static void query_done(struct past_query *query)
{
    struct past_read *read = CONTAINER_OF(query, struct past_read, query);
    struct past_queue *queue = read->queue;
    if (queue) {
        struct past_desk *desk = &queue->desks[query->desk];
        bool gave_way = query->cancelled && query->failed;
        vacate(queue, desk, gave_way ? read : NULL);
        if (gave_way) {
            read->spent_ms += now_ms(queue) - desk->began_ms;
            clear_answer(query);
            return;
        }
    }
    if (read->request && query->failed)
        request_fail(read->request, STATUS_UNAVAILABLE, NULL, "the log could not be read");
    if (read->request)
        read->answer(read->context, read->request, query);
    past_read_free(read);
}

static struct past_read *past_read_new(struct past_queue *queue, const struct past_query *query)
{
    struct past_read *read = g_new(struct past_read, 1);
    *read = (struct past_read){.query = *query, .queue = queue};
    read->query.done = query_done;
    return read;
}

static void begin(struct past_queue *queue, struct past_desk *desk, struct past_read *read)
{
    if (!read->number)
        read->number = ++queue->begun;
    desk->under_way = read;
    desk->began_ms = now_ms(queue);
    read->query.desk = (size_t)(desk - queue->desks);
    queue->store->read_past(queue->store, &read->query);
}

static void let_go(struct past_queue *queue, struct past_desk *desk, const char *reason)
{
    struct past_read *read = desk->under_way;
    vacate(queue, desk, NULL);
    read->queue = NULL;
    read->query.cancelled = true;
    if (read->request)
        give_back(read, reason);
}

/* The user's own, where its last page may still be kept, or else the one that has been idle
 * longest. NULL if all are busy. */
static struct past_desk *free_desk(struct past_queue *queue, unsigned user)
{
    struct past_desk *best = NULL;
    for (struct past_desk *desk = queue->desks; desk < queue->desks + PAST_DESKS; desk++) {
        if (!desk->under_way && desk->user == user)
            return desk;
        if (!desk->under_way && (!best || desk->forget_ms < best->forget_ms))
            best = desk;
    }
    return best;
}

/* Giving way. */

struct swap {
    struct past_desk *desk;
    struct past_line *heir;
    int64_t due_ms;
};

/* A question that has given way can in turn stop only one that has run twice as long. So the time
 * that is thrown away stays in proportion to the time that the shorter of them needs. */
static struct swap next_swap(struct past_queue *queue)
{
    struct swap swap = {.desk = queue->desks, .due_ms = INT64_MAX};
    for (struct past_desk *desk = queue->desks; desk < queue->desks + PAST_DESKS; desk++) {
        if (!desk->under_way || !desk->under_way->request || desk->under_way->query.cancelled)
            return swap; /* A desk is free, or is about to be. */
        if (desk->under_way->number > swap.desk->under_way->number)
            swap.desk = desk;
    }
    for (const GList *link = queue->rotation.head; link; link = link->next) {
        struct past_line *line = link->data;
        int64_t due_ms =
            swap.desk->began_ms + PAST_SLICE_MS + (line->stopped ? 2 * line->stopped->spent_ms : 0);
        if (due_ms < swap.due_ms)
            swap = (struct swap){swap.desk, line, due_ms};
        if (!line->stopped)
            break;
    }
    return swap;
}

/* The interface. */

/* In nodes. A question without a limit may go through a whole subtree. */
static size_t work_of(const struct past_query *query)
{
    if (query->question == PAST_SESSION || query->part == PAST_NODE)
        return 1;
    return query->limit > 0 ? (size_t)query->limit : PAGE_ITEMS_MAX;
}

void past_queue_ask(struct past_queue *queue, struct request *request,
                    const struct past_query *query, past_answer *answer, void *context)
{
    struct past_read *read = past_read_new(queue, query);
    unsigned user = request_user(request);
    if (shares_are_spent(&queue->places, user)) {
        request_fail(request, STATUS_THROTTLED, NULL,
                     "too many reads of the past are waiting; the limit is %d", WAITING_MAX);
        answer(context, request, &read->query);
        past_read_free(read);
        return;
    }
    read->request = request;
    read->answer = answer;
    read->context = context;
    shares_take(&queue->places, user, 1);
    fair_queue_push(&line_of(queue, user)->rest, &read->turn, user, work_of(query));
}

static struct past_desk *desk_for_next(struct past_queue *queue)
{
    const struct past_line *line = g_queue_peek_head(&queue->rotation);
    return line ? free_desk(queue, line->user) : NULL;
}

static void fill_desks(struct past_queue *queue)
{
    for (struct past_desk *desk; (desk = desk_for_next(queue));) {
        struct past_line *line = g_queue_pop_head(&queue->rotation);
        struct past_read *read = take_first(queue, line);
        if (read->request->abandoned) {
            refuse_first(queue, line, read, gone);
        } else {
            desk->user = line->user;
            begin(queue, desk, read);
        }
    }
}

void past_queue_run(struct past_queue *queue)
{
    struct past_desk *const end = queue->desks + PAST_DESKS;
    for (struct past_desk *desk = queue->desks; desk < end; desk++) {
        if (desk->under_way && desk->under_way->request && desk->under_way->request->abandoned)
            let_go(queue, desk, gone);
    }
    fill_desks(queue);
    struct swap swap = next_swap(queue);
    if (swap.heir && now_ms(queue) >= swap.due_ms) {
        swap.desk->under_way->query.cancelled = true;
        g_queue_remove(&queue->rotation, swap.heir);
        g_queue_push_head(&queue->rotation, swap.heir);
    }
    for (struct past_desk *desk = queue->desks; desk < end; desk++) {
        if (!desk->under_way && desk->forget_ms && now_ms(queue) >= desk->forget_ms) {
            desk->forget_ms = 0;
            begin(queue, desk, past_read_new(queue, &(struct past_query){.question = PAST_FORGET}));
        }
    }
}

int64_t past_queue_due_ms(struct past_queue *queue)
{
    return desk_for_next(queue) ? 0 : next_swap(queue).due_ms;
}

void past_queue_end(struct past_queue *queue, const char *reason)
{
    for (struct past_desk *desk = queue->desks; desk < queue->desks + PAST_DESKS; desk++) {
        if (desk->under_way)
            let_go(queue, desk, reason);
    }
    for (struct past_line *line; (line = g_queue_pop_head(&queue->rotation));)
        refuse_first(queue, line, take_first(queue, line), reason);
}
