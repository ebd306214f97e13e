#include "pipeline/forward/forward.h"

static void shut_down_if_idle(struct forward *forward)
{
    if (forward->shutting_down && forward->under_way == 0) {
        forward->shutting_down = false;
        forward->stage.next->shutdown(forward->stage.next);
    }
}

static void pass_on(struct forward *forward, struct request *request)
{
    forward->under_way--;
    forward->stage.next->process(forward->stage.next, request);
}

/* The request waits for nothing more but its client's earlier ones. */
static void clear(struct forward *forward, struct request *request)
{
    request->cleared = true;
    struct client *client = client_ref(request->client);
    if (!client)
        pass_on(forward, request);
    while (client && client->line.head && client->line.head->cleared)
        pass_on(forward, request_queue_pop(&client->line));
    client_unref(client);
    shut_down_if_idle(forward);
}

static bool is_local_read(const struct request *request)
{
    if (request->consistency == CONSISTENCY_STALE)
        return true;
    return request->consistency == CONSISTENCY_SEQUENTIAL && !request_is_write(request) &&
           request->client && instant_ms(request->arrived) < request->client->local_reads_until_ms;
}

static void process(struct stage *stage, struct request *request)
{
    struct forward *forward = CONTAINER_OF(stage, struct forward, stage);
    forward->under_way++;
    if (request->client)
        request_queue_push(&request->client->line, request);

    if (request->status != STATUS_OK || is_local_read(request))
        clear(forward, request);
    else if (request_is_write(request) && backlog_admit(forward->backlog, request) == STATUS_OK)
        forward->link->send(forward->link, request, false);
    else if (request->session.id) /* Even if it was throttled, it renews its session. */
        forward->link->send(forward->link, request, true);
    else
        g_ptr_array_add(forward->askers, request);
}

static void await_barrier(struct forward *forward, struct request *request)
{
    if (request->barrier_zxid <= forward->state->zxid)
        clear(forward, request);
    else
        g_queue_push_tail(&forward->answered, request);
}

static void share_answer(struct forward *forward, struct request *question)
{
    g_autoptr(GPtrArray) askers = question->context;
    for (size_t i = 0; i < askers->len; i++) {
        struct request *request = askers->pdata[i];
        request->barrier_zxid = question->barrier_zxid;
        if (question->status != STATUS_OK)
            request_fail(request, question->status, NULL, "%s", question->detail);
        await_barrier(forward, request);
    }
    request_free(question);
}

void forward_answered(struct forward *forward, struct request *request)
{
    if (request->internal && request_is(request, OP_PING)) {
        share_answer(forward, request);
        return;
    }
    struct client *client = request->client;
    if (request->status == STATUS_OK && client && client->attachment)
        client->local_reads_until_ms = instant_ms(request->arrived) + SESSION_LOCAL_READS_MS;
    await_barrier(forward, request);
}

void forward_release(struct forward *forward)
{
    const struct request *oldest;
    while ((oldest = g_queue_peek_head(&forward->answered)) &&
           oldest->barrier_zxid <= forward->state->zxid)
        clear(forward, g_queue_pop_head(&forward->answered));
}

void forward_fail_answered(struct forward *forward, int64_t arrived_before_ms)
{
    struct request *oldest;
    while ((oldest = g_queue_peek_head(&forward->answered)) &&
           instant_ms(oldest->arrived) < arrived_before_ms) {
        request_fail(oldest, request_is_write(oldest) ? STATUS_OUTCOME_UNKNOWN : STATUS_UNAVAILABLE,
                     NULL, "this gateway could not catch up with the leader");
        clear(forward, g_queue_pop_head(&forward->answered));
    }
}

/* NULL if no read is waiting. */
static struct request *take_question(struct forward *forward)
{
    if (forward->askers->len == 0)
        return NULL;
    struct request *question = request_new_internal(OP_PING, NULL);
    question->context = forward->askers;
    forward->askers = g_ptr_array_new();
    return question;
}

void forward_unlink(struct forward *forward, const char *reason)
{
    forward->link = NULL;
    struct request *question = take_question(forward);
    if (question) {
        request_fail(question, STATUS_UNAVAILABLE, NULL, "%s", reason);
        share_answer(forward, question);
    }
}

static void flush(struct stage *stage)
{
    struct forward *forward = CONTAINER_OF(stage, struct forward, stage);
    struct request *question = take_question(forward);
    if (question)
        forward->link->send(forward->link, question, true);
    forward_fail_answered(forward, instant_ms(forward->clock()) - WRITE_WAIT_MS_MAX);
    stage->next->flush(stage->next);
}

static void shutdown(struct stage *stage)
{
    struct forward *forward = CONTAINER_OF(stage, struct forward, stage);
    forward->shutting_down = true;
    shut_down_if_idle(forward);
}

void forward_init(struct forward *forward, struct stage *next)
{
    forward->stage = (struct stage){process, flush, shutdown, next};
    forward->askers = g_ptr_array_new();
}

void forward_clear(struct forward *forward)
{
    g_ptr_array_unref(forward->askers);
}
