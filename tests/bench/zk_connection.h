/* The client's end of a ZooKeeper session on loopback: as much of it as a load generator needs.
 * Any surprise, an error reply included, ends the process with a message. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum zk_opcode { ZK_CREATE = 1, ZK_DELETE = 2, ZK_GET = 4, ZK_SET = 5, ZK_CLOSE = -11 };

struct zk_connection {
    int fd;
    int32_t sent, received; /* Counts of requests and replies, and so the last xid of each. */
    GString *in, *out;
};

G_NORETURN void die(const char *format, ...) G_GNUC_PRINTF(1, 2);

void zk_open(struct zk_connection *connection, int port);
void zk_close(struct zk_connection *connection);

/* Queues a request. Only a create and a set use `value`. */
void zk_queue(struct zk_connection *connection, enum zk_opcode opcode, const char *path,
              const GString *value);

/* Sends what the socket takes at once, and returns whether that was all. */
bool zk_send(struct zk_connection *connection);

/* Waits for input, and counts the whole replies in `received`. */
void zk_receive(struct zk_connection *connection);

/* Sends what is queued and waits for every reply. For a few small requests only. */
void zk_finish(struct zk_connection *connection);
