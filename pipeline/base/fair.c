#include "pipeline/base/fair.h"

enum { RESERVE_DIVISOR = 4, MODEST_DIVISOR = 16 };

struct fair_user {
    unsigned key;
    GSequence *items;
    int64_t item_now;    /* The work that an item which always waited would have had. */
    int64_t start;       /* When its first item began, in the queue's count of work. */
    struct deadline end; /* When that item would end. */
};

void fair_queue_init(struct fair_queue *queue)
{
    *queue =
        (struct fair_queue){.users = g_hash_table_new(NULL, NULL), .order = g_sequence_new(NULL)};
}

void fair_queue_clear(struct fair_queue *queue)
{
    g_assert(queue->length == 0);
    g_hash_table_unref(queue->users);
    g_sequence_free(queue->order);
}

static struct fair_item *first_item(const struct fair_user *user)
{
    return CONTAINER_OF(deadlines_first(user->items), struct fair_item, end);
}

/* Puts the user where its first item belongs, or forgets it if it has none. */
static void place_user(struct fair_queue *queue, struct fair_user *user)
{
    if (!g_sequence_is_empty(user->items)) {
        deadline_set(queue->order, &user->end, user->start + (int64_t)first_item(user)->work);
        return;
    }
    deadline_clear(&user->end);
    g_hash_table_remove(queue->users, GUINT_TO_POINTER(user->key));
    g_sequence_free(user->items);
    g_free(user);
}

void fair_queue_push(struct fair_queue *queue, struct fair_item *item, unsigned user, size_t work)
{
    struct fair_user *owner = g_hash_table_lookup(queue->users, GUINT_TO_POINTER(user));
    if (!owner) {
        owner = g_new(struct fair_user, 1);
        *owner = (struct fair_user){user, g_sequence_new(NULL), .start = queue->now};
        g_hash_table_insert(queue->users, GUINT_TO_POINTER(user), owner);
    }
    item->user = owner;
    item->work = MAX(work, 1);
    deadline_set(owner->items, &item->end, owner->item_now + (int64_t)item->work);
    queue->length++;
    if (first_item(owner) == item)
        place_user(queue, owner);
}

void fair_queue_remove(struct fair_queue *queue, struct fair_item *item)
{
    struct fair_user *user = g_steal_pointer(&item->user);
    if (!user)
        return;
    deadline_clear(&item->end);
    queue->length--;
    place_user(queue, user);
}

struct fair_item *fair_queue_pop(struct fair_queue *queue)
{
    if (queue->length == 0)
        return NULL;
    struct fair_user *user = CONTAINER_OF(deadlines_first(queue->order), struct fair_user, end);
    struct fair_item *item = first_item(user);
    user->start = user->end.due_ms;
    user->item_now += 1 + (int64_t)item->work / g_sequence_get_length(user->items);
    queue->now = MAX(queue->now, user->start);
    fair_queue_remove(queue, item);
    return item;
}

size_t fair_queue_length_of(const struct fair_queue *queue, unsigned user)
{
    const struct fair_user *owner = g_hash_table_lookup(queue->users, GUINT_TO_POINTER(user));
    return owner ? (size_t)g_sequence_get_length(owner->items) : 0;
}

void shares_init(struct shares *shares, size_t limit)
{
    *shares = (struct shares){.limit = limit, .by_user = g_hash_table_new(NULL, NULL)};
}

void shares_clear(struct shares *shares)
{
    g_hash_table_unref(shares->by_user);
}

size_t shares_held(const struct shares *shares, unsigned user)
{
    return user == shares->last_user
               ? shares->last_share
               : GPOINTER_TO_SIZE(g_hash_table_lookup(shares->by_user, GUINT_TO_POINTER(user)));
}

static size_t *share_to_change(struct shares *shares, unsigned user)
{
    if (user != shares->last_user) {
        void *key = GUINT_TO_POINTER(shares->last_user);
        if (shares->last_share)
            g_hash_table_insert(shares->by_user, key, GSIZE_TO_POINTER(shares->last_share));
        else
            g_hash_table_remove(shares->by_user, key);
        shares->last_share = shares_held(shares, user);
        shares->last_user = user;
    }
    return &shares->last_share;
}

void shares_take(struct shares *shares, unsigned user, size_t amount)
{
    if (shares->total >= shares->limit && shares_are_modest(shares, user))
        shares->reserved += amount;
    shares->total += amount;
    *share_to_change(shares, user) += amount;
}

void shares_give_back(struct shares *shares, unsigned user, size_t amount)
{
    shares->total -= amount;
    *share_to_change(shares, user) -= amount;
    if (shares->reserved && shares_are_modest(shares, user))
        shares->reserved -= MIN(amount, shares->reserved);
    shares->reserved = MIN(shares->reserved, shares->total - MIN(shares->limit, shares->total));
}

bool shares_are_modest(const struct shares *shares, unsigned user)
{
    return shares_held(shares, user) < shares->limit / MODEST_DIVISOR;
}

bool shares_are_spent(const struct shares *shares, unsigned user)
{
    return shares->total >= shares->limit && (shares->reserved >= shares->limit / RESERVE_DIVISOR ||
                                              !shares_are_modest(shares, user));
}
