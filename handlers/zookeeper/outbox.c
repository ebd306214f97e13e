#include "handlers/zookeeper/outbox.h"

#include "pipeline/model/limits.h"

#include <errno.h>

enum {
    COPIED_BYTES_MAX = 2 * KIB,
    IDLE_BUFFER_BYTES_MAX = 32 * KIB,
    PIECES_MAX = 256,
    TURN_BYTES_MAX = 256 * KIB,
    DRAWN_BYTES_MAX = 16 * KIB,
};

struct loan {
    size_t position;     /* Counts the erased bytes too. */
    struct value *value; /* Or else the three below. */
    struct notice_feed *feed;
    notice_writer *write;
    size_t feed_bytes;
};

static void end_first_loan(struct outbox *outbox)
{
    struct loan *loan = g_queue_pop_head(&outbox->loans);
    if (loan->value && outbox->holding)
        holding_unshare(outbox->holding, loan->value, loan->value->size);
    outbox->feed_bytes -= loan->feed_bytes;
    g_clear_pointer(&loan->feed, notice_feed_free);
    value_unref(loan->value);
    g_free(loan);
    outbox->loan_sent = 0;
}

void outbox_init(struct outbox *outbox, struct holding *holding)
{
    *outbox = (struct outbox){.bytes = g_string_new(NULL), .holding = holding};
}

void outbox_clear(struct outbox *outbox)
{
    g_string_free(outbox->bytes, true);
    while (outbox->loans.length)
        end_first_loan(outbox);
}

/* Takes over the reference. */
static struct loan *lend(struct outbox *outbox, size_t position, struct value *value)
{
    struct loan *loan = g_new(struct loan, 1);
    *loan = (struct loan){.position = position, .value = value};
    outbox->loan_bytes_left += value->size;
    if (outbox->holding)
        holding_share(outbox->holding, value, value->size);
    return loan;
}

void outbox_put_value(struct outbox *outbox, struct value *value)
{
    if (value_size(value) <= COPIED_BYTES_MAX) {
        wire_put_bytes(outbox->bytes, value ? value->bytes : NULL, value_size(value));
        return;
    }
    wire_put_i32(outbox->bytes, (int32_t)value->size);
    g_queue_push_tail(&outbox->loans,
                      lend(outbox, outbox->erased + outbox->bytes->len, value_ref(value)));
}

void outbox_put_feed(struct outbox *outbox, struct notice_feed *feed, notice_writer *write)
{
    struct loan *loan = g_new(struct loan, 1);
    *loan = (struct loan){outbox->erased + outbox->bytes->len, NULL, feed, write,
                          sizeof *loan + notice_feed_bytes(feed)};
    g_queue_push_tail(&outbox->loans, loan);
    outbox->feed_bytes += loan->feed_bytes;
}

/* If a feed is the next loan, puts some of its notices in front of it. */
static void draw_notices(struct outbox *outbox)
{
    const struct loan *loan = g_queue_peek_head(&outbox->loans);
    if (!loan || !loan->feed)
        return;
    size_t position = loan->position;
    g_autoptr(GString) drawn = g_string_new(NULL);
    const struct notice *notice;
    while (drawn->len < DRAWN_BYTES_MAX && (notice = notice_feed_next(loan->feed)))
        loan->write(drawn, notice);
    if (drawn->len < DRAWN_BYTES_MAX)
        end_first_loan(outbox);
    if (drawn->len)
        g_queue_push_head(&outbox->loans,
                          lend(outbox, position, value_new(drawn->str, drawn->len)));
}

/* Where the run of own bytes ends that comes before `link`'s loan, or before no loan. */
static size_t run_end(const struct outbox *outbox, const GList *link)
{
    const struct loan *loan = link ? link->data : NULL;
    return loan ? loan->position - outbox->erased : outbox->bytes->len;
}

static size_t gather(const struct outbox *outbox, struct iovec pieces[PIECES_MAX])
{
    size_t count = 0;
    size_t start = outbox->sent;
    size_t loan_sent = outbox->loan_sent;
    for (const GList *link = outbox->loans.head; count + 2 <= PIECES_MAX; link = link->next) {
        size_t end = run_end(outbox, link);
        pieces[count++] = (struct iovec){outbox->bytes->str + start, end - start};
        struct value *value = link ? ((const struct loan *)link->data)->value : NULL;
        if (!value)
            break;
        pieces[count++] = (struct iovec){value->bytes + loan_sent, value->size - loan_sent};
        start = end;
        loan_sent = 0;
    }
    return count;
}

static void advance(struct outbox *outbox, size_t size)
{
    while (size > 0) {
        size_t own = MIN(size, run_end(outbox, outbox->loans.head) - outbox->sent);
        outbox->sent += own;
        size -= own;
        if (size == 0)
            break;
        const struct loan *loan = g_queue_peek_head(&outbox->loans);
        size_t lent = MIN(size, loan->value->size - outbox->loan_sent);
        outbox->loan_sent += lent;
        outbox->loan_bytes_left -= lent;
        size -= lent;
        if (outbox->loan_sent == loan->value->size)
            end_first_loan(outbox);
    }
}

/* Waits until half is sent, so that a long backlog is not moved once for each write. */
static void erase_sent(struct outbox *outbox)
{
    if (outbox->sent < outbox->bytes->len / 2)
        return;
    g_string_erase(outbox->bytes, 0, (gssize)outbox->sent);
    outbox->erased += outbox->sent;
    outbox->sent = 0;
    buffer_shrink(&outbox->bytes);
}

static bool can_send(const struct outbox *outbox)
{
    const GList *first = outbox->loans.head;
    return outbox->sent < run_end(outbox, first) || (first && ((struct loan *)first->data)->value);
}

ssize_t outbox_send(struct outbox *outbox, struct transport *transport, bool *writable)
{
    ssize_t total = 0;
    draw_notices(outbox);
    while (total < TURN_BYTES_MAX && can_send(outbox)) {
        struct iovec pieces[PIECES_MAX];
        ssize_t sent = transport_send(transport, pieces, gather(outbox, pieces));
        if (sent < 0 && errno == EAGAIN) {
            *writable = false;
            break;
        }
        if (sent < 0)
            return -1;
        advance(outbox, (size_t)sent);
        total += sent;
    }
    erase_sent(outbox);
    return total;
}

void buffer_shrink(GString **buffer)
{
    if ((*buffer)->len == 0 && (*buffer)->allocated_len > IDLE_BUFFER_BYTES_MAX) {
        g_string_free(*buffer, true);
        *buffer = g_string_new(NULL);
    }
}
