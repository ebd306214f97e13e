/* The bytes that wait to be sent on one connection. A large value is not copied in but sent from
 * where it lies, so a thousand unsent replies about one node hold that node's bytes once.
 * Likewise a large transaction's notices are written only as the socket takes them. */
#pragma once

#include "handlers/budget.h"
#include "handlers/zookeeper/transport.h"

struct outbox {
    GString *bytes; /* Append to this freely. */
    size_t sent;    /* Of `bytes`. */
    size_t erased;  /* What was once in front of `bytes`. */
    GQueue loans;   /* The values and feeds that belong between those bytes. */
    size_t loan_sent, loan_bytes_left;
    size_t feed_bytes;
    struct holding *holding; /* Is told of the loans. May be NULL. */
};

void outbox_init(struct outbox *outbox, struct holding *holding);
void outbox_clear(struct outbox *outbox);

/* As wire_put_bytes(). */
void outbox_put_value(struct outbox *outbox, struct value *value);

typedef void notice_writer(GString *out, const struct notice *notice);

/* Takes the feed over. */
void outbox_put_feed(struct outbox *outbox, struct notice_feed *feed, notice_writer *write);

/* Not exact while it has a feed, but 0 only when everything is sent. */
static inline size_t outbox_size(const struct outbox *outbox)
{
    return outbox->bytes->len - outbox->sent + outbox->loan_bytes_left + outbox->feed_bytes;
}

/* Sends one turn's share, and clears `writable` if the socket is full. Returns the bytes sent, or
 * -1 if it broke. */
ssize_t outbox_send(struct outbox *outbox, struct transport *transport, bool *writable);

/* Replaces an emptied buffer that a burst has made large. */
void buffer_shrink(GString **buffer);
