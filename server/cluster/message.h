/* What gateways say to each other, and its bytes. Needs no socket. */
#pragma once

#include "persistence/log/log_row.h"
#include "pipeline/control.h"

/* Each line gives the fields that it uses. A change needs a new LINK_VERSION. */
enum message_type {
    /* From a follower. */
    MESSAGE_HELLO,    /* epoch (the leader's), gateways (itself) */
    MESSAGE_REQUEST,  /* id, request, ping_only, gaps (as last told) */
    MESSAGE_PROGRESS, /* position.zxid, tree_bytes_max */

    /* From the leader. */
    MESSAGE_REPLY,     /* id, request (its answer and barrier) */
    MESSAGE_COMMITTED, /* position. It follows every reply that rests on it. */
    MESSAGE_MOVED,     /* id (of a session), attachment */
    MESSAGE_STATUS,    /* gateways, roster, stalled. */
    MESSAGE_FAREWELL,  /* id (of an heir, or 0). No unanswered request has had any effect. */

    /* From the leader: id, gaps. The write came after a gap that its sender did not know of, and
     * has had no effect. It is sent again if its client still waits. */
    MESSAGE_DOUBT,
    /* From a follower: id. The write's client has left, so it is not to be begun. */
    MESSAGE_WITHDRAWAL,

    /* From either. */
    MESSAGE_LEAVING, /* id (of the sender, which is stopping on purpose) */

    /* From the leader: row. It comes just before the MESSAGE_COMMITTED of its end, or not at all.
     */
    MESSAGE_ROW,
    /* From a follower that could lead: trip_us (to PostgreSQL), address (of its peer port). */
    MESSAGE_OFFER,

    MESSAGE_TYPE_COUNT
};

/* One that is to be sent borrows what it points to. A decoded one owns it. */
struct message {
    enum message_type type;
    int64_t epoch, id, attachment, gaps, trip_us, tree_bytes_max;
    char *address;
    struct log_position position;
    struct request *request;
    struct stored_row *row;
    GArray *gateways, *roster;
    bool ping_only, stalled;
};

void message_encode(GString *out, const struct message *message);

/* Call message_clear() whatever the result. */
bool message_decode(struct span bytes, struct message *message);
void message_clear(struct message *message);
