/* The one budget for the memory that both ports hold on their clients' behalf.
 *
 * What can wait or be refused asks for room first. What cannot, such as a watch event, is counted
 * afterwards, and then whoever holds most must give it up. Small holdings are never touched, so
 * pings and ordinary requests always pass. */
#pragma once

#include "pipeline/base/fair.h"
#include "pipeline/model/client.h"
#include "pipeline/model/data/txn.h"
#include "pipeline/model/limits.h"

enum { HOLDING_BYTES_ASSURED = 16 * KIB, HOLDING_RANKS = 65 };

struct budget {
    size_t limit, held;
    int64_t drops; /* How often a client has lost a request or its connection for the budget. */

    GHashTable *shares;          /* What several may hold -> how many do. */
    GQueue ranks[HOLDING_RANKS]; /* The large holdings, by the bit length of their size. */
    struct shares by_user;       /* Of the large holdings. */
    GQueue awaiting;             /* Those that wait for their client, longest first. */
};

struct holding {
    /* The holder sets these three, and leaves the rest zero. */
    struct budget *budget;
    struct client *client;
    /* Must make the holding smaller. It may run inside a callback of the pipeline. */
    void (*give_up)(struct holding *holding);

    size_t own, shared;
    unsigned rank; /* 0 while it is small. */
    unsigned user; /* Whose share it is counted in, while it is large. */
    int64_t awaiting_since_ms;
    GList in_rank, in_awaiting;
};

void budget_init(struct budget *budget, size_t limit);
void budget_clear(struct budget *budget);

/* The most that can be asked for. The rest is for what cannot ask. */
size_t budget_ceiling(const struct budget *budget);

/* Whether so much is held that those who can be slowed should be. */
bool budget_is_tight(const struct budget *budget);

/* Makes the largest holdings give up, until the total is within the limit. */
void budget_enforce(struct budget *budget);

/* Whether the holding's own bytes may become `own`. To that end, others give up who hold much
 * more, or whose clients have stopped moving; and for a user who holds little, all but one of
 * another user's large holdings. */
bool holding_make_room(struct holding *holding, size_t own);

/* The same for a holding that is to have `in_all` bytes with those that it will share, of which the
 * budget will have to count `counted`. */
bool holding_make_room_to_share(struct holding *holding, size_t counted, size_t in_all);

/* `awaits_client` says that only the client's reading or sending can free the bytes. */
void holding_set(struct holding *holding, size_t own, bool awaits_client);

/* Its client has read something, so it does not count as stalled. */
void holding_note_progress(struct holding *holding);

/* What a page of so many bytes counts as. None can be asked for in parts, so that is never more
 * than a third of the limit. */
size_t budget_weigh_page(const struct budget *budget, size_t bytes);

/* What a transaction counts as. A watcher has to get past each one, so that is never more than half
 * of the limit. */
size_t budget_weigh_txn(const struct budget *budget, const struct txn *txn);

/* Whether some holding shares it already. */
bool budget_counts(const struct budget *budget, const void *thing);

/* For a value or a transaction, which the budget counts once however many hold it. */
void holding_share(struct holding *holding, const void *thing, size_t bytes);
void holding_unshare(struct holding *holding, const void *thing, size_t bytes);
