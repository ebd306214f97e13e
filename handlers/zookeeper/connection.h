/* One client's socket. Callbacks of the pipeline only add output and change the phase; all
 * reading, submitting, sending and closing happens in the connection's turn. */
#pragma once

#include "handlers/zookeeper/reply.h"
#include "handlers/zookeeper/server.h"

enum { ZK_HANDSHAKE_MS_MAX = 10 * MS_PER_S };

/* A connection may go back from WAITING, and otherwise only moves down this list. */
enum zk_phase {
    PHASE_GREETING,  /* The next frame is the handshake. */
    PHASE_CAUGHT_UP, /* So it is, and this gateway has since caught up with the leader. */
    PHASE_OPEN,
    PHASE_WAITING,   /* Takes no frame until the pipeline has answered for its session. */
    PHASE_FINISHING, /* Takes no more frames, answers those it took, then closes. */
    PHASE_DROPPED,   /* Answers nothing more: sends what the socket will take, and closes. */
};

/* A place in one of the server's queues. */
struct zk_membership {
    GList link;
    bool queued;
};

/* Neither minds if it has been done already. */
void zk_queue_join(GQueue *queue, struct zk_membership *membership);
void zk_queue_leave(GQueue *queue, struct zk_membership *membership);

struct zk_connection {
    struct zk_server *server;
    struct client *client; /* Its `context` is this connection, or NULL once that is freed. */
    enum zk_phase phase;
    GList link;
    struct zk_membership ready, stalled;

    int fd;
    bool readable, writable; /* Events come on edges, so these last until a call finds otherwise. */
    bool hung_up;            /* The end of input has been announced, and is perhaps not yet read. */
    bool input_ended;
    bool holding; /* A whole frame waits, which cannot be taken yet. */
    bool paused;  /* It waits for its timer, to have a password judged again. */
    GString *input;
    struct outbox outbox;
    size_t pending_weight; /* Of the requests that are submitted and not done. */

    struct deadline timer;
    int64_t heard_ms; /* When it last sent something, or was kept from doing so. */
    int64_t taken_ms; /* When it last took output, or had none waiting. */

    struct zk_grant grant;
    struct session_proof session;
    bool session_deferred; /* Granted to the client, and not opened before it authenticates. */
    int32_t last_opcode;
    bool refusal_logged;

    bool admitted;             /* Authentication is off, or it is a listed user. */
    GArray *logins;            /* See login.c. NULL until there is one. */
    unsigned users_generation; /* The one under which `logins` were judged. */
};

/* Takes over the descriptor. Returns NULL, with errno set, if it cannot be polled. */
struct zk_connection *zk_connection_open(struct zk_server *server, int fd, const char *peer,
                                         struct ip_address address);
void zk_connection_close(struct zk_connection *connection);

/* Notes what epoll said, and asks for a turn. */
void zk_connection_signal(struct zk_connection *connection, uint32_t events);

/* Asks for a turn. This and the next three are safe inside a callback of the pipeline. */
void zk_connection_wake(struct zk_connection *connection);

/* Moves on to `phase`, unless the connection is already further toward its end. */
void zk_connection_enter(struct zk_connection *connection, enum zk_phase phase);

/* Takes no frame for a moment. */
void zk_connection_pause(struct zk_connection *connection);

/* Logs why, and finishes. */
void zk_connection_fail(struct zk_connection *connection, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* Sets the timer anew, as a change of the session's timeout needs. */
void zk_connection_set_timer(struct zk_connection *connection);
