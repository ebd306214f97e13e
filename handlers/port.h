/* A listening socket with its connections, driven by the server's loop. Each turn the loop waits
 * on `fd` for at most `wait_ms`, lets commits finish, calls `run`, and ticks the pipeline. */
#pragma once

#include "handlers/users.h"
#include "pipeline/pipeline.h"

/* Accepted on the HTTP port beyond the limits, only to be told of them. */
enum { HTTP_SURPLUS_CONNECTIONS_MAX = 128 };

struct connection_limits {
    unsigned on_port;
    unsigned in_all; /* What the limit on open files leaves to the ports together. */
};

/* What both ports are started with. What it points to must outlive them. */
struct port_options {
    struct pipeline *pipeline;
    struct connection_limits limits;
    struct users *users;            /* NULL turns authentication off. */
    const char *tls_cert, *tls_key; /* PEM text, or both NULL. */
};

struct port {
    int fd; /* An epoll descriptor, readable when the port has input. */

    /* Reads, submits and writes, without blocking. Called every turn, so at least every 100 ms. */
    void (*run)(struct port *port, bool readable);

    /* 0 if there is work that `fd` will not announce, such as a reply to send; -1 if none. */
    int (*wait_ms)(struct port *port);

    /* Closes the listening socket. The pipeline then refuses new requests and ends the others. */
    void (*quiesce)(struct port *port);

    /* After `quiesce`: whether every answer has been sent. */
    bool (*drained)(struct port *port);

    /* Closes all connections and frees the port. Every request has been done by then. */
    void (*stop)(struct port *port);
};
