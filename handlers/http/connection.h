/* What is kept of a client's connection from one request to the next. */
#pragma once

#include "handlers/http/caller.h"
#include "handlers/http/listener.h"

struct connection {
    struct waiter waiter;
    struct listener *listener;
    struct client *client;
    bool surplus; /* It came when the limit on connections was reached. */
    bool hung_up; /* The client has closed its end, though it may still read. */
    struct caller caller;
    /* The buffers outlast an exchange, so that most allocate nothing. */
    GString *target, *body, *reply;
};

/* The connection must be all zero. */
void connection_init(struct connection *connection, struct listener *listener,
                     struct MHD_Connection *handle);
void connection_clear(struct connection *connection);

/* Each empties its buffer. */
void connection_drop_body(struct connection *connection);
void connection_drop_reply(struct connection *connection);
