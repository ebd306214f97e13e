/* usage: relay PORT TARGET_PORT DELAY_US
 *
 * Passes TCP connections on 127.0.0.1 through, and holds every byte for the delay, as a network
 * would. It needs no rights, which netem does. */
#include <arpa/inet.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { CHUNK_BYTES = 256 * 1024, NS_PER_US = 1000 };

struct chunk {
    int64_t due_us;
    ssize_t size;
    char bytes[];
};

/* One direction of one connection. Owns both descriptors. */
struct flow {
    int from, to;
};

static int64_t delay_us;

static bool pass_due(GQueue *held, int to)
{
    const struct chunk *first;
    while ((first = g_queue_peek_head(held)) && first->due_us <= g_get_monotonic_time()) {
        g_autofree struct chunk *chunk = g_queue_pop_head(held);
        if (chunk->size <= 0 || write(to, chunk->bytes, (size_t)chunk->size) != chunk->size)
            return false;
    }
    return true;
}

static void *run_flow(void *argument)
{
    g_autofree struct flow *flow = argument;
    g_autofree char *buffer = g_malloc(CHUNK_BYTES);
    GQueue held = G_QUEUE_INIT;
    struct pollfd input = {flow->from, POLLIN, 0};
    while (pass_due(&held, flow->to)) {
        const struct chunk *first = g_queue_peek_head(&held);
        int64_t now_us = g_get_monotonic_time();
        int64_t wait_us = first ? MAX(first->due_us - now_us, 0) : 0;
        struct timespec wait = {wait_us / G_USEC_PER_SEC, wait_us % G_USEC_PER_SEC * NS_PER_US};
        if (ppoll(&input, 1, first ? &wait : NULL, NULL) <= 0)
            continue;
        ssize_t size = read(flow->from, buffer, CHUNK_BYTES);
        size = MAX(size, 0);
        struct chunk *chunk = g_malloc(sizeof *chunk + (size_t)size);
        *chunk = (struct chunk){g_get_monotonic_time() + delay_us, size};
        memcpy(chunk->bytes, buffer, (size_t)size);
        g_queue_push_tail(&held, chunk);
        input.fd = size > 0 ? input.fd : -1;
    }
    g_queue_clear_full(&held, g_free);
    shutdown(flow->to, SHUT_RDWR);
    close(flow->from);
    close(flow->to);
    return NULL;
}

static void start_flow(int from, int to)
{
    setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct flow *flow = g_new(struct flow, 1);
    *flow = (struct flow){dup(from), dup(to)};
    g_thread_unref(g_thread_new("flow", run_flow, flow));
}

static struct sockaddr_in loopback(const char *port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)g_ascii_strtoll(port, NULL, 10)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: relay PORT TARGET_PORT DELAY_US\n", stderr);
        return 2;
    }
    struct sockaddr_in own = loopback(argv[1]);
    struct sockaddr_in target = loopback(argv[2]);
    delay_us = g_ascii_strtoll(argv[3], NULL, 10);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_TIMERSLACK, 1);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&own, sizeof own) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        perror("relay");
        return 1;
    }
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(server, (struct sockaddr *)&target, sizeof target) == 0) {
            start_flow(client, server);
            start_flow(server, client);
        }
        close(server);
    }
    return 1;
}
