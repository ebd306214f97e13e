#include "pipeline/forward/forward.h"

#include "pipeline/base/hash.h"
#include "pipeline/model/request.h"

enum { RENEWAL_MS = SESSION_TIMEOUT_MS_MIN / 4 };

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
    retry_settle(request);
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
    return request->consistency == CONSISTENCY_SEQUENTIAL && !request_needs_leader(request) &&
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
    else if (request_is_write(request) ? backlog_admit(forward->backlog, request) == STATUS_OK
                                       : request_needs_leader(request))
        forward->link->send(forward->link, request, false);
    else if (request->session.id) /* Even if it was refused, it renews its session. */
        forward->link->send(forward->link, request, true);
    else
        g_ptr_array_add(forward->askers, request);
}

static void await_barrier(struct forward *forward, struct request *request)
{
    if (request->barrier_zxid <= forward->state->zxid) {
        clear(forward, request);
        return;
    }
    request->answered_ms = instant_ms(forward->clock());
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

void forward_renew(struct forward *forward, const struct request *request)
{
    if (!forward->link || !request_renews_session(request))
        return;
    struct request *renewal = request_new_renewal(request, NULL);
    renewal->errand = ERRAND_RENEWAL;
    forward->link->send(forward->link, renewal, true);
}

/* A client whose answer waits for the log may send nothing more until it has it. */
static void renew_answered(struct forward *forward, int64_t now_ms)
{
    const struct request *oldest = g_queue_peek_head(&forward->answered);
    if (!oldest || now_ms < MAX(instant_ms(oldest->arrived), forward->renewed_ms) + RENEWAL_MS)
        return;
    forward->renewed_ms = now_ms;
    g_autoptr(GHashTable) renewed = g_hash_table_new(hash_int64, g_int64_equal);
    for (GList *link = forward->answered.head; link; link = link->next) {
        struct request *request = link->data;
        if (request_renews_session(request) && g_hash_table_add(renewed, &request->session.id))
            forward_renew(forward, request);
    }
}

/* A client is attached only once its attach has been applied, so both gateways go by one timeout.
 */
static void allow_local_reads(const struct forward *forward, const struct request *renewal)
{
    struct client *client = renewal->client;
    if (renewal->status != STATUS_OK || !client || !client->attachment)
        return;
    const struct session *session = sessions_find(&forward->state->sessions, renewal->session.id);
    if (session)
        client->local_reads_until_ms =
            instant_ms(renewal->arrived) + session_local_reads_ms(session);
}

void forward_answered(struct forward *forward, struct request *request)
{
    if (request->errand == ERRAND_RENEWAL) {
        request_free(request);
        return;
    }
    if (request->errand == ERRAND_BARRIER) {
        share_answer(forward, request);
        return;
    }
    allow_local_reads(forward, request);
    await_barrier(forward, request);
}

void forward_release(struct forward *forward)
{
    const struct request *oldest;
    while ((oldest = g_queue_peek_head(&forward->answered)) &&
           oldest->barrier_zxid <= forward->state->zxid)
        clear(forward, g_queue_pop_head(&forward->answered));
}

void forward_fail_answered(struct forward *forward, int64_t before_ms)
{
    struct request *oldest;
    while ((oldest = g_queue_peek_head(&forward->answered)) && oldest->answered_ms < before_ms) {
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
    question->errand = ERRAND_BARRIER;
    question->context = forward->askers;
    forward->askers = g_ptr_array_new();
    return question;
}

void forward_take_back(struct forward *forward, struct request *request, bool attempted)
{
    if (request->errand == ERRAND_RENEWAL) {
        request_free(request);
    } else if (request->errand == ERRAND_BARRIER) {
        g_autoptr(GPtrArray) askers = request->context;
        for (size_t i = 0; i < askers->len; i++)
            forward_take_back(forward, askers->pdata[i], false);
        request_free(request);
    } else {
        g_hash_table_insert(forward->taken_back, request,
                            GINT_TO_POINTER(attempted && request_is_write(request)));
    }
}

/* Cuts the line at its first request that was taken back. A read that was answered behind that must
 * be asked again after it; a write may have been made. */
static void cut_line(struct forward *forward, struct client *client, struct request_queue *recalled)
{
    struct request_queue line = client->line;
    struct request_queue *rest = &client->line;
    client->line = (struct request_queue){0};
    for (struct request *request; (request = request_queue_pop(&line));) {
        if (g_hash_table_contains(forward->taken_back, request))
            rest = recalled;
        else if (rest == recalled)
            g_hash_table_insert(forward->taken_back, request,
                                GINT_TO_POINTER(request_is_write(request)));
        request_queue_push(rest, request);
    }
}

struct request_queue forward_recall(struct forward *forward, const char *reason)
{
    forward->link = NULL;
    struct request *question = take_question(forward);
    if (question)
        forward_take_back(forward, question, false);

    struct request_queue recalled = {0};
    g_autoptr(GList) unanswered = g_hash_table_get_keys(forward->taken_back);
    for (GList *link = unanswered; link; link = link->next) {
        struct request *request = link->data;
        if (request->client)
            cut_line(forward, request->client, &recalled);
        else
            request_queue_push(&recalled, request);
    }
    for (size_t left = forward->answered.length; left > 0; left--) {
        struct request *request = g_queue_pop_head(&forward->answered);
        if (!g_hash_table_contains(forward->taken_back, request))
            g_queue_push_tail(&forward->answered, request);
    }
    for (struct request *request = recalled.head; request; request = request->next) {
        retry_reset(request, g_hash_table_lookup(forward->taken_back, request), reason);
        forward->under_way--;
    }
    g_hash_table_remove_all(forward->taken_back);
    forward->shutting_down = false;
    return recalled;
}

static void flush(struct stage *stage)
{
    struct forward *forward = CONTAINER_OF(stage, struct forward, stage);
    struct request *question = take_question(forward);
    if (question)
        forward->link->send(forward->link, question, true);
    int64_t now_ms = instant_ms(forward->clock());
    renew_answered(forward, now_ms);
    forward_fail_answered(forward, now_ms - WRITE_WAIT_MS_MAX);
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
    forward->taken_back = g_hash_table_new(NULL, NULL);
}

void forward_clear(struct forward *forward)
{
    g_hash_table_unref(forward->taken_back);
    g_ptr_array_unref(forward->askers);
}
