/* The REST API. */
#pragma once

#include "handlers/port.h"
#include "handlers/users.h"
#include "pipeline/pipeline.h"

/* Accepted beyond the limits, only to be told of them. */
enum { HTTP_SURPLUS_CONNECTIONS_MAX = 128 };

/* What the options point to must outlive the port. */
struct http_options {
    int listener;  /* Listening and non-blocking. The port takes it over. */
    bool loopback; /* It is bound to a loopback address. */
    struct connection_limits limits;
    struct users *users;            /* NULL turns authentication off. */
    const char *tls_cert, *tls_key; /* PEM text, or both NULL. */
};

struct port *http_port_start(struct pipeline *pipeline, const struct http_options *options,
                             GError **error);
