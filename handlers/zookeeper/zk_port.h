/* ZooKeeper's client protocol. */
#pragma once

#include "handlers/port.h"
#include "handlers/users.h"
#include "pipeline/pipeline.h"

/* What the options point to must outlive the port. */
struct zk_options {
    int listener; /* Listening and non-blocking. The port takes it over. */
    struct connection_limits limits;
    struct users *users; /* NULL turns authentication off. */
};

struct port *zk_port_start(struct pipeline *pipeline, const struct zk_options *options);
