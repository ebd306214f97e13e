#include "handlers/http/delays.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <time.h>

enum {
    /* After a stall, which may be the gateway's own work, any close counts as a hang-up. */
    STALL_MS = 250,
    /* A pause is time that the thread's work does not explain, so that no client can cause one. On
     * a crowded machine, work takes several times its processor time. */
    PAUSE_MS = 1000,
    CROWDING_MAX = 10,
    /* Reading the thread's clock is a system call, so it is not done for each request. */
    CPU_READING_MS = 50,
    FRESH_MS = 50,
    /* A client that closes its sending side this soon after its request may still be reading. */
    HALF_CLOSE_MS = 200,
    /* The same for a write that was still unread by then, which a refusal costs only a retry. */
    UNREAD_HALF_CLOSE_MS = 30,
    /* The kernel counts a socket's times in ticks. */
    KERNEL_TICK_MS = 10,
};

static int64_t thread_cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * MS_PER_S + used.tv_nsec / (1000L * US_PER_MS);
}

static bool has_unread_input(const struct connection *connection)
{
    int bytes = 0;
    return ioctl(waiter_socket(&connection->waiter), FIONREAD, &bytes) == 0 && bytes > 0;
}

static void mark_waiting(struct listener *listener, enum delay delay)
{
    for (GList *link = listener->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        if (connection->delay < delay && (connection->may_write || has_unread_input(connection)))
            connection->delay = delay;
    }
}

void delays_look(struct listener *listener)
{
    int64_t now_ms = clock_steady_ms();
    int64_t away_ms = listener->looked_ms ? now_ms - listener->looked_ms : 0;
    listener->looked_ms = now_ms;
    if (now_ms - listener->cpu_read_ms < CPU_READING_MS)
        return;
    int64_t cpu_ms = thread_cpu_ms();
    int64_t work_ms = MAX(cpu_ms - listener->cpu_ms - CPU_READING_MS, 0);
    listener->cpu_ms = cpu_ms;
    listener->cpu_read_ms = now_ms;
    if (away_ms - CROWDING_MAX * work_ms >= PAUSE_MS) {
        g_warning("this gateway was paused for %" G_GINT64_FORMAT
                  " ms, and refuses the writes that waited for it",
                  away_ms);
        listener->woke_ms = now_ms;
        mark_waiting(listener, DELAY_PAUSED);
    } else if (away_ms >= STALL_MS) {
        mark_waiting(listener, DELAY_STALLED);
    }
}

static struct tcp_info socket_times(const struct connection *connection)
{
    struct tcp_info info = {0};
    getsockopt(waiter_socket(&connection->waiter), IPPROTO_TCP, TCP_INFO, &info,
               &(socklen_t){sizeof info});
    return info;
}

void delays_note_backlog(struct connection *connection)
{
    struct listener *listener = connection->listener;
    delays_look(listener);
    int64_t age_ms = socket_times(connection).tcpi_last_data_recv;
    bool in_pause = listener->looked_ms - age_ms <= listener->woke_ms + KERNEL_TICK_MS;
    if ((in_pause || age_ms >= STALL_MS) && has_unread_input(connection))
        connection->delay = in_pause ? DELAY_PAUSED : DELAY_STALLED;
}

static int socket_events(int fd)
{
    struct pollfd watched = {fd, POLLRDHUP, 0};
    poll(&watched, 1, 0);
    return watched.revents;
}

static bool may_be_half_close(const struct connection *connection)
{
    return connection->delay == DELAY_NONE && !connection->hung_up && !connection->half_closed &&
           connection->listener->looked_ms - connection->received_ms <= HALF_CLOSE_MS;
}

bool delays_client_has_left(struct connection *connection)
{
    delays_look(connection->listener);
    if (connection->delay == DELAY_PAUSED)
        return true;
    int fd = waiter_socket(&connection->waiter);
    int events = socket_events(fd);
    if (events == POLLRDHUP && may_be_half_close(connection)) {
        /* Both kinds of close look the same until something is sent. An urgent byte is no part of
         * the stream that the client reads, and a socket that is closed answers it with a reset. */
        connection->half_closed = true;
        send(fd, "\n", 1, MSG_OOB | MSG_NOSIGNAL);
        events = socket_events(fd);
    }
    return events != 0 && !(events == POLLRDHUP && connection->half_closed);
}

static bool has_just_arrived(const struct connection *connection, int64_t now_ms)
{
    return now_ms - connection->heard_ms <= KERNEL_TICK_MS && connection->delay == DELAY_NONE &&
           !connection->hung_up &&
           connection->listener->looked_ms - connection->received_ms < FRESH_MS;
}

bool delays_write_may_begin(struct connection *connection)
{
    /* Only the kernel knows of a stall that is shorter than the loop's own sleep. Its answer lasts
     * for a tick, which spares a busy connection most of these calls. */
    int64_t now_ms = clock_steady_ms();
    if (has_just_arrived(connection, now_ms))
        return true;
    struct tcp_info times = socket_times(connection);
    connection->heard_ms = now_ms - times.tcpi_last_data_recv;
    if (has_just_arrived(connection, now_ms))
        return true;
    /* A distant client's reset would come too late, so the time of its close decides. With nothing
     * sent since the request, the last acknowledgement is the one that came with that close. */
    bool closed_later =
        times.tcpi_last_data_sent >= times.tcpi_last_data_recv &&
        times.tcpi_last_data_recv >= times.tcpi_last_ack_recv + UNREAD_HALF_CLOSE_MS &&
        socket_events(waiter_socket(&connection->waiter));
    return !closed_later && !delays_client_has_left(connection);
}
