#include "handlers/http/caller.h"

#include "handlers/http/input/text.h"
#include "pipeline/model/limits.h"

static const char BASIC[] = "Basic ";

void caller_init(struct caller *caller, struct ip_address address)
{
    *caller = (struct caller){.anonymous = identity_new(address)};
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
    identity_unref(caller->anonymous);
}

static bool verify(struct users *users, struct span credentials, enum standing *standing,
                   struct problem *problem)
{
    enum verdict verdict = users_verify(users, credentials);
    *standing = verdict == VERDICT_ADMIN ? STANDING_ADMIN : STANDING_LISTED;
    if (verdict == VERDICT_BUSY)
        return problem_set(problem, STATUS_THROTTLED,
                           "too many wrong passwords have been tried just now");
    return verdict != VERDICT_REFUSED ||
           problem_set(problem, STATUS_UNAUTHENTICATED, "wrong user name or password");
}

static struct identity *read_basic(const struct caller *caller, struct users *users,
                                   struct span encoded, struct problem *problem)
{
    size_t size = 0;
    g_autofree char *decoded = parse_base64(encoded, &size);
    if (!decoded || !memchr(decoded, ':', size)) {
        problem_set(problem, STATUS_UNAUTHENTICATED,
                    "Basic credentials must be \"user:password\" in base64");
        return NULL;
    }
    struct span credentials = {decoded, size};
    enum standing standing = STANDING_UNLISTED;
    if (users && !verify(users, credentials, &standing, problem))
        return NULL;
    struct identity *identity = identity_with(caller->anonymous, credentials, standing);
    if (!identity)
        problem_set(problem, STATUS_UNAUTHENTICATED,
                    "a user name must be printable UTF-8 of at most %d bytes", USER_BYTES_MAX);
    return identity;
}

struct identity *caller_identify(struct caller *caller, struct users *users,
                                 struct span authorization, struct problem *problem)
{
    if (!span_starts_any_case(authorization, BASIC)) {
        if (users)
            problem_set(problem, STATUS_UNAUTHENTICATED,
                        "a user name and password are needed, by HTTP Basic (curl -u)");
        return users ? NULL : caller->anonymous;
    }
    /* A proxy may send many users' requests down one connection, hence the constant time. */
    unsigned generation = users ? users_generation(users) : 0;
    if (caller->named && caller->users_generation == generation &&
        caller->authorization->len == authorization.size &&
        secret_equal(caller->authorization->str, authorization.data, authorization.size))
        return caller->named;

    forget_name(caller);
    caller->named = read_basic(caller, users, span_from(authorization, strlen(BASIC)), problem);
    if (caller->named) {
        caller->authorization = g_string_new_len(authorization.data, (gssize)authorization.size);
        caller->users_generation = generation;
    }
    return caller->named;
}
