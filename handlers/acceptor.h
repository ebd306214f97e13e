/* Accepts on every client listener, and hands each socket to its port. A lack of descriptors only
 * pauses it. */
#pragma once

#include "handlers/port.h"

/* From one listener, so that a port can close as many before the next ones come. */
enum { ACCEPTS_A_TURN_MAX = 32 };

/* To the loop it is one more port, which must be stopped before those that it feeds. */
struct port *acceptor_start(void);

/* Takes over `listener`, which is listening and non-blocking. */
void acceptor_add(struct port *acceptor, int listener, struct port *port, bool tls);

/* Returns "HOST:PORT" for the caller to free. */
char *peer_describe(const struct sockaddr *peer, struct ip_address *address);
