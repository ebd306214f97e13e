/* Who is at the other end of a connection: its certificate, and HTTP Basic, which is verified once
 * while it stays the same. */
#pragma once

#include "handlers/http/problem.h"
#include "handlers/port.h"

struct caller {
    gnutls_session_t unread_tls; /* Until its certificate has been looked at. */
    struct identity *unnamed;    /* The address, and the certificate if there is one. */
    struct identity *named;      /* By `authorization`, or NULL. */
    bool metrics_only;           /* The role of `named`. */
    GString *authorization;
    unsigned users_generation;
};

/* `tls` is NULL on a plain connection. */
void caller_init(struct caller *caller, struct ip_address address, gnutls_session_t tls);
void caller_clear(struct caller *caller);

/* The identity that an Authorization header, or its absence, stands for; or NULL with a problem.
 * It is borrowed until the next call. */
struct identity *caller_identify(struct caller *caller, const struct port_options *options,
                                 struct span authorization, struct problem *problem);

/* Whether an identity that caller_identify() gave has the role `metrics`. */
static inline bool caller_is_scraper(const struct caller *caller, const struct identity *identity)
{
    return identity == caller->named && caller->metrics_only;
}
