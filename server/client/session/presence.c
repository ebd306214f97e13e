#include "server/client/session/presence.h"

#include "pipeline/base/clock.h"
#include "pipeline/model/limits.h"
#include "server/client/duration.h"

enum {
    RENEWALS_PER_TIMEOUT = 10,
    BLIND_RENEWAL_MS = 250,
    FAREWELL_MS = 5000,
    NAME_CHARACTERS_MAX = 64,
};

struct presence *presence_new(struct remote *remote, const char *name, int64_t timeout_ms,
                              int64_t patience_ms)
{
    struct presence *presence = g_new0(struct presence, 1);
    presence->remote = remote;
    presence->timeout_ms = timeout_ms;
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *cut =
        g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), NAME_CHARACTERS_MAX));
    g_autoptr(cJSON) fields = cJSON_CreateObject();
    json_add_int(fields, "timeout_ms", timeout_ms);
    cJSON_AddStringToObject(fields, "name", cut);
    g_autoptr(GString) body = g_string_new(NULL);
    json_append_line(body, fields);
    /* A session that is opened twice owns nothing, and expires. */
    presence->opening = remote_start(
        remote, &(struct question){"POST", "/v1/sessions", body, .patience_ms = patience_ms});
    return presence;
}

static void take_opening(struct presence *presence, const struct answer *answer)
{
    if (!answer_ok(answer, &presence->refusal)) {
        presence->state = PRESENCE_REFUSED;
        presence->lacks_room = answer_is(answer, "quota_exceeded");
    } else {
        presence->state = PRESENCE_OPEN;
        presence->id = g_strdup(json_member_text(answer->json, "id"));
        presence->token = g_strdup(json_member_text(answer->json, "token"));
        presence->timeout_ms = json_member_int(answer->json, "timeout_ms");
        presence->renewal_due_ms = answer->sent_ms + presence->timeout_ms / RENEWALS_PER_TIMEOUT;
    }
}

/* This renews as a ping does, and also lists the session's nodes, whatever their ACLs. */
static void start_renewal(struct presence *presence)
{
    int64_t gateways = g_strv_length(remote_gateways(presence->remote)->urls);
    /* However many hang, each has been asked within a fifth of the timeout. */
    struct question question = {
        .target = "/v1/sessions/current",
        .token = presence->token,
        .hedge_ms = MIN(presence->timeout_ms / 5 / MAX(gateways, 2), MS_PER_S),
        .silence_ms = presence->timeout_ms / 3,
        .patience_ms = FOREVER_MS,
    };
    presence->renewal = remote_start(presence->remote, &question);
}

static bool lists_node(const struct presence *presence, const struct answer *answer)
{
    const cJSON *path;
    cJSON_ArrayForEach (path, json_member(answer->json, "ephemerals")) {
        if (g_strcmp0(cJSON_GetStringValue(path), presence->node) == 0)
            return true;
    }
    return false;
}

/* The token stays out of it: the watch is to report the node's end, not the session's. */
static void keep_watch(struct presence *presence)
{
    if (presence->state != PRESENCE_HELD || presence->watch)
        return;
    g_autoptr(GString) target = target_new("watch", presence->node);
    target_number(target, "after", presence->cursor);
    target_number(target, "wait_ms", presence->timeout_ms / 3);
    struct question question = {.target = target->str,
                                .quiet = true,
                                .hedge_ms = presence->timeout_ms / 2,
                                .silence_ms = presence->timeout_ms / 2,
                                .patience_ms = FOREVER_MS};
    presence->watch = remote_start(presence->remote, &question);
}

static void take_renewal(struct presence *presence, const struct answer *answer)
{
    int64_t interval_ms = presence->timeout_ms / RENEWALS_PER_TIMEOUT;
    if (presence->blind || answer->trouble)
        interval_ms = MIN(interval_ms, BLIND_RENEWAL_MS);
    presence->renewal_due_ms =
        (answer->trouble ? clock_steady_ms() : answer->sent_ms) + interval_ms;
    if (answer_is(answer, "session_expired"))
        presence->state = PRESENCE_ENDED;
    g_clear_error(&presence->refusal);
    if (!answer_ok(answer, &presence->refusal))
        return;
    presence->renewed_ms = answer->sent_ms;
    if (!presence->node)
        return;
    presence->state = lists_node(presence, answer) ? PRESENCE_HELD : PRESENCE_DELETED;
    presence->cursor = answer->zxid;
    keep_watch(presence);
}

static void take_watch(struct presence *presence, const struct answer *answer)
{
    presence->blind = answer->trouble != NULL;
    if (presence->blind) {
        presence->renewal_due_ms =
            MIN(presence->renewal_due_ms, clock_steady_ms() + BLIND_RENEWAL_MS);
        return;
    }
    const cJSON *event;
    cJSON_ArrayForEach (event, json_member(answer->json, "events")) {
        if (g_strcmp0(json_member_text(event, "type"), "deleted") == 0)
            presence->state = PRESENCE_DELETED;
    }
    presence->cursor = MAX(presence->cursor, json_member_int(answer->json, "zxid"));
    keep_watch(presence);
}

static bool is_alive(const struct presence *presence)
{
    return presence->state == PRESENCE_OPEN || presence->state == PRESENCE_HELD;
}

static void hang_up(struct presence *presence)
{
    remote_cancel(&presence->opening);
    remote_cancel(&presence->renewal);
    remote_cancel(&presence->watch);
}

int64_t presence_tend(struct presence *presence)
{
    g_autoptr(Answer) opened = remote_take(&presence->opening);
    g_autoptr(Answer) renewed = remote_take(&presence->renewal);
    g_autoptr(Answer) watched = remote_take(&presence->watch);
    if (opened)
        take_opening(presence, opened);
    if (renewed)
        take_renewal(presence, renewed);
    if (watched && is_alive(presence))
        take_watch(presence, watched);

    if (presence->state == PRESENCE_OPENING)
        return FOREVER_MS;
    if (!is_alive(presence)) {
        hang_up(presence);
        return FOREVER_MS;
    }
    if (!presence->renewal && clock_steady_ms() >= presence->renewal_due_ms)
        start_renewal(presence);
    return presence->renewal ? FOREVER_MS : presence->renewal_due_ms;
}

void presence_follow(struct presence *presence, const char *node)
{
    presence->node = g_strdup(node);
    /* One that is under way may have been answered before the node was made. */
    remote_cancel(&presence->renewal);
    start_renewal(presence);
}

static int64_t farewell_ms(const struct presence *presence)
{
    return MIN(remote_patience_ms(presence->remote), MIN(presence->timeout_ms, FAREWELL_MS));
}

char *presence_explain_end(struct presence *presence)
{
    hang_up(presence);
    g_autoptr(GString) target = target_new("sessions/", presence->id);
    g_autoptr(Answer) answer =
        remote_ask(presence->remote,
                   &(struct question){.target = target->str, .patience_ms = farewell_ms(presence)});
    const char *state = json_member_text(answer->json, "state");
    const char *user = json_member_text(answer->json, "ended_by");
    const char *address = json_member_text(answer->json, "ended_from");
    if (!state || g_str_equal(state, "open"))
        return presence->state == PRESENCE_ENDED ? g_strdup("has ended") : NULL;
    if (g_str_equal(state, "expired"))
        return g_strdup("has expired");
    return g_strconcat("was ", state, user ? " by " : "", user ? user : "", address ? " from " : "",
                       address, NULL);
}

void presence_free(struct presence *presence, bool close)
{
    hang_up(presence);
    if (close && presence->token && presence->state != PRESENCE_ENDED)
        answer_free(
            remote_ask(presence->remote, &(struct question){"DELETE", "/v1/sessions/current",
                                                            .token = presence->token,
                                                            .patience_ms = farewell_ms(presence)}));
    g_clear_error(&presence->refusal);
    g_free(presence->id);
    g_free(presence->token);
    g_free(presence->node);
    g_free(presence);
}
