/* The REST API. */
#pragma once

#include "handlers/port.h"

/* `loopback` says that its listener is bound to a loopback address. */
struct port *http_port_start(const struct port_options *options, bool loopback, GError **error);
