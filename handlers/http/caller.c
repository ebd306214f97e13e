#include "handlers/http/caller.h"

#include "handlers/http/input/text.h"
#include "pipeline/model/limits.h"

static const char BASIC[] = "Basic ";

void caller_init(struct caller *caller, struct ip_address address, gnutls_session_t tls)
{
    *caller = (struct caller){.unread_tls = tls, .unnamed = identity_new(address)};
}

static void forget_name(struct caller *caller)
{
    if (caller->named) {
        identity_unref(g_steal_pointer(&caller->named));
        g_string_free(caller->authorization, TRUE);
    }
}

void caller_clear(struct caller *caller)
{
    forget_name(caller);
    identity_unref(caller->unnamed);
}

static void read_certificate(struct caller *caller, const char *super_user)
{
    g_autofree char *name = tls_client_name(g_steal_pointer(&caller->unread_tls));
    struct identity *certified =
        name ? identity_with_principal(caller->unnamed, "x509", name, !g_strcmp0(name, super_user))
             : NULL;
    if (certified) {
        identity_unref(caller->unnamed);
        caller->unnamed = certified;
    }
}

static bool accept_verdict(enum verdict verdict, struct problem *problem)
{
    if (verdict == VERDICT_BUSY)
        return problem_set(problem, STATUS_THROTTLED,
                           "too many wrong passwords have been tried just now");
    return verdict != VERDICT_REFUSED ||
           problem_set(problem, STATUS_UNAUTHENTICATED, "wrong user name or password");
}

/* A failure leaves the last name in place: a proxy may send anyone's guesses down the connection.
 */
static bool read_basic(struct caller *caller, struct users *users, struct span authorization,
                       bool accepted_before, struct problem *problem)
{
    size_t size = 0;
    g_autofree char *decoded = parse_base64(span_from(authorization, strlen(BASIC)), &size);
    if (!decoded || !memchr(decoded, ':', size))
        return problem_set(problem, STATUS_UNAUTHENTICATED,
                           "Basic credentials must be \"user:password\" in base64");
    struct span credentials = {decoded, size};
    enum verdict verdict = VERDICT_REFUSED;
    if (users) {
        verdict =
            users_verify(users, credentials, accepted_before ? NULL : &caller->unnamed->address);
        if (!accept_verdict(verdict, problem))
            return false;
    }
    struct identity *identity =
        identity_with(caller->unnamed, credentials, users_standing(verdict));
    if (!identity)
        return problem_set(problem, STATUS_UNAUTHENTICATED,
                           "a user name must be printable UTF-8 of at most %d bytes",
                           USER_BYTES_MAX);
    forget_name(caller);
    caller->named = identity;
    caller->metrics_only = verdict == VERDICT_METRICS;
    caller->authorization = g_string_new_len(authorization.data, (gssize)authorization.size);
    caller->users_generation = users ? users_generation(users) : 0;
    return true;
}

struct identity *caller_identify(struct caller *caller, const struct port_options *options,
                                 struct span authorization, struct problem *problem)
{
    struct users *users = options->users;
    if (caller->unread_tls)
        read_certificate(caller, options->x509_super_user);
    if (!span_starts_any_case(authorization, BASIC)) {
        if (!users || caller->unnamed->credential_count)
            return caller->unnamed;
        problem_set(problem, STATUS_UNAUTHENTICATED,
                    "a user name and password are needed, by HTTP Basic (curl -u)");
        return NULL;
    }
    /* A proxy may send many users' requests down one connection, hence the constant time. */
    bool same = caller->named && caller->authorization->len == authorization.size &&
                secret_equal(caller->authorization->str, authorization.data, authorization.size);
    if (same && (!users || caller->users_generation == users_generation(users)))
        return caller->named;
    return read_basic(caller, users, authorization, same, problem) ? caller->named : NULL;
}
