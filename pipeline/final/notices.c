#include "pipeline/final/notices.h"

#include "pipeline/model/access/permission.h"

/* About what a watch takes in memory, apart from its path. */
enum { WATCH_BYTES_FIXED = 300 };

/* So few take less memory as bytes than as a feed. */
enum { NOTICES_AT_ONCE_MAX = 8 };

enum { FORGOTTEN_AT_ONCE_MAX = 100, FORGOTTEN_A_RUN = 5000 };

/* The watches of one kind on one path. A client's `watches` is a set of these. */
struct watched {
    enum watch_kind kind;
    GHashTable *clients; /* A set, never empty. */
    GArray *places;      /* On the board, of the notices that it has met; or NULL. */
    char path[];
};

static struct path_index *index_of(struct notices *notices, unsigned kind)
{
    return &notices->by_path[g_bit_nth_lsf(kind, -1)];
}

static size_t watch_bytes(const char *path)
{
    return WATCH_BYTES_FIXED + strlen(path);
}

static void watched_free(void *watched)
{
    g_hash_table_unref(((struct watched *)watched)->clients);
    g_free(watched);
}

void notices_init(struct notices *notices)
{
    *notices = (struct notices){.fired = g_ptr_array_new(), .hearers = g_ptr_array_new()};
    for (size_t i = 0; i < WATCH_KIND_COUNT; i++)
        path_index_init(&notices->by_path[i], watched_free);
}

void notices_clear(struct notices *notices)
{
    while (notices->leavers.length)
        notices_run(notices);
    for (size_t i = 0; i < WATCH_KIND_COUNT; i++)
        path_index_clear(&notices->by_path[i]);
    g_ptr_array_unref(notices->fired);
    g_ptr_array_unref(notices->hearers);
}

static struct watched *find_or_add(struct notices *notices, const char *path, enum watch_kind kind)
{
    struct watched *watched = path_index_find(index_of(notices, kind), path);
    if (watched)
        return watched;
    size_t size = strlen(path) + 1;
    watched = g_malloc(sizeof *watched + size);
    *watched = (struct watched){kind, g_hash_table_new(NULL, NULL), NULL};
    path_index_add(index_of(notices, kind), memcpy(watched->path, path, size), watched);
    return watched;
}

static bool can_hear(const struct client *client)
{
    return client && client->notify && !client->disconnected;
}

enum status notices_watch(struct notices *notices, struct request *request, const char *path,
                          enum watch_kind kind)
{
    struct client *client = request->client;
    if (!can_hear(client) || notices_find(notices, client, path, kind, false))
        return STATUS_OK;
    if (client->watch_bytes + watch_bytes(path) > CLIENT_WATCH_BYTES_MAX)
        return request_fail(request, STATUS_TOO_LARGE, path,
                            "a connection's watches are limited to %d bytes",
                            CLIENT_WATCH_BYTES_MAX);
    if (kind == WATCH_RECURSIVE && path_depth(path) > WATCH_DEPTH_MAX)
        return request_fail(request, STATUS_TOO_LARGE, path,
                            "a recursive watch's path is limited to %d names", WATCH_DEPTH_MAX);
    struct watched *watched = find_or_add(notices, path, kind);
    if (!client->watches)
        client->watches = g_hash_table_new(NULL, NULL);
    g_hash_table_add(watched->clients, client);
    g_hash_table_add(client->watches, watched);
    client->watch_bytes += watch_bytes(path);
    notices->count++;
    notices->added++;
    return STATUS_OK;
}

static void discount(struct notices *notices, const struct watched *watched, struct client *client)
{
    client->watch_bytes -= watch_bytes(watched->path);
    notices->count--;
}

/* Leaves the client's own set to the caller. */
static void leave(struct notices *notices, struct watched *watched, struct client *client)
{
    discount(notices, watched, client);
    g_hash_table_remove(watched->clients, client);
    if (g_hash_table_size(watched->clients) == 0)
        path_index_remove(index_of(notices, watched->kind), watched->path);
}

bool notices_find(struct notices *notices, struct client *client, const char *path, unsigned kinds,
                  bool remove)
{
    bool found = false;
    for (unsigned kind = 1; kind & WATCH_ANY; kind <<= 1) {
        struct watched *watched =
            kind & kinds ? path_index_find(index_of(notices, kind), path) : NULL;
        if (!watched || !g_hash_table_contains(watched->clients, client))
            continue;
        found = true;
        if (remove) {
            g_hash_table_remove(client->watches, watched);
            leave(notices, watched, client);
        }
    }
    return found;
}

/* Stops when the count of all watches is down to `floor`. Returns whether the client has none. */
static bool forget_some(struct notices *notices, struct client *client, size_t floor)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, client->watches);
    for (void *watched; g_hash_table_iter_next(&iterator, &watched, NULL);) {
        if (notices->count <= floor)
            return false;
        g_hash_table_iter_remove(&iterator);
        leave(notices, watched, client);
    }
    g_clear_pointer(&client->watches, g_hash_table_unref);
    return true;
}

void notices_forget(struct notices *notices, struct client *client)
{
    if (!client->watches)
        return;
    if (g_hash_table_size(client->watches) <= FORGOTTEN_AT_ONCE_MAX)
        forget_some(notices, client, 0);
    else
        g_queue_push_tail(&notices->leavers, client_ref(client));
}

void notices_run(struct notices *notices)
{
    /* More than have come, or clients that keep reconnecting could outrun it. */
    size_t floor = notices->count - MIN(notices->count, FORGOTTEN_A_RUN + notices->added);
    notices->added = 0;
    while (notices->leavers.length &&
           forget_some(notices, g_queue_peek_head(&notices->leavers), floor))
        client_unref(g_queue_pop_head(&notices->leavers));
}

/* What a one-shot watch would have fired while its client was away, or 0. */
static enum notice_type missed_notice(const struct op *op, const struct node *node)
{
    if (op->read.watch == WATCH_EXISTENCE)
        return node ? NOTICE_CREATED : 0;
    if (op->read.watch != WATCH_DATA && op->read.watch != WATCH_CHILDREN)
        return 0;
    if (!node)
        return NOTICE_DELETED;
    if (op->read.watch == WATCH_DATA)
        return node->mzxid > op->read.zxid ? NOTICE_DATA_CHANGED : 0;
    return node_content(node).stat.pzxid > op->read.zxid ? NOTICE_CHILDREN_CHANGED : 0;
}

enum status notices_restore(struct notices *notices, struct request *request, const struct op *op,
                            const struct node *node)
{
    /* Even whether a watch is kept would tell of the node. */
    if (!permissions_in_reach(request->identity, op->path, PERMISSION_READ))
        return STATUS_OK;
    enum notice_type missed = missed_notice(op, node);
    if (!missed)
        return notices_watch(notices, request, op->path,
                             op->read.watch == WATCH_EXISTENCE ? WATCH_DATA : op->read.watch);
    struct client *client = request->client;
    if (can_hear(client) &&
        (!node || permission_given(client->identity, op->path, node->acl, PERMISSION_READ)))
        client->notify(client, missed, op->path, ZXID_NOW);
    return STATUS_OK;
}

static bool is_one_shot(const struct watched *watched)
{
    return watched->kind == WATCH_DATA || watched->kind == WATCH_CHILDREN;
}

/* A notice on its way past the watches. It is put on the board when it first meets one. */
struct firing {
    struct notices *notices;
    struct txn *txn;
    struct notice notice;
    bool posted;
};

static void fire(void *item, void *context)
{
    struct watched *watched = item;
    struct firing *firing = context;
    struct notices *notices = firing->notices;
    if (!watched || (watched->places && is_one_shot(watched)))
        return;
    if (!notices->board)
        notices->board = notice_board_new(firing->txn);
    if (!firing->posted) {
        acl_ref(firing->notice.acl);
        g_array_append_val(notices->board->notices, firing->notice);
        firing->posted = true;
    }
    if (!watched->places) {
        watched->places = g_array_new(false, false, sizeof(guint));
        g_ptr_array_add(notices->fired, watched);
    }
    guint place = notices->board->notices->len - 1;
    g_array_append_val(watched->places, place);
}

static void fire_at_path(struct firing *firing, enum watch_kind kind)
{
    fire(path_index_find(index_of(firing->notices, kind), firing->notice.path), firing);
}

void notices_fire(struct notices *notices, struct txn *txn, const struct change *change,
                  const struct node *parent)
{
    if (notices->count == 0 || change->type == CHANGE_SET_ACL)
        return;
    static const enum notice_type types[] = {[CHANGE_CREATE] = NOTICE_CREATED,
                                             [CHANGE_SET] = NOTICE_DATA_CHANGED,
                                             [CHANGE_DELETE] = NOTICE_DELETED};
    const struct node_change *node = &change->node;
    struct firing firing = {
        notices, txn, {types[change->type], node->path, node->acl, txn->zxid}, false};
    fire_at_path(&firing, WATCH_DATA);
    fire_at_path(&firing, WATCH_PERSISTENT);
    if (change->type == CHANGE_DELETE)
        fire_at_path(&firing, WATCH_CHILDREN);
    path_index_climb(index_of(notices, WATCH_RECURSIVE), node->path, fire, &firing);
    if (!parent)
        return;

    g_autofree char *path = path_parent(node->path);
    firing.notice = (struct notice){NOTICE_CHILDREN_CHANGED, path, parent->acl, txn->zxid};
    firing.posted = false;
    fire_at_path(&firing, WATCH_CHILDREN);
    fire_at_path(&firing, WATCH_PERSISTENT);
    if (firing.posted)
        g_ptr_array_add(notices->board->paths, g_steal_pointer(&path));
}

static void fill_feeds(struct notices *notices, struct watched *watched)
{
    g_autoptr(GArray) places = g_steal_pointer(&watched->places);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, watched->clients);
    for (struct client *client; g_hash_table_iter_next(&iterator, (void **)&client, NULL);) {
        if (!client->feed) {
            client->feed = notice_feed_new(notices->board, client->identity);
            g_ptr_array_add(notices->hearers, client);
        }
        notice_feed_add(client->feed, places);
        if (is_one_shot(watched)) {
            g_hash_table_remove(client->watches, watched);
            discount(notices, watched, client);
        }
    }
    if (is_one_shot(watched))
        path_index_remove(index_of(notices, watched->kind), watched->path);
}

static void hand_over_feed(struct client *client)
{
    struct notice_feed *feed = g_steal_pointer(&client->feed);
    if (can_hear(client) && client->notify_many && notice_feed_length(feed) > NOTICES_AT_ONCE_MAX) {
        client->notify_many(client, feed);
        return;
    }
    for (const struct notice *notice; can_hear(client) && (notice = notice_feed_next(feed));)
        client->notify(client, notice->type, notice->path, notice->zxid);
    notice_feed_free(feed);
}

void notices_deliver(struct notices *notices)
{
    if (!notices->board)
        return;
    for (size_t i = 0; i < notices->fired->len; i++)
        fill_feeds(notices, notices->fired->pdata[i]);
    for (size_t i = 0; i < notices->hearers->len; i++)
        hand_over_feed(notices->hearers->pdata[i]);
    g_ptr_array_set_size(notices->fired, 0);
    g_ptr_array_set_size(notices->hearers, 0);
    g_clear_pointer(&notices->board, notice_board_unref);
}

void notices_each_path(const struct client *client, void (*visit)(const char *path, void *context),
                       void *context)
{
    if (!client->watches)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, client->watches);
    for (struct watched *watched; g_hash_table_iter_next(&iterator, (void **)&watched, NULL);)
        visit(watched->path, context);
}

int64_t notices_path_count(const struct notices *notices)
{
    int64_t count = 0;
    for (size_t i = 0; i < WATCH_KIND_COUNT; i++)
        count += g_hash_table_size(notices->by_path[i].table);
    return count;
}
