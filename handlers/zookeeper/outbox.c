#include "handlers/zookeeper/outbox.h"

#include "pipeline/model/limits.h"

#include <errno.h>
#include <sys/socket.h>

enum { COPIED_BYTES_MAX = 2 * KIB, IDLE_BUFFER_BYTES_MAX = 32 * KIB, PIECES_MAX = 256 };

struct loan {
    size_t position; /* Counts the erased bytes too. */
    struct value *value;
};

static void loan_free(void *data)
{
    struct loan *loan = data;
    value_unref(loan->value);
    g_free(loan);
}

void outbox_init(struct outbox *outbox)
{
    *outbox = (struct outbox){.bytes = g_string_new(NULL)};
}

void outbox_clear(struct outbox *outbox)
{
    g_string_free(outbox->bytes, true);
    g_queue_clear_full(&outbox->loans, loan_free);
}

void outbox_put_value(struct outbox *outbox, struct value *value)
{
    if (value_size(value) <= COPIED_BYTES_MAX) {
        wire_put_bytes(outbox->bytes, value ? value->bytes : NULL, value_size(value));
        return;
    }
    wire_put_i32(outbox->bytes, (int32_t)value->size);
    struct loan *loan = g_new(struct loan, 1);
    *loan = (struct loan){outbox->erased + outbox->bytes->len, value_ref(value)};
    g_queue_push_tail(&outbox->loans, loan);
    outbox->loan_bytes_left += value->size;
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
        if (!link)
            break;
        struct value *value = ((const struct loan *)link->data)->value;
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
        if (outbox->loan_sent == loan->value->size) {
            loan_free(g_queue_pop_head(&outbox->loans));
            outbox->loan_sent = 0;
        }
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

ssize_t outbox_send(struct outbox *outbox, int fd)
{
    ssize_t total = 0;
    while (outbox_size(outbox) > 0) {
        struct iovec pieces[PIECES_MAX];
        struct msghdr message = {.msg_iov = pieces, .msg_iovlen = gather(outbox, pieces)};
        ssize_t sent = sendmsg(fd, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            break;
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
