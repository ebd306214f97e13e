#include "server/client/http/remote.h"

#include "pipeline/base/clock.h"
#include "server/client/duration.h"
#include "server/client/http/attempt.h"
#include "server/client/streams.h"

#include <unistd.h>

enum {
    HEDGE_MS = 2000,
    PAUSE_MS_MIN = 50,
    PAUSE_MS_MAX = 1000,
    DOUBLINGS_MAX = 6,
    TELL_AFTER_MS = 2000,
    RELEASED_ANSWER_BYTES_MIN = 16 * 1024,
    RELEASE_PATIENCE_MS = 2000,
};

struct remote {
    struct gateways *gateways;
    size_t count;
    size_t current; /* The gateway that answered last. */
    int64_t patience_ms;
    int64_t clock_error_ms; /* What a gateway has shown this machine's clock to lack. */
    bool has_told;
    CURLM *multi;
    GList *calls;
};

/* A call's dealings with one gateway. */
struct lane {
    struct attempt *attempt;
    char *trouble; /* Of the last attempt that failed. */
    bool closed;   /* Another would fail in the same way. */
};

struct remote_call {
    struct remote *remote;
    struct wording wording;
    bool repeatable, once, endless, quiet, tells;
    int64_t hedge_ms, silence_ms, deadline_ms;
    struct lane *lanes;
    size_t next;    /* The lane to try next... */
    int64_t due_ms; /* ...and when. */
    size_t failures;
    int64_t failing_since_ms; /* 0 until an attempt has failed. */
    bool uncertain;           /* An attempt without a verdict may have been carried out. */
    struct answer *answer;
};

struct remote *remote_new(struct gateways *gateways, int64_t patience_ms)
{
    struct remote *remote = g_new0(struct remote, 1);
    remote->gateways = gateways;
    remote->count = g_strv_length(gateways->urls);
    remote->patience_ms = patience_ms;
    return remote;
}

void remote_free(struct remote *remote)
{
    g_assert(!remote->calls);
    if (remote->multi) {
        curl_multi_cleanup(remote->multi);
        curl_global_cleanup();
    }
    gateways_free(remote->gateways);
    g_free(remote);
}

const struct gateways *remote_gateways(const struct remote *remote)
{
    return remote->gateways;
}

int64_t remote_patience_ms(const struct remote *remote)
{
    return remote->patience_ms;
}

static int64_t gateways_wall_ms(const struct remote *remote)
{
    return clock_now().wall_ms + remote->clock_error_ms;
}

struct remote_call *remote_start(struct remote *remote, const struct question *question)
{
    int64_t patience_ms = question->patience_ms ? question->patience_ms : remote->patience_ms;
    int64_t hedge_ms = MIN(HEDGE_MS, patience_ms / (int64_t)(remote->count + 1));
    struct remote_call *call = g_new(struct remote_call, 1);
    *call = (struct remote_call){
        .remote = remote,
        .wording = wording_new(question, gateways_wall_ms(remote)),
        .repeatable = question->repeatable,
        .endless = patience_ms == FOREVER_MS,
        .quiet = question->quiet,
        .tells = !question->quiet && (patience_ms == FOREVER_MS || isatty(STDERR_FILENO)),
        .once = question->only != NULL,
        .hedge_ms = question->hedge_ms ? question->hedge_ms : hedge_ms,
        .silence_ms = question->silence_ms ? question->silence_ms : remote->patience_ms * 2 / 3,
        .deadline_ms = clock_steady_ms() + patience_ms,
        .lanes = g_new0(struct lane, remote->count),
        .next = remote->current,
    };
    for (size_t i = 0; question->only && i < remote->count; i++)
        call->lanes[i].closed = remote->gateways->urls[i] != question->only;
    remote->calls = g_list_prepend(remote->calls, call);
    return call;
}

/* Ends a lane's attempt. `status` is that of the gateway's reply to it, or 0. */
static void end_attempt(struct remote_call *call, struct lane *lane, long status)
{
    int answered = status && status != HTTP_OUTCOME_UNKNOWN;
    call->uncertain |= lane->attempt && lane->attempt->copies > answered;
    g_clear_pointer(&lane->attempt, attempt_free);
}

static void hang_up(struct remote_call *call)
{
    for (size_t i = 0; i < call->remote->count; i++)
        end_attempt(call, &call->lanes[i], 0);
}

static void note_failure(struct remote_call *call, struct lane *lane, const char *trouble)
{
    g_free(lane->trouble);
    lane->trouble = g_strdup(trouble);
    lane->closed |= call->once;
}

static char *describe_failures(const struct remote_call *call)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < call->remote->count; i++) {
        const char *trouble = call->lanes[i].trouble;
        if (trouble && call->once)
            g_string_append(text, trouble);
        else if (trouble)
            g_string_append_printf(text, "%s%s: %s", text->len ? "; " : "",
                                   call->remote->gateways->urls[i], trouble);
    }
    return g_string_free(text, false);
}

static void tell_of_failures(struct remote_call *call)
{
    if (!call->tells || call->remote->has_told ||
        clock_steady_ms() < call->failing_since_ms + TELL_AFTER_MS)
        return;
    for (size_t i = 0; i < call->remote->count; i++) {
        if (!call->lanes[i].trouble)
            return;
    }
    g_autofree char *failures = describe_failures(call);
    output_notice("still trying: %s", failures);
    call->remote->has_told = true;
}

static void note_silence(struct remote_call *call, struct lane *lane)
{
    if (!call->failing_since_ms)
        call->failing_since_ms = lane->attempt->started_ms;
    end_attempt(call, lane, 0);
    note_failure(call, lane, "it is silent");
    call->tells &= !call->quiet;
    call->due_ms = 0;
    tell_of_failures(call);
}

static void give_up(struct remote_call *call)
{
    for (struct lane *lane = call->lanes; lane < call->lanes + call->remote->count; lane++) {
        /* What a gateway said before tells more than an attempt that is cut short now. */
        if (lane->attempt && !lane->trouble)
            note_failure(call, lane, "it is silent");
    }
    hang_up(call);
    g_autofree char *failures = describe_failures(call);
    const char *outcome = call->wording.key && call->uncertain
                              ? "no gateway confirmed the write, which may have been made: "
                              : "no gateway could serve: ";
    call->answer = answer_none(g_strconcat(call->once ? "" : outcome, failures, NULL));
}

static void try_next(struct remote_call *call, int64_t now_ms)
{
    struct remote *remote = call->remote;
    call->due_ms = now_ms + MAX(call->hedge_ms, 1);
    for (size_t step = 0; step < remote->count; step++) {
        size_t index = (call->next + step) % remote->count;
        struct lane *lane = &call->lanes[index];
        if (!lane->attempt && !lane->closed) {
            /* What has silenced one connection may have silenced the idle ones too. */
            lane->attempt = attempt_start(remote->multi, remote->gateways, index, &call->wording,
                                          lane->trouble != NULL);
            call->next = index + 1;
            return;
        }
    }
}

/* Does what the time asks for, and returns when it next will. */
static int64_t advance(struct remote_call *call, int64_t now_ms)
{
    int64_t wake_ms = INT64_MAX, moved_ms = 0;
    bool hopeful = false;
    for (struct lane *lane = call->lanes; lane < call->lanes + call->remote->count; lane++) {
        const struct attempt *attempt = lane->attempt;
        int64_t end_ms =
            attempt ? MAX(attempt->started_ms, attempt->moved_ms) + call->silence_ms : 0;
        if (attempt && now_ms >= end_ms) {
            note_silence(call, lane);
        } else if (attempt) {
            wake_ms = MIN(wake_ms, end_ms);
            moved_ms = MAX(moved_ms, attempt->moved_ms);
        }
        hopeful |= !lane->closed;
    }
    /* A large body on a slow link is neither doubled nor cut off. */
    int64_t busy_until_ms = moved_ms ? moved_ms + MIN(call->hedge_ms, HEDGE_MS) : 0;
    if (now_ms < busy_until_ms)
        return MIN(wake_ms, busy_until_ms);
    if (!hopeful || now_ms >= call->deadline_ms) {
        give_up(call);
        return now_ms;
    }
    if (now_ms >= call->due_ms)
        try_next(call, now_ms);
    return MIN(wake_ms, MIN(call->due_ms, call->deadline_ms));
}

static void accept_verdict(struct remote_call *call, size_t index, struct answer *answer)
{
    struct remote *remote = call->remote;
    call->answer = answer;
    /* The server's own advice is for curl. */
    if (answer->status == HTTP_UNAUTHORIZED && !remote->gateways->user &&
        !remote->gateways->token.text) {
        g_free(answer->trouble);
        answer->trouble = g_strdup("set PGKEEPER_USER and PGKEEPER_PASSWORD, or PGKEEPER_TOKEN, or "
                                   "give a client certificate that the gateway accepts "
                                   "(unauthenticated)");
    }
    if (remote->has_told && call->tells && answer->status != HTTP_UNAUTHORIZED) {
        output_notice("%s answers again", remote->gateways->urls[index]);
        remote->has_told = false;
    }
    if (call->once || remote->current == index)
        return;
    /* A long poll cannot tell that its gateway hangs, so it follows the calls that can. */
    remote->current = index;
    for (GList *link = remote->calls; link; link = link->next) {
        struct remote_call *other = link->data;
        if (!other->lanes[index].attempt) {
            other->next = index;
            other->due_ms = 0;
        }
    }
}

static void plan_retry(struct remote_call *call)
{
    struct remote *remote = call->remote;
    size_t rounds = ++call->failures / remote->count;
    int64_t pause_ms = 0;
    if (call->failures % remote->count == 0) {
        int64_t most_ms = MIN((int64_t)PAUSE_MS_MIN << MIN(rounds, DOUBLINGS_MAX),
                              MIN(call->hedge_ms, PAUSE_MS_MAX));
        pause_ms = g_random_int_range((int)most_ms / 2, (int)most_ms + 1);
    }
    call->due_ms = clock_steady_ms() + pause_ms;
    if (!call->failing_since_ms)
        call->failing_since_ms = clock_steady_ms();
    tell_of_failures(call);
}

static bool is_lasting(CURLcode result)
{
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE ||
           result == CURLE_SSL_CERTPROBLEM || result == CURLE_URL_MALFORMAT ||
           result == CURLE_UNSUPPORTED_PROTOCOL;
}

/* Either this machine's clock is wrong, or the call has lasted longer than a key does. */
static void replace_key(struct remote_call *call, const struct answer *refusal)
{
    struct remote *remote = call->remote;
    remote->clock_error_ms = json_member_int(refusal->json, "time") - clock_now().wall_ms;
    wording_replace_key(&call->wording, gateways_wall_ms(remote));
}

/* A long-running command waits for a rotated secret to reach its file, or all the gateways. */
static bool awaits_credentials(const struct remote_call *call, const struct answer *answer)
{
    return answer->status == HTTP_UNAUTHORIZED && call->endless &&
           gateways_credentials_may_change(call->remote->gateways);
}

static void settle(struct remote_call *call, size_t index, CURLcode result)
{
    struct lane *lane = &call->lanes[index];
    g_autoptr(Answer) answer = attempt_answer(lane->attempt, result);
    end_attempt(call, lane, answer->status);
    bool final = answer_is_verdict(answer) && !awaits_credentials(call, answer);
    if (!final && !(call->once && answer->status)) {
        note_failure(call, lane, answer->trouble);
        lane->closed |= is_lasting(result) && !call->endless;
        if (call->quiet)
            call->tells = call->endless && answer->status == HTTP_THROTTLED;
        plan_retry(call);
        return;
    }
    hang_up(call);
    /* These two refusals come before the key is looked up, so they say nothing of other attempts.
     */
    bool expired = answer_is(answer, "key_expired");
    bool unchecked = expired || answer->status == HTTP_UNAUTHORIZED;
    if (unchecked && call->wording.key && call->uncertain && !call->repeatable) {
        note_failure(call, lane, answer->trouble);
        give_up(call);
    } else if (expired) {
        note_failure(call, lane, answer->trouble);
        replace_key(call, answer);
        plan_retry(call);
    } else {
        accept_verdict(call, index, g_steal_pointer(&answer));
    }
}

static void collect(struct remote *remote, const CURL *handle, CURLcode result)
{
    for (GList *link = remote->calls; link; link = link->next) {
        struct remote_call *call = link->data;
        for (size_t i = 0; i < remote->count; i++) {
            if (call->lanes[i].attempt && call->lanes[i].attempt->handle == handle) {
                settle(call, i, result);
                return;
            }
        }
    }
}

void remote_wait(struct remote *remote, struct curl_waitfd *descriptors, unsigned count,
                 int64_t until_ms)
{
    if (!remote->multi) {
        curl_global_init(CURL_GLOBAL_DEFAULT);
        remote->multi = curl_multi_init();
    }
    int64_t now_ms = clock_steady_ms();
    for (GList *link = remote->calls; link; link = link->next) {
        struct remote_call *call = link->data;
        int64_t wake_ms = call->answer ? until_ms : advance(call, now_ms);
        until_ms = MIN(until_ms, wake_ms);
    }
    curl_multi_poll(remote->multi, descriptors, count, (int)CLAMP(until_ms - now_ms, 0, INT_MAX),
                    NULL);
    int unused;
    curl_multi_perform(remote->multi, &unused);
    for (const CURLMsg *message; (message = curl_multi_info_read(remote->multi, &unused));)
        collect(remote, message->easy_handle, message->data.result);
}

void remote_cancel(struct remote_call **place)
{
    struct remote_call *call = g_steal_pointer(place);
    if (!call)
        return;
    hang_up(call);
    call->remote->calls = g_list_remove(call->remote->calls, call);
    for (size_t i = 0; i < call->remote->count; i++)
        g_free(call->lanes[i].trouble);
    g_free(call->lanes);
    wording_clear(&call->wording);
    g_clear_pointer(&call->answer, answer_free);
    g_free(call);
}

struct answer *remote_take(struct remote_call **place)
{
    struct answer *answer = *place ? g_steal_pointer(&(*place)->answer) : NULL;
    if (answer)
        remote_cancel(place);
    return answer;
}

static void await_answer(struct remote_call *call)
{
    while (!call->answer)
        remote_wait(call->remote, NULL, 0, INT64_MAX);
}

struct answer *remote_finish(struct remote_call *call)
{
    await_answer(call);
    return remote_take(&call);
}

/* The gateways would keep the answer for ten minutes, in room that the user's next write needs. A
 * write of nothing under the same key replaces it. If that fails, the record only lasts longer. */
static void release_key(const struct remote_call *done)
{
    g_autoptr(GString) nothing = g_string_new("{\"ops\":[]}");
    struct remote_call *call =
        remote_start(done->remote, &(struct question){"POST", "/v1/multi", nothing, .quiet = true,
                                                      .patience_ms = RELEASE_PATIENCE_MS});
    call->wording.key = g_strdup(done->wording.key);
    call->wording.key_time_ms = gateways_wall_ms(done->remote);
    call->wording.key_sequence = done->wording.key_sequence + 1;
    answer_free(remote_finish(call));
}

struct answer *remote_ask(struct remote *remote, const struct question *question)
{
    struct remote_call *call = remote_start(remote, question);
    await_answer(call);
    if (call->wording.key && call->answer->bytes >= RELEASED_ANSWER_BYTES_MIN)
        release_key(call);
    return remote_take(&call);
}

const cJSON *pages_next(struct pages *pages, GError **error)
{
    g_autoptr(GString) target = g_string_new(pages->target->str);
    if (pages->answer) {
        const cJSON *next = json_member(pages->answer->json, "next");
        if (!next)
            return NULL;
        target_text(target, pages->cursor, next->valuestring);
        answer_free(pages->answer);
    }
    pages->answer = remote_ask(pages->remote, &(struct question){.target = target->str});
    return answer_ok(pages->answer, error) ? pages->answer->json : NULL;
}

void pages_clear(struct pages *pages)
{
    g_string_free(pages->target, true);
    g_clear_pointer(&pages->answer, answer_free);
}
