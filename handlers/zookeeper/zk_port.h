/* ZooKeeper's client protocol. */
#pragma once

#include "handlers/port.h"

/* Takes over `listener`, which is listening and non-blocking. */
struct port *zk_port_start(const struct port_options *options, int listener);
