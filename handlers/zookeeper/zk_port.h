/* ZooKeeper's client protocol. */
#pragma once

#include "handlers/port.h"
#include "handlers/zookeeper/options.h"

struct port *zk_port_start(const struct port_options *options, const struct zk_options *own);
