/* ZooKeeper's watches: they belong to a connection, and tell it only that something happened. */
#pragma once

#include "pipeline/model/client.h"
#include "pipeline/model/request.h"
#include "pipeline/state/path_index.h"
#include "pipeline/state/tree.h"

enum { WATCH_KIND_COUNT = 4 };

struct notices {
    /* By kind, so a change meets only those that it fires. */
    struct path_index by_path[WATCH_KIND_COUNT];
    size_t count, added; /* The second since the last run. */
    GQueue leavers;      /* Clients that have gone, and whose watches have not yet. */

    /* Of the transaction being applied. */
    struct notice_board *board; /* NULL until a watch fires. */
    GPtrArray *fired, *hearers;
};

void notices_init(struct notices *notices);
void notices_clear(struct notices *notices);

/* Sets a watch of one kind for the request's client, or fails the request. */
enum status notices_watch(struct notices *notices, struct request *request, const char *path,
                          enum watch_kind kind);

/* Whether the client has a watch of any of these kinds. With `remove` it then has none. */
bool notices_find(struct notices *notices, struct client *client, const char *path, unsigned kinds,
                  bool remove);

/* OP_RESTORE_WATCH. `node` is what is at the op's path, or NULL. */
enum status notices_restore(struct notices *notices, struct request *request, const struct op *op,
                            const struct node *node);

/* The client has gone. If it has many watches, each run removes some. */
void notices_forget(struct notices *notices, struct client *client);
void notices_run(struct notices *notices);

/* Just after a change to a node. `parent` is set for a create or a delete. */
void notices_fire(struct notices *notices, struct txn *txn, const struct change *change,
                  const struct node *parent);

/* After a transaction's last change: tells each client what its watches have met. */
void notices_deliver(struct notices *notices);

void notices_each_path(const struct client *client, void (*visit)(const char *path, void *context),
                       void *context);

/* A path counts once for each kind of watch on it. */
int64_t notices_path_count(const struct notices *notices);
