/* A client's connection, and libmicrohttpd's callbacks about it. */
#pragma once

#include "handlers/http/exchange.h"

struct connection {
    struct spot spot;
    struct listener *listener;
    struct client *client;
    bool surplus; /* It came when the limit on connections was reached. */
    bool hung_up; /* The client has closed its end, though it may still read. */
    struct caller caller;
    /* The buffers outlast an exchange, so that most allocate nothing. */
    GString *target, *body, *reply;
    struct exchange exchange;
};

static inline struct connection *connection_of(struct exchange *exchange)
{
    return CONTAINER_OF(exchange, struct connection, exchange);
}

/* `listener` is a struct listener. */
void connection_on_change(void *listener, struct MHD_Connection *handle, void **socket_context,
                          enum MHD_ConnectionNotificationCode change);

/* These three come in this order for each request, the second one many times. */
void *connection_on_target(void *unused, const char *target, struct MHD_Connection *handle);
enum MHD_Result connection_on_request(void *unused, struct MHD_Connection *handle, const char *url,
                                      const char *method, const char *version, const char *upload,
                                      size_t *upload_size, void **request_context);
void connection_on_completed(void *unused, struct MHD_Connection *handle, void **request_context,
                             enum MHD_RequestTerminationCode reason);

void connection_hung_up(struct spot *spot);
