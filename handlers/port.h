/* A listening socket with its connections, driven by the server's loop. Each turn the loop waits
 * on `fd` for at most `wait_ms`, lets commits finish, calls `run`, and ticks the pipeline. */
#pragma once

#include <stdbool.h>

struct connection_limits {
    unsigned on_port;
    unsigned in_all; /* What the limit on open files leaves to the ports together. */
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
