/* The sockets that a gateway listens on. They open before anything slow, so that a port in use is
 * the first thing reported. */
#pragma once

#include "server/config.h"

/* Each is -1 if its port is off, or once something has taken it over. */
struct listeners {
    int http, zk, zk_tls, peer;
    struct address advertised_peer; /* Borrows its host from the config; none without the port. */
};

/* Fills in the ports that the system chose. Call listeners_close() whatever the result. */
bool listeners_open(struct listeners *listeners, struct config *config, GError **error);
void listeners_close(struct listeners *listeners);
