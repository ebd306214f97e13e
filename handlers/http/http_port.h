/* The REST API. */
#pragma once

#include "handlers/port.h"

/* Takes over `socket`, which is listening and non-blocking. `loopback` says that it is bound to a
 * loopback address. */
struct port *http_port_start(const struct port_options *options, int socket, bool loopback,
                             GError **error);
