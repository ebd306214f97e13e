/* The port's own state, shared by the files of this folder.
 *
 *     zk_port     accepts, polls, and gives connections their turns
 *     turn        cuts input into frames, sends output, and slows a client down
 *     session     the handshake; submits each frame, and replies when it is done
 *     login       auth and whoAmI
 *     words       the four-letter words
 *     connection  what is known of one client, and its phase
 *     decode, reply, protocol, call, outbox: bytes and requests, with no state of the port
 */
#pragma once

#include "handlers/port.h"

struct zk_server {
    struct port port;
    struct pipeline *pipeline;
    struct port_options options;
    int listener;           /* -1 once the port has quiesced. */
    bool accepting;         /* The listener may have connections waiting. */
    bool serving;           /* What the pipeline said at the start of this turn. */
    int64_t now_ms;         /* Likewise the steady clock. */
    int64_t quiet_until_ms; /* Refused connections are not logged again before this. */
    unsigned users_generation;

    /* All of struct zk_connection. */
    GQueue connections;
    GQueue ready;   /* Those that need a turn. */
    GQueue stalled; /* Those whose next write waits for room in the pipeline, oldest first. */
    GSequence *timers;

    int64_t auth_failures;
    size_t last_reply_bytes, min_reply_bytes, max_reply_bytes;

    char scratch[64 * KIB]; /* Every read goes here first, so an idle connection needs no buffer. */
};
