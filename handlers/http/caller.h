/* Who is at the other end of a connection: HTTP Basic, judged once while it stays the same. */
#pragma once

#include "handlers/http/problem.h"
#include "handlers/users.h"

struct caller {
    struct identity *anonymous; /* Only the address. */
    struct identity *named;     /* By `authorization`, or NULL. */
    GString *authorization;
    unsigned users_generation;
};

void caller_init(struct caller *caller, struct ip_address address);
void caller_clear(struct caller *caller);

/* The identity that an Authorization header, or its absence, stands for; or NULL with a problem.
 * It is borrowed until the next call. `users` is NULL without authentication. */
struct identity *caller_identify(struct caller *caller, struct users *users,
                                 struct span authorization, struct problem *problem);
