#include "pipeline/final/notices.h"

#include "pipeline/base/hash.h"
#include "pipeline/model/limits.h"

/* About what a watch takes in memory, apart from its path. */
enum { WATCH_BYTES_FIXED = 300 };

/* The watches of one kind on one path. A client's `watches` is a set of these. */
struct watched {
    enum watch_kind kind;
    GHashTable *clients; /* A set, never empty. */
    char path[];
};

struct notice {
    enum notice_type type;
    const char *path;
    const struct acl *acl;
    int64_t zxid;
};

static GHashTable *table_of(const struct notices *notices, unsigned kind)
{
    return notices->by_path[g_bit_nth_lsf(kind, -1)];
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
    *notices = (struct notices){0};
    for (size_t i = 0; i < WATCH_KIND_COUNT; i++)
        notices->by_path[i] = g_hash_table_new_full(hash_text, g_str_equal, NULL, watched_free);
}

void notices_clear(struct notices *notices)
{
    for (size_t i = 0; i < WATCH_KIND_COUNT; i++)
        g_hash_table_unref(notices->by_path[i]);
}

static struct watched *find_or_add(struct notices *notices, const char *path, enum watch_kind kind)
{
    struct watched *watched = g_hash_table_lookup(table_of(notices, kind), path);
    if (watched)
        return watched;
    size_t size = strlen(path) + 1;
    watched = g_malloc(sizeof *watched + size);
    *watched = (struct watched){kind, g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(table_of(notices, kind), memcpy(watched->path, path, size), watched);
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
    struct watched *watched = find_or_add(notices, path, kind);
    if (!client->watches)
        client->watches = g_hash_table_new(NULL, NULL);
    g_hash_table_add(watched->clients, client);
    g_hash_table_add(client->watches, watched);
    client->watch_bytes += watch_bytes(path);
    notices->count++;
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
        g_hash_table_remove(table_of(notices, watched->kind), watched->path);
}

bool notices_find(struct notices *notices, struct client *client, const char *path, unsigned kinds,
                  bool remove)
{
    bool found = false;
    for (unsigned kind = 1; kind & WATCH_ANY; kind <<= 1) {
        struct watched *watched =
            kind & kinds ? g_hash_table_lookup(table_of(notices, kind), path) : NULL;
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

void notices_forget(struct notices *notices, struct client *client)
{
    if (!client->watches)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, client->watches);
    for (void *watched; g_hash_table_iter_next(&iterator, &watched, NULL);)
        leave(notices, watched, client);
    g_clear_pointer(&client->watches, g_hash_table_unref);
}

static void tell(struct client *client, const struct notice *notice)
{
    if (acl_allows(notice->acl, client->identity, PERMISSION_READ))
        client->notify(client, notice->type, notice->path, notice->zxid);
}

/* What a one-shot watch would have fired while its client was away, or 0. */
static enum notice_type missed_notice(const struct op *op, const struct node *node)
{
    if (op->watch == WATCH_EXISTENCE)
        return node ? NOTICE_CREATED : 0;
    if (op->watch != WATCH_DATA && op->watch != WATCH_CHILDREN)
        return 0;
    if (!node)
        return NOTICE_DELETED;
    if (op->watch == WATCH_DATA)
        return node->content.stat.mzxid > op->zxid ? NOTICE_DATA_CHANGED : 0;
    return node->content.stat.pzxid > op->zxid ? NOTICE_CHILDREN_CHANGED : 0;
}

enum status notices_restore(struct notices *notices, struct request *request, const struct op *op,
                            const struct node *node)
{
    enum notice_type missed = missed_notice(op, node);
    if (!missed)
        return notices_watch(notices, request, op->path,
                             op->watch == WATCH_EXISTENCE ? WATCH_DATA : op->watch);
    if (can_hear(request->client))
        tell(request->client,
             &(struct notice){missed, op->path, node ? node->content.acl : acl_open(), ZXID_NOW});
    return STATUS_OK;
}

static void fire(struct notices *notices, enum watch_kind kind, const char *watched_path,
                 const struct notice *notice)
{
    GHashTable *table = table_of(notices, kind);
    struct watched *watched = g_hash_table_lookup(table, watched_path);
    if (!watched)
        return;
    bool one_shot = kind == WATCH_DATA || kind == WATCH_CHILDREN;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, watched->clients);
    for (struct client *client; g_hash_table_iter_next(&iterator, (void **)&client, NULL);) {
        if (client->last_notice != notices->serial)
            tell(client, notice);
        client->last_notice = notices->serial;
        if (one_shot) {
            g_hash_table_remove(client->watches, watched);
            discount(notices, watched, client);
        }
    }
    if (one_shot)
        g_hash_table_remove(table, watched_path);
}

void notices_fire(struct notices *notices, int64_t zxid, const struct change *change,
                  const struct node *parent)
{
    if (notices->count == 0 || change->type == CHANGE_SET_ACL)
        return;
    static const enum notice_type types[] = {[CHANGE_CREATE] = NOTICE_CREATED,
                                             [CHANGE_SET] = NOTICE_DATA_CHANGED,
                                             [CHANGE_DELETE] = NOTICE_DELETED};
    struct notice notice = {types[change->type], change->node.path, change->node.acl, zxid};
    notices->serial++;
    fire(notices, WATCH_DATA, notice.path, &notice);
    fire(notices, WATCH_PERSISTENT, notice.path, &notice);
    if (change->type == CHANGE_DELETE)
        fire(notices, WATCH_CHILDREN, notice.path, &notice);
    g_autofree char *ancestor = g_strdup(notice.path);
    do
        fire(notices, WATCH_RECURSIVE, ancestor, &notice);
    while (path_climb(ancestor));

    if (parent) {
        g_autofree char *path = path_parent(notice.path);
        notice = (struct notice){NOTICE_CHILDREN_CHANGED, path, parent->content.acl, zxid};
        notices->serial++;
        fire(notices, WATCH_CHILDREN, path, &notice);
        fire(notices, WATCH_PERSISTENT, path, &notice);
    }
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
        count += g_hash_table_size(notices->by_path[i]);
    return count;
}
