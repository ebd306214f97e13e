/* What is kept of a client's connection from one request to the next, and its deadlines. */
#pragma once

#include "handlers/http/caller.h"
#include "handlers/http/listener.h"

/* What a connection's request has waited through. See delays.h. */
enum delay { DELAY_NONE, DELAY_STALLED, DELAY_PAUSED };

struct connection {
    struct waiter waiter;
    struct listener *listener;
    struct client *client;
    struct tls_credentials *credentials; /* NULL without TLS. */
    struct caller caller;
    struct account *account; /* Where it counts as a connection. NULL before it is seated. */
    bool cut;
    GList in_listener;

    bool may_write;      /* It has an unanswered request that is not known to be a read. */
    int64_t received_ms; /* When that request was whole. */
    int64_t heard_ms;    /* The socket's last data came then, or later. */
    enum delay delay;
    bool half_closed; /* The client closed its sending side right after a write, and reads on. */
    bool hung_up;     /* The client is taken to have left. */

    struct fair_item in_crowd;
    int64_t in_crowd_since_ms;

    GQueue *expected; /* The listener's queue that it is in, or NULL. */
    GList in_expected;
    int64_t deadline_ms;

    /* The buffers outlast an exchange, so that most allocate nothing. */
    GString *target, *body, *reply;
    size_t kept_bytes;      /* What a long reply is still to be written from. */
    struct holding holding; /* For those bytes, `body` and `reply`. */
};

/* The connection must be all zero. */
void connection_init(struct connection *connection, struct listener *listener,
                     struct MHD_Connection *handle, void (*give_up)(struct holding *holding));
void connection_clear(struct connection *connection);

/* Whether it has a place within the limits on connections, or could have one. */
bool connection_has_seat(const struct connection *connection);

/* Counts it toward those limits from now on, and as a connection of `account`. */
void connection_seat(struct connection *connection, struct account *account);

/* Each sets the deadline for the next step. Without a seat, one deadline covers a whole request
 * and its reply. */
void connection_expect_request(struct connection *connection);
void connection_expect_headers(struct connection *connection);
void connection_expect_body(struct connection *connection);
void connection_expect_nothing(struct connection *connection);

/* Makes the daemon close it at its next run. Safe anywhere. */
void connection_cut(struct connection *connection);

/* Tells the budget what the buffers hold. */
void connection_weigh(struct connection *connection);

/* Each empties its buffer. */
void connection_drop_body(struct connection *connection);
void connection_drop_reply(struct connection *connection);

/* Whether another can be accepted, if need be in place of the oldest that has no seat. */
bool connections_make_way(struct listener *listener);
void connections_cut_overdue(struct listener *listener);
