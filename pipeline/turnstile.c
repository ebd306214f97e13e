#include "pipeline/turnstile.h"

#include "pipeline/base/hash.h"
#include "pipeline/state/work.h"

struct waiter {
    struct deadline end; /* Counted as `shares` is. */
    struct request *request;
};

struct line {
    int64_t key;
    struct request_queue requests;
};

/* Requests with the same key must keep their order; 0 has none. A follower's connection is known
 * here only by its attachment. */
static int64_t line_key(const struct request *request)
{
    return request->client ? -(int64_t)(uintptr_t)request->client : request->session.attachment;
}

static struct line *line_of(const struct turnstile *turnstile, const struct request *request)
{
    int64_t key = line_key(request);
    return g_hash_table_size(turnstile->lines) ? g_hash_table_lookup(turnstile->lines, &key) : NULL;
}

static void open_line(struct turnstile *turnstile, struct request *first)
{
    struct line *line = g_new(struct line, 1);
    *line = (struct line){.key = line_key(first)};
    request_queue_push(&line->requests, first);
    g_hash_table_insert(turnstile->lines, &line->key, line);
}

void turnstile_init(struct turnstile *turnstile, struct backlog *backlog)
{
    *turnstile =
        (struct turnstile){.backlog = backlog,
                           .lines = g_hash_table_new_full(hash_int64, g_int64_equal, NULL, g_free)};
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        turnstile->lanes[lane] = g_sequence_new(NULL);
}

void turnstile_clear(struct turnstile *turnstile)
{
    g_hash_table_unref(turnstile->lines);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        g_sequence_free(turnstile->lanes[lane]);
}

static enum lane lane_of(const struct request *request, size_t work)
{
    if (work <= WORK_SHORT_MAX)
        return LANE_SHORT;
    return request_is_write(request) ? LANE_WRITES : LANE_READS;
}

/* What is under way may all end in one turn, after a commit or a barrier. */
static bool has_room(const struct turnstile *turnstile, enum lane lane)
{
    return turnstile->backlog->work[lane] < WORK_TURN_MAX;
}

static bool is_open(const struct turnstile *turnstile, enum lane lane)
{
    return !turnstile->resting && turnstile->turn_work < WORK_TURN_MAX && has_room(turnstile, lane);
}

static void let_in(struct turnstile *turnstile, struct request *request, size_t work)
{
    turnstile->turn_work += work;
    if (work > WORK_SHORT_MAX)
        backlog_add_work(turnstile->backlog, request, work);
}

static bool has_waiters(const struct turnstile *turnstile, enum lane lane)
{
    return !g_sequence_is_empty(turnstile->lanes[lane]);
}

static void join_lane(struct turnstile *turnstile, struct request *request, size_t work)
{
    enum lane lane = lane_of(request, work);
    struct waiter *waiter = g_new(struct waiter, 1);
    *waiter = (struct waiter){.request = request};
    deadline_set(turnstile->lanes[lane], &waiter->end, turnstile->shares[lane] + (int64_t)work);
}

static struct request *leave_lane(struct turnstile *turnstile, enum lane lane)
{
    struct deadline *first = deadlines_take_due(turnstile->lanes[lane], INT64_MAX);
    g_autofree struct waiter *waiter = CONTAINER_OF(first, struct waiter, end);
    return waiter->request;
}

/* A read that nobody will hear is failed, which costs nothing. */
static size_t work_left(const struct state *state, struct request *request)
{
    bool unheard = request->abandoned || (request->client && request->client->disconnected);
    if (!unheard || request_is_write(request))
        return work_estimate(state, request);
    request_fail(request, STATUS_UNAVAILABLE, NULL, "the client has gone");
    return 0;
}

static void advance_line(struct turnstile *turnstile, const struct state *state, struct line *line)
{
    request_queue_pop(&line->requests);
    struct request *next = line->requests.head;
    if (next)
        join_lane(turnstile, next, work_estimate(state, next));
    else
        g_hash_table_remove(turnstile->lines, &line->key);
}

static size_t write_bytes(const struct request *request)
{
    return request_is_write(request) ? backlog_weigh(request) : 0;
}

bool turnstile_is_full(const struct turnstile *turnstile)
{
    return turnstile->write_bytes >= turnstile->backlog->bytes_max;
}

static bool finds_no_room(const struct turnstile *turnstile, const struct request *request)
{
    return turnstile_is_full(turnstile) && !request->unthrottled &&
           write_bytes(request) > QUICK_REQUEST_BYTES_MAX;
}

bool turnstile_pass(struct turnstile *turnstile, const struct state *state, struct request *request)
{
    struct line *line = line_of(turnstile, request);
    if (line) {
        turnstile->write_bytes += write_bytes(request);
        request_queue_push(&line->requests, request);
        return false;
    }
    size_t work = request->internal ? 0 : work_estimate(state, request);
    enum lane lane = lane_of(request, work);
    if (lane == LANE_SHORT)
        return true;
    bool was_long_to_decode = request->op_count > WORK_SHORT_MAX;
    if (!was_long_to_decode && !has_waiters(turnstile, lane) && is_open(turnstile, lane)) {
        let_in(turnstile, request, work);
        return true;
    }
    if (finds_no_room(turnstile, request)) {
        request_fail(request, STATUS_THROTTLED, NULL,
                     "too many long writes are waiting for their turn: the limit is %zu bytes "
                     "(--max-pending-bytes)",
                     turnstile->backlog->bytes_max);
        return true;
    }
    turnstile->write_bytes += write_bytes(request);
    join_lane(turnstile, request, work);
    if (line_key(request))
        open_line(turnstile, request);
    return false;
}

struct request *turnstile_take(struct turnstile *turnstile, const struct state *state, bool any)
{
    for (int tried = 0; tried < LANE_COUNT; tried++) {
        enum lane lane = turnstile->next_lane;
        turnstile->next_lane = (lane + 1) % LANE_COUNT;
        if (!has_waiters(turnstile, lane) || !(any || is_open(turnstile, lane)))
            continue;
        int64_t waiters = g_sequence_get_length(turnstile->lanes[lane]);
        struct request *request = leave_lane(turnstile, lane);
        turnstile->write_bytes -= write_bytes(request);
        size_t work = work_left(state, request);
        turnstile->shares[lane] += 1 + (int64_t)work / waiters;
        struct line *line = line_of(turnstile, request);
        if (line)
            advance_line(turnstile, state, line);
        let_in(turnstile, request, work);
        return request;
    }
    return NULL;
}

void turnstile_end_turn(struct turnstile *turnstile)
{
    turnstile->turn_work = 0;
}

bool turnstile_is_due(const struct turnstile *turnstile)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        if (has_waiters(turnstile, lane) && has_room(turnstile, lane))
            return true;
    }
    return false;
}
