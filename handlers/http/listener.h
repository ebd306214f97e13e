/* What the connections of the HTTP port share. */
#pragma once

#include "handlers/http/parking.h"
#include "handlers/port.h"

enum {
    /* Bodies being received and replies being sent, of all connections together. */
    BUFFERED_BYTES_MAX = 256 * MIB,
    /* One that is no larger is never refused for want of room, so pings always get through. */
    BUFFER_BYTES_ASSURED = 16 * KIB,

    HTTP_STATUS_END = 600,
};

struct listener {
    struct port port;
    struct pipeline *pipeline;
    struct port_options options;
    bool loopback; /* It is bound to a loopback address. */
    struct MHD_Daemon *daemon;
    struct parking parking;
    int64_t last_run_ms;
    bool quiesced;
    unsigned runs_owed; /* To the daemon, without a wait, to finish what it has begun. */

    unsigned connections;
    size_t unfinished; /* Requests received whose replies are not yet sent. */
    size_t buffered_bytes;
    int64_t replies[HTTP_STATUS_END]; /* How many there have been with each status. */
};

static inline void listener_owe_runs(struct listener *listener, unsigned runs)
{
    listener->runs_owed = MAX(listener->runs_owed, runs);
}
