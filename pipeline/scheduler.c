#include "pipeline/scheduler.h"

#include "pipeline/base/hash.h"
#include "pipeline/model/stage.h"
#include "pipeline/state/work.h"

/* What a port's step costs beside its bytes. It takes at least a few system calls. */
enum { STEP_WORK = 50 };

/* A write of about a kilobyte never waits for a fold. */
enum { TINY_WORK_MAX = 5 };

/* Requests that must keep their order. The first one decides the lane that the line waits in. */
struct line {
    struct task task;
    struct scheduler *scheduler;
    int64_t key;
    struct request_queue requests;
    struct deadline pace;
};

void scheduler_init(struct scheduler *scheduler)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        fair_queue_init(&scheduler->lanes[lane]);
    scheduler->lines = g_hash_table_new(hash_int64, g_int64_equal);
    scheduler->paced = g_sequence_new(NULL);
    shares_init(&scheduler->write_bytes, scheduler->backlog->bytes.limit);
    scheduler_begin_turn(scheduler);
}

void scheduler_clear(struct scheduler *scheduler)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        fair_queue_clear(&scheduler->lanes[lane]);
    g_hash_table_unref(scheduler->lines);
    g_sequence_free(scheduler->paced);
    shares_clear(&scheduler->write_bytes);
}

static int64_t now_us(const struct scheduler *scheduler)
{
    return scheduler->clock().steady_us;
}

/* The long requests under way may all end in one turn, after a commit or a barrier. */
static bool has_room(const struct scheduler *scheduler, enum lane lane)
{
    const struct backlog *backlog = scheduler->backlog;
    if (lane == LANE_READS)
        return backlog->read_work < WORK_TURN_MAX;
    if (lane == LANE_WRITES)
        return backlog->write_work < WORK_TURN_MAX && !backlog_awaits_fold(backlog);
    return lane != LANE_STALLED || !backlog_is_full(backlog);
}

static bool is_open(const struct scheduler *scheduler, enum lane lane)
{
    return scheduler->turn_work < WORK_TURN_MAX && has_room(scheduler, lane) &&
           now_us(scheduler) < scheduler->slice_ends_us;
}

static void join_lane(struct scheduler *scheduler, enum lane lane, struct task *task, unsigned user,
                      size_t work)
{
    task->lane = &scheduler->lanes[lane];
    fair_queue_push(task->lane, &task->place, user, work);
}

bool scheduler_gets_turn(struct scheduler *scheduler, struct task *task, unsigned user,
                         size_t bytes)
{
    if (task_is_waiting(task))
        return false;
    if (scheduler->first_step == task) {
        scheduler->first_step = NULL;
        return true;
    }
    if ((scheduler->running == task || scheduler->lanes[LANE_PORTS].length == 0) &&
        is_open(scheduler, LANE_PORTS))
        return true;
    join_lane(scheduler, LANE_PORTS, task, user, STEP_WORK + bytes / BYTES_A_UNIT);
    return false;
}

void scheduler_count_bytes(struct scheduler *scheduler, size_t bytes)
{
    scheduler->turn_work += bytes / BYTES_A_UNIT;
}

/* Those who are stalled go first, or a busy connection would take all the room that a commit frees.
 */
bool scheduler_gets_room(struct scheduler *scheduler, struct task *task, unsigned user)
{
    if (task_is_waiting(task))
        return false;
    const struct fair_queue *stalled = &scheduler->lanes[LANE_STALLED];
    if (backlog_has_room(scheduler->backlog, user) &&
        (scheduler->running == task || fair_queue_length_of(stalled, user) == 0))
        return true;
    join_lane(scheduler, LANE_STALLED, task, user, STEP_WORK);
    return false;
}

static int64_t client_key(const struct client *client)
{
    return -(int64_t)(uintptr_t)client;
}

/* 0 asks for no order. A follower's connection is known here only by its attachment. */
static int64_t line_key(const struct request *request)
{
    return request->client ? client_key(request->client) : request->session.attachment;
}

static struct line *find_line(const struct scheduler *scheduler, int64_t key)
{
    return g_hash_table_size(scheduler->lines) ? g_hash_table_lookup(scheduler->lines, &key) : NULL;
}

static size_t work_of(const struct scheduler *scheduler, const struct request *request)
{
    bool is_free = request->internal || request->status != STATUS_OK;
    return is_free ? 0 : work_estimate(scheduler->state, request);
}

static enum lane lane_of(const struct scheduler *scheduler, const struct request *request,
                         size_t work)
{
    if (work <= TINY_WORK_MAX)
        return LANE_SHORT;
    if (!request_is_write(request))
        return work > WORK_SHORT_MAX ? LANE_READS : LANE_SHORT;
    return work > WORK_SHORT_MAX || backlog_slows_user(scheduler->backlog, request_user(request))
               ? LANE_WRITES
               : LANE_SHORT;
}

static size_t write_bytes(const struct request *request)
{
    return request_is_write(request) ? backlog_weigh(request) : 0;
}

static void let_in(struct scheduler *scheduler, struct request *request, size_t work)
{
    scheduler->turn_work += work;
    request->was_long = work > WORK_SHORT_MAX;
    if (request->was_long)
        backlog_add_work(scheduler->backlog, request, work);
}

static void queue_line(struct line *line)
{
    const struct request *first = line->requests.head;
    size_t work = work_of(line->scheduler, first);
    deadline_clear(&line->pace);
    join_lane(line->scheduler, lane_of(line->scheduler, first, work), &line->task,
              request_user(first), work);
}

static void place_line(struct line *line)
{
    const struct request *first = line->requests.head;
    if (first->not_before_ms && !(first->client && first->client->disconnected))
        deadline_set(line->scheduler->paced, &line->pace, first->not_before_ms);
    else
        queue_line(line);
}

static void advance_line(struct task *task)
{
    struct line *line = CONTAINER_OF(task, struct line, task);
    struct scheduler *scheduler = line->scheduler;
    struct request *request = request_queue_pop(&line->requests);
    if (line->requests.head) {
        place_line(line);
    } else {
        g_hash_table_remove(scheduler->lines, &line->key);
        g_free(line);
    }
    shares_give_back(&scheduler->write_bytes, request_user(request), write_bytes(request));
    struct client *client = request->client;
    if (client && request->not_before_ms)
        client->paced = false;
    /* A read that nobody will hear is failed, which costs nothing. */
    if (!request_is_write(request) && (request->abandoned || (client && client->disconnected)))
        request_fail(request, STATUS_UNAVAILABLE, NULL, "the client has gone");
    let_in(scheduler, request, work_of(scheduler, request));
    scheduler->begin(scheduler, request);
}

static void join_line(struct scheduler *scheduler, struct line *line, struct request *request)
{
    shares_take(&scheduler->write_bytes, request_user(request), write_bytes(request));
    if (request->client && request->not_before_ms)
        request->client->paced = true;
    if (line) {
        request_queue_push(&line->requests, request);
        return;
    }
    line = g_new(struct line, 1);
    *line =
        (struct line){.task.run = advance_line, .scheduler = scheduler, .key = line_key(request)};
    if (line->key)
        g_hash_table_insert(scheduler->lines, &line->key, line);
    request_queue_push(&line->requests, request);
    place_line(line);
}

/* Whether a request whose client has nothing waiting may begin now, or has been refused. */
static bool passes_at_once(struct scheduler *scheduler, struct request *request)
{
    size_t work = work_of(scheduler, request);
    enum lane lane = lane_of(scheduler, request, work);
    if (lane == LANE_SHORT)
        return true;
    bool was_long_to_decode = request->op_count > WORK_SHORT_MAX;
    if (!was_long_to_decode && scheduler->lanes[lane].length == 0 && is_open(scheduler, lane)) {
        let_in(scheduler, request, work);
        return true;
    }
    if (request->unthrottled || write_bytes(request) <= QUICK_REQUEST_BYTES_MAX ||
        !shares_are_spent(&scheduler->write_bytes, request_user(request)))
        return false;
    request_fail(request, STATUS_THROTTLED, NULL,
                 "too many long writes are waiting for their turn: the limit is %zu bytes "
                 "(--max-pending-bytes)",
                 scheduler->write_bytes.limit);
    return true;
}

bool scheduler_pass(struct scheduler *scheduler, struct request *request)
{
    struct line *line = find_line(scheduler, line_key(request));
    if (!line && !request->not_before_ms && passes_at_once(scheduler, request))
        return true;
    join_line(scheduler, line, request);
    return false;
}

void scheduler_forget(struct scheduler *scheduler, const struct client *client)
{
    struct line *line = find_line(scheduler, client_key(client));
    if (line && line->pace.place)
        queue_line(line);
}

static void end_pacing(struct scheduler *scheduler, int64_t now_ms)
{
    for (struct deadline *due; (due = deadlines_take_due(scheduler->paced, now_ms));)
        queue_line(CONTAINER_OF(due, struct line, pace));
}

static void run_next(struct scheduler *scheduler, enum lane lane)
{
    struct task *task = CONTAINER_OF(fair_queue_pop(&scheduler->lanes[lane]), struct task, place);
    scheduler->running = scheduler->first_step = task;
    task->run(task);
    scheduler->running = scheduler->first_step = NULL;
}

void scheduler_begin_turn(struct scheduler *scheduler)
{
    int64_t now = scheduler->turn_began_us = now_us(scheduler);
    scheduler->slice_ends_us = now < scheduler->rest_ends_us ? 0 : now + SLICE_US;
}

static bool turn_is_long(const struct scheduler *scheduler)
{
    return now_us(scheduler) - scheduler->turn_began_us >= LONG_TURN_US;
}

static bool is_due(const struct scheduler *scheduler, enum lane lane)
{
    return scheduler->lanes[lane].length > 0 && has_room(scheduler, lane);
}

/* The lane after the last one served is the first of the next turn, so that none is shut out. */
static void serve_lanes(struct scheduler *scheduler)
{
    enum lane first = scheduler->first_lane;
    for (enum lane i = 0; i < LANE_COUNT && scheduler->turn_work < WORK_TURN_MAX; i++) {
        enum lane lane = (first + i) % LANE_COUNT;
        if (!is_due(scheduler, lane))
            continue;
        scheduler->first_lane = (lane + 1) % LANE_COUNT;
        scheduler->slice_ends_us = now_us(scheduler) + SLICE_US;
        do
            run_next(scheduler, lane);
        while (scheduler->lanes[lane].length > 0 && is_open(scheduler, lane));
        if (turn_is_long(scheduler))
            break;
    }
}

void scheduler_run(struct scheduler *scheduler)
{
    end_pacing(scheduler, instant_ms(scheduler->clock()));
    if (now_us(scheduler) >= scheduler->rest_ends_us) {
        scheduler->turn_missed = !scheduler->turn_missed && turn_is_long(scheduler);
        if (!scheduler->turn_missed)
            serve_lanes(scheduler);
    }
    if (turn_is_long(scheduler))
        scheduler->rest_ends_us = now_us(scheduler) + REST_US;
    scheduler->turn_work = 0;
}

void scheduler_begin_all(struct scheduler *scheduler)
{
    for (enum lane lane = LANE_SHORT; lane <= LANE_WRITES;) {
        end_pacing(scheduler, INT64_MAX);
        if (scheduler->lanes[lane].length > 0) {
            run_next(scheduler, lane);
            lane = LANE_SHORT;
        } else {
            lane++;
        }
    }
}

void scheduler_run_tasks(struct scheduler *scheduler)
{
    while (scheduler->lanes[LANE_PORTS].length > 0)
        run_next(scheduler, LANE_PORTS);
}

int64_t scheduler_due_ms(const struct scheduler *scheduler)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        if (is_due(scheduler, lane))
            return 0;
    }
    return deadlines_next_ms(scheduler->paced);
}
