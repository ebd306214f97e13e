/* A session that is kept alive, and the one ephemeral node in it that matters. */
#pragma once

#include "server/client/http/remote.h"

enum presence_state {
    PRESENCE_OPENING,
    PRESENCE_REFUSED, /* It could not be opened. */
    PRESENCE_OPEN,
    PRESENCE_HELD,    /* The last renewal has found the node. */
    PRESENCE_DELETED, /* The node is gone. */
    PRESENCE_ENDED,   /* The session is. */
};

/* Only presence.c writes the fields. */
struct presence {
    enum presence_state state;
    /* Why it could not be opened, or why the last renewal was refused. Otherwise NULL. */
    GError *refusal;
    bool lacks_room; /* It could not be opened because the tree is full. */
    char *id, *token;
    char *node;
    int64_t timeout_ms;
    /* When the last acknowledged renewal was sent: the session lasts `timeout_ms` from then. */
    int64_t renewed_ms;

    struct remote *remote;
    struct remote_call *opening, *renewal, *watch;
    int64_t renewal_due_ms;
    int64_t cursor; /* The node was there at this zxid. */
    bool blind;     /* The watch was refused, so only renewals can tell. */
};

/* Starts to open a session, and tries for `patience_ms`. */
struct presence *presence_new(struct remote *remote, const char *name, int64_t timeout_ms,
                              int64_t patience_ms);

/* To be called between waits of the remote. Returns the time by which to call it again. */
int64_t presence_tend(struct presence *presence);

/* Names the node that an open session has made. */
void presence_follow(struct presence *presence, const char *node);

/* Asks the server how the session ended: words that follow "the session", or NULL if it has not. */
char *presence_explain_end(struct presence *presence);

/* With `close` it first tries, briefly, to end the session, which otherwise expires. */
void presence_free(struct presence *presence, bool close);
