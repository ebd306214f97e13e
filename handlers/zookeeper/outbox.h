/* The bytes that wait to be sent on one connection. A large value is not copied in but sent from
 * where it lies, so a thousand unsent replies about one node hold that node's bytes once. */
#pragma once

#include "pipeline/model/value.h"

#include <sys/types.h>

struct outbox {
    GString *bytes; /* Append to this freely. */
    size_t sent;    /* Of `bytes`. */
    size_t erased;  /* What was once in front of `bytes`. */
    GQueue loans;   /* The values that belong between those bytes. */
    size_t loan_sent, loan_bytes_left;
};

void outbox_init(struct outbox *outbox);
void outbox_clear(struct outbox *outbox);

/* As wire_put_bytes(). */
void outbox_put_value(struct outbox *outbox, struct value *value);

static inline size_t outbox_size(const struct outbox *outbox)
{
    return outbox->bytes->len - outbox->sent + outbox->loan_bytes_left;
}

/* Sends until nothing is left or the socket is full. Returns the bytes sent, or -1 if it broke. */
ssize_t outbox_send(struct outbox *outbox, int fd);

/* Replaces an emptied buffer that a burst has made large. */
void buffer_shrink(GString **buffer);
