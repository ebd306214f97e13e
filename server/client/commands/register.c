/* `pgkeeper register`: keeps an ephemeral node in being while a check passes.
 *
 * Each spell of presence has a session of its own, so a write that is delayed cannot bring the node
 * back, and withdrawing cannot delete another's. */
#include "handlers/http/registration.h"
#include "pipeline/base/clock.h"
#include "pipeline/model/limits.h"
#include "server/client/commands/commands.h"
#include "server/client/invocation.h"
#include "server/client/process.h"
#include "server/client/session/health.h"
#include "server/client/session/presence.h"
#include "server/client/streams.h"

#include <unistd.h>

enum {
    INTERVAL_MS_DEFAULT = 5000,
    CHECK_TIMEOUT_MS_DEFAULT = 10000,
    TAKEN_RETRY_MS = 500,
    FULL_RETRY_MS = 2000,
};

struct registration {
    struct remote *remote;
    const char *path, *value;
    int64_t timeout_ms;

    struct presence *presence; /* NULL while withdrawn. */
    struct remote_call *put, *look;
    int64_t retry_ms; /* No session is opened and no node is made before then. */
    bool established; /* It has reached a gateway, and now outlasts any outage. */
    bool told_taken, told_full;
};

static void withdraw(struct registration *registration)
{
    remote_cancel(&registration->put);
    remote_cancel(&registration->look);
    if (registration->presence)
        presence_free(g_steal_pointer(&registration->presence), true);
}

static struct remote_call *start(const struct registration *registration, bool put)
{
    g_autoptr(GString) target = target_new("nodes", registration->path);
    g_autoptr(GString) body = g_string_new(registration->value);
    target_switch(target, "ephemeral", put);
    target_switch(target, "parents", put);
    return remote_start(registration->remote,
                        &(struct question){put ? "PUT" : "GET", target->str, put ? body : NULL,
                                           registration->presence->token, .keyed = put,
                                           .repeatable = true, .patience_ms = FOREVER_MS});
}

/* Another session's node is waited for: it may be what an earlier run has left. */
static bool take_look(struct registration *registration, const struct answer *answer,
                      GError **error)
{
    const cJSON *stat = json_member(answer->json, "stat");
    const char *owner = json_member_text(stat, "ephemeral_owner");
    if (stat && !owner)
        return client_fail(error, "%s exists, and is not ephemeral", registration->path);
    if (owner && !registration->told_taken)
        output_notice("waiting: %s belongs to session %s", registration->path, owner);
    registration->told_taken |= owner != NULL;
    registration->retry_ms = clock_steady_ms() + TAKEN_RETRY_MS;
    return true;
}

/* Somebody else may have filled the tree or the quota, and may make room again. */
static void wait_for_room(struct registration *registration, const char *refusal)
{
    if (!registration->told_full)
        output_notice("waiting: %s", refusal);
    registration->told_full = true;
    registration->retry_ms = clock_steady_ms() + FULL_RETRY_MS;
}

static bool is_due(const struct registration *registration, int64_t *wake_ms)
{
    if (clock_steady_ms() >= registration->retry_ms)
        return true;
    *wake_ms = MIN(*wake_ms, registration->retry_ms);
    return false;
}

static bool tend_node(struct registration *registration, int64_t *wake_ms, GError **error)
{
    g_autoptr(Answer) put = remote_take(&registration->put);
    g_autoptr(Answer) look = remote_take(&registration->look);
    if (look && !take_look(registration, look, error))
        return false;
    if (put && answer_is(put, "not_owner")) {
        registration->look = start(registration, false);
    } else if (put && answer_is(put, "session_expired")) {
        registration->retry_ms = clock_steady_ms() + TAKEN_RETRY_MS;
    } else if (put && answer_is(put, "quota_exceeded")) {
        wait_for_room(registration, put->trouble);
    } else if (put) {
        registration->told_taken = registration->told_full = false;
        presence_follow(registration->presence, registration->path);
        return answer_ok(put, error);
    }
    if (!registration->put && !registration->look && is_due(registration, wake_ms))
        registration->put = start(registration, true);
    return true;
}

static bool tend(struct registration *registration, int64_t *wake_ms, GError **error)
{
    if (!registration->presence) {
        if (!is_due(registration, wake_ms))
            return true;
        g_autofree char *name =
            g_strdup_printf("register on %s, pid %d", g_get_host_name(), getpid());
        registration->presence = presence_new(registration->remote, name, registration->timeout_ms,
                                              registration->established ? FOREVER_MS : 0);
    }
    struct presence *presence = registration->presence;
    int64_t due_ms = presence_tend(presence);
    *wake_ms = MIN(*wake_ms, due_ms);
    if (presence->lacks_room) {
        wait_for_room(registration, presence->refusal->message);
        withdraw(registration);
        *wake_ms = 0;
        return true;
    }
    /* Asking again cannot help after any other refusal but that of a session which has ended. */
    if (presence->refusal && presence->state != PRESENCE_ENDED) {
        g_propagate_error(error, g_error_copy(presence->refusal));
        return false;
    }
    switch (presence->state) {
    case PRESENCE_OPEN:
        registration->established = true;
        return presence->node || tend_node(registration, wake_ms, error);
    case PRESENCE_DELETED:
    case PRESENCE_ENDED:
        output_notice("%s is gone; registering again", registration->path);
        withdraw(registration);
        *wake_ms = 0;
        return true;
    default:
        return true;
    }
}

static bool keep_registered(struct registration *registration, struct health *health,
                            GError **error)
{
    int signals = signals_catch((const int[]){SIGHUP, SIGINT, SIGTERM, SIGCHLD, 0});
    descendants_adopt();
    for (;;) {
        for (int number; (number = signals_next(signals));) {
            if (number != SIGCHLD)
                return true;
        }
        int64_t wake_ms = health_tend(health);
        if (!health->passing)
            withdraw(registration);
        else if (!tend(registration, &wake_ms, error))
            return false;
        remote_wait(registration->remote,
                    &(struct curl_waitfd){signals, .events = CURL_WAIT_POLLIN}, 1, wake_ms);
    }
}

static bool parse_label(const char *text, G_GNUC_UNUSED struct range range, void *labels,
                        GError **error)
{
    const char *equals = strchr(text, '=');
    g_autofree char *name = g_strndup(text, equals ? (size_t)(equals - text) : 0);
    if (!equals || !registration_is_label_name(name) || !g_utf8_validate(text, -1, NULL))
        return arguments_refuse(error,
                                "'%s' is not NAME=TEXT, with a name of letters, digits and _ that "
                                "begins with no digit",
                                text);
    if (json_member(labels, name))
        return arguments_refuse(error, "%s is given twice", name);
    return cJSON_AddStringToObject(labels, name, equals + 1);
}

static GString *compose_value(const char *address, const cJSON *labels, GError **error)
{
    if (!labels->child)
        return g_string_new(address);
    g_autoptr(cJSON) fields = cJSON_CreateObject();
    cJSON_AddStringToObject(fields, "address", address);
    cJSON_AddItemToObject(fields, "labels", cJSON_Duplicate(labels, true));
    g_autoptr(GString) value = g_string_new(NULL);
    json_append_line(value, fields);
    g_string_truncate(value, value->len - 1);
    if (!registration_is_address(address))
        arguments_refuse(error, "with --label the VALUE is an address, such as 10.0.0.5:8080");
    else if (value->len > REGISTRATION_BYTES_MAX)
        arguments_refuse(error, "the address and the labels are longer than the limit of %d bytes",
                         REGISTRATION_BYTES_MAX);
    else
        return g_steal_pointer(&value);
    return NULL;
}

int register_command(char **arguments, GError **error)
{
    struct registration registration = {.timeout_ms = SESSION_TIMEOUT_MS_DEFAULT};
    struct health health = {.interval_ms = INTERVAL_MS_DEFAULT,
                            .timeout_ms = CHECK_TIMEOUT_MS_DEFAULT};
    g_autofree char *check = NULL;
    g_autoptr(cJSON) labels = cJSON_CreateObject();
    const struct flag flags[] = {
        {"label", labels, "A label of this target, for Prometheus; it may be repeated", "NAME=TEXT",
         parse_label, .repeats = true},
        {"check", &check, "A shell command that must keep succeeding", "COMMAND",
         .parse = setting_text},
        {"interval", &health.interval_ms, "The pause between checks (5s)", "DURATION",
         duration_parse, .range = {1, FOREVER_MS}},
        {"check-timeout", &health.timeout_ms, "A check that takes longer has failed (10s)",
         "DURATION", duration_parse, .range = {1, FOREVER_MS}},
        {"ttl", &registration.timeout_ms, "The session's timeout (30s)", "DURATION", duration_parse,
         .range = {SESSION_TIMEOUT_MS_MIN, SESSION_TIMEOUT_MS_MAX}},
        {0},
    };
    const struct syntax syntax = {
        "PATH VALUE",
        "Keeps an ephemeral node in being while it runs and the check passes.",
        flags,
        2,
        2,
        .writes = true};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation || !(!check || *check || arguments_refuse(error, "--check: it is empty")))
        return EXIT_USAGE;
    g_autoptr(GString) value = compose_value(invocation->operands[1], labels, error);
    if (!value)
        return EXIT_USAGE;
    registration.remote = invocation->remote;
    registration.path = invocation->path;
    registration.value = value->str;
    health.command = check;

    bool sound = keep_registered(&registration, &health, error);
    health_clear(&health);
    withdraw(&registration);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
