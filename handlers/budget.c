#include "handlers/budget.h"

#include "pipeline/base/clock.h"
#include "pipeline/base/hash.h"

enum { STALLED_AFTER_MS = 5 * MS_PER_S };

void budget_init(struct budget *budget, size_t limit)
{
    *budget = (struct budget){.limit = limit, .shares = g_hash_table_new(NULL, NULL)};
    shares_init(&budget->by_user, limit);
}

void budget_clear(struct budget *budget)
{
    g_assert(budget->held == 0);
    g_hash_table_unref(budget->shares);
    shares_clear(&budget->by_user);
}

size_t budget_ceiling(const struct budget *budget)
{
    return budget->limit - budget->limit / 32;
}

bool budget_is_tight(const struct budget *budget)
{
    return budget->held > budget->limit - budget->limit / 4;
}

static unsigned rank_of(size_t bytes)
{
    return bytes > HOLDING_BYTES_ASSURED ? g_bit_storage(bytes) : 0;
}

static struct holding *first_but(const GQueue *queue, const struct holding *spared)
{
    const GList *link = queue->head;
    if (link && link->data == spared)
        link = link->next;
    return link ? link->data : NULL;
}

static struct holding *largest_above(const struct budget *budget, unsigned rank,
                                     const struct holding *spared)
{
    struct holding *found = NULL;
    for (unsigned i = HOLDING_RANKS - 1; i > rank && !found; i--)
        found = first_but(&budget->ranks[i], spared);
    return found;
}

static struct holding *longest_stalled(const struct budget *budget, const struct holding *spared)
{
    struct holding *first = first_but(&budget->awaiting, spared);
    return first && clock_steady_ms() - first->awaiting_since_ms > STALLED_AFTER_MS ? first : NULL;
}

void budget_enforce(struct budget *budget)
{
    struct holding *largest;
    while (budget->held > budget->limit && (largest = largest_above(budget, 0, NULL)))
        largest->give_up(largest);
}

static unsigned user_of(const struct holding *holding)
{
    return holding->client->user ? hash_text(holding->client->user) : 0;
}

/* The largest holding of a user that has several. */
static struct holding *largest_of_a_crowd(const struct budget *budget, const struct holding *spared)
{
    for (unsigned rank = HOLDING_RANKS - 1; rank > 0; rank--) {
        for (const GList *link = budget->ranks[rank].head; link; link = link->next) {
            struct holding *other = link->data;
            if (other != spared &&
                shares_held(&budget->by_user, other->user) > other->own + other->shared)
                return other;
        }
    }
    return NULL;
}

bool holding_make_room_to_share(struct holding *holding, size_t counted, size_t in_all)
{
    struct budget *budget = holding->budget;
    size_t ceiling = budget_ceiling(budget);
    while (counted > HOLDING_BYTES_ASSURED && budget->held - holding->own + counted > ceiling) {
        /* Near equals are left alone, or under load none of them would ever finish. But a user's
         * crowd of them must not keep out another user. */
        struct holding *other = largest_above(budget, rank_of(in_all + in_all / 2), holding);
        if (!other && shares_are_modest(&budget->by_user, user_of(holding)))
            other = largest_of_a_crowd(budget, holding);
        if (!other)
            other = longest_stalled(budget, holding);
        if (!other || counted > ceiling)
            return false;
        other->give_up(other);
    }
    return true;
}

bool holding_make_room(struct holding *holding, size_t own)
{
    return holding_make_room_to_share(holding, own, own);
}

static void resize(struct holding *holding, size_t own, size_t shared)
{
    struct budget *budget = holding->budget;
    if (holding->rank)
        shares_give_back(&budget->by_user, holding->user, holding->own + holding->shared);
    budget->held = budget->held - holding->own + own;
    holding->client->held_bytes -= holding->own + holding->shared;
    holding->client->held_bytes += own + shared;
    holding->own = own;
    holding->shared = shared;

    if (g_steal_pointer(&holding->in_awaiting.data))
        g_queue_unlink(&budget->awaiting, &holding->in_awaiting);
    if (g_steal_pointer(&holding->in_rank.data))
        g_queue_unlink(&budget->ranks[holding->rank], &holding->in_rank);
    holding->rank = rank_of(own + shared);
    if (holding->rank) {
        holding->user = user_of(holding);
        shares_take(&budget->by_user, holding->user, own + shared);
        holding->in_rank.data = holding;
        g_queue_push_tail_link(&budget->ranks[holding->rank], &holding->in_rank);
    }
}

void holding_set(struct holding *holding, size_t own, bool awaits_client)
{
    if (own != holding->own || !awaits_client)
        resize(holding, own, holding->shared);
    if (awaits_client && holding->rank && !holding->in_awaiting.data) {
        holding->in_awaiting.data = holding;
        holding->awaiting_since_ms = clock_steady_ms();
        g_queue_push_tail_link(&holding->budget->awaiting, &holding->in_awaiting);
    }
}

void holding_note_progress(struct holding *holding)
{
    holding_set(holding, holding->own, false);
    holding_set(holding, holding->own, true);
}

size_t budget_weigh_page(const struct budget *budget, size_t bytes)
{
    return MIN(bytes, budget->limit / 3);
}

size_t budget_weigh_txn(const struct budget *budget, const struct txn *txn)
{
    return MIN(sizeof *txn + txn->bytes + txn->count * sizeof(struct change), budget->limit / 2);
}

bool budget_counts(const struct budget *budget, const void *thing)
{
    return g_hash_table_contains(budget->shares, thing);
}

void holding_share(struct holding *holding, const void *thing, size_t bytes)
{
    struct budget *budget = holding->budget;
    size_t holders = GPOINTER_TO_SIZE(g_hash_table_lookup(budget->shares, thing));
    g_hash_table_insert(budget->shares, (void *)thing, GSIZE_TO_POINTER(holders + 1));
    budget->held += holders ? 0 : bytes;
    resize(holding, holding->own, holding->shared + bytes);
}

void holding_unshare(struct holding *holding, const void *thing, size_t bytes)
{
    struct budget *budget = holding->budget;
    size_t holders = GPOINTER_TO_SIZE(g_hash_table_lookup(budget->shares, thing)) - 1;
    if (holders)
        g_hash_table_insert(budget->shares, (void *)thing, GSIZE_TO_POINTER(holders));
    else
        g_hash_table_remove(budget->shares, thing);
    budget->held -= holders ? 0 : bytes;
    resize(holding, holding->own, holding->shared - bytes);
}
