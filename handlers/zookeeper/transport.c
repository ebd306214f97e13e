#include "handlers/zookeeper/transport.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RECORD_BYTES_MAX = 16384 };

void transport_open(struct transport *transport, int fd, struct tls *tls)
{
    *transport = (struct transport){.fd = fd, .handshaking = tls != NULL};
    if (!tls)
        return;
    if (gnutls_init(&transport->session, GNUTLS_SERVER | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0)
        g_error("out of memory for a TLS session");
    gnutls_transport_set_int(transport->session, fd);
    transport->credentials = tls_begin(tls, transport->session);
}

void transport_close(struct transport *transport)
{
    if (transport->session) {
        if (!transport->handshaking)
            gnutls_bye(transport->session, GNUTLS_SHUT_WR);
        gnutls_deinit(transport->session);
        tls_release(transport->credentials);
    }
    /* Closing over unread input would reset the connection, and lose the last replies. */
    recv(transport->fd, NULL, INT_MAX, MSG_TRUNC);
    close(transport->fd);
}

const char *transport_handshake(struct transport *transport)
{
    int status = gnutls_handshake(transport->session);
    transport->handshaking = status < 0;
    if (status >= 0 || status == GNUTLS_E_AGAIN)
        return NULL;
    gnutls_alert_send_appropriate(transport->session, status);
    return gnutls_strerror(status);
}

static ssize_t fail_with(ssize_t status)
{
    errno = status == GNUTLS_E_AGAIN ? EAGAIN : EPROTO;
    return -1;
}

ssize_t transport_receive(struct transport *transport, char *buffer, size_t capacity)
{
    if (!transport->session)
        return recv(transport->fd, buffer, capacity, 0);
    size_t size = 0;
    while (size < capacity) {
        ssize_t got = gnutls_record_recv(transport->session, buffer + size, capacity - size);
        if (got == 0 || got == GNUTLS_E_PREMATURE_TERMINATION)
            break;
        /* GnuTLS says so too after a message of its own, with more input waiting behind it. */
        if (got == GNUTLS_E_AGAIN && recv(transport->fd, &(char){0}, 1, MSG_PEEK) > 0)
            continue;
        if (got < 0)
            return size && got == GNUTLS_E_AGAIN ? (ssize_t)size : fail_with(got);
        size += (size_t)got;
    }
    return (ssize_t)size;
}

ssize_t transport_send(struct transport *transport, struct iovec *pieces, size_t count)
{
    if (!transport->session)
        return sendmsg(transport->fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count},
                       MSG_NOSIGNAL);
    char record[RECORD_BYTES_MAX];
    size_t size = 0;
    for (size_t i = 0; i < count && size < sizeof record; i++) {
        size_t part = MIN(pieces[i].iov_len, sizeof record - size);
        memcpy(record + size, pieces[i].iov_base, part);
        size += part;
    }
    ssize_t sent = gnutls_record_send(transport->session, record, size);
    return sent < 0 ? fail_with(sent) : sent;
}
