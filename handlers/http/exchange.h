/* One request and its reply.
 *
 * admission.c reads the head, dispatch.c gathers the body, and then the route's `serve` does one
 * of three things: it submits a request whose `render` will reply, it replies, or it sets the
 * problem. */
#pragma once

#include "handlers/http/connection.h"
#include "handlers/http/input/headers.h"
#include "handlers/http/input/options.h"

struct exchange;

/* Reads a request that succeeded. It runs inside the pipeline, so it must not call it. */
typedef void render_fn(struct exchange *exchange, struct request *request);

/* What a route keeps while it makes several requests. Its `serve` is called again after each. */
struct gathering {
    /* Whether it has dealt with the exchange's problem, and cleared it. */
    bool (*takes_problem)(struct exchange *exchange);
    void (*free)(struct gathering *gathering);
};

enum phase { PHASE_NONE, PHASE_ADMITTING, PHASE_RECEIVING, PHASE_ANSWERING };

struct exchange {
    enum phase phase;
    struct connection *connection;
    struct listener *listener;
    const char *method;
    struct headers headers;
    const struct route *route; /* NULL if there is none. */
    char *path;                /* What stood for the route's {placeholder}, decoded. */
    struct span raw_path;      /* The same as it was sent, which lasts. */
    struct options options;
    struct identity *identity;    /* Borrowed from the connection's caller. */
    struct session_proof session; /* From X-Session. */
    struct account *account;      /* The caller's. NULL on a route that is open to all. */
    bool session_checked;
    GList in_hashing; /* It has data while its password is being hashed. */
    bool caught_up;   /* It has waited for this gateway to learn of the newest users, */
    bool may_lag;     /* and that has failed. */
    size_t received_bytes;
    struct problem problem;
    struct waits waits;

    struct request *request; /* In the pipeline. */
    render_fn *render;
    struct long_reply *long_reply; /* It has taken over the request that is done. */
    bool waits_long;
    struct task turn;                                           /* For its long work. */
    char new_token[MAX((int)TOKEN_SIZE, (int)USER_TOKEN_SIZE)]; /* The one that is being made. */
    struct stream *stream;
    struct gathering *gathering; /* Owned, or NULL. */

    int64_t zxid; /* For X-Zxid. */
    bool replayed, closes_connection;
    unsigned http_status;
    struct MHD_Response *response;
};

void exchange_init(struct exchange *exchange, struct connection *connection, const char *method);

/* A request still in the pipeline is left to end by itself. The response, the long reply and the
 * stream must be gone. */
void exchange_clear(struct exchange *exchange);

/* Sets the identity from the request's credentials. A verdict against them also sets the problem.
 */
struct judgement exchange_identify(struct exchange *exchange);

/* Submits a barrier, after which this gateway has every change to the users that was answered
 * before. The exchange is woken when it ends, if that is not at once. */
void exchange_catch_up(struct exchange *exchange);

/* Ends the watch or lock that the exchange waits for, if its caller may no longer have it. Returns
 * false if that can be told only after a password has been hashed. */
bool exchange_review(struct exchange *exchange);

/* Whether long work may go on now. If not, the exchange goes on in its turn. */
bool exchange_gets_turn(struct exchange *exchange, size_t bytes);

/* A new array of struct load. An ordinary user sees only its own. */
GArray *exchange_visible_loads(const struct exchange *exchange);

/* A NUL follows it. It is gone once the exchange replies, or submits a request with a `render`. */
struct span exchange_body(struct exchange *exchange);

/* A request for one op, which takes over the exchange's path. */
struct request *exchange_new_request(struct exchange *exchange, enum op_type type);

/* Submits the request in the name of the caller and its session, and frees it once it is done.
 * A failure becomes the exchange's problem. `render` may be NULL. */
void exchange_submit(struct exchange *exchange, struct request *request, render_fn *render);
