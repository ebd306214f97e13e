/* Every fixed limit that a client can meet, and the count that holds a page to its limits. The
 * limits that a flag changes are in control.h. */
#pragma once

#include "pipeline/base/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,

    VALUE_BYTES_MAX = MIB,
    JSON_BODY_BYTES_MAX = 8 * MIB,
    PATH_BYTES_MAX = 2048,
    ACL_BYTES_MAX = 16 * KIB,
    USER_BYTES_MAX = 256,
    IDENTITY_CREDENTIALS_MAX = 64,
    PASSWORD_BYTES_MAX = 1024,
    USERS_MAX = 100000, /* Stored ones, with those that are removed. */
    USER_GRANTS_MAX = 256,
    USER_TOKENS_MAX = 1000,
    TOKEN_NOTE_BYTES_MAX = 256,
    MULTI_OPS_MAX = 10000,

    /* Each of the two reserves at the top of --max-tree-bytes is this part of it. */
    TREE_RESERVE_DIVISOR = 32,

    /* One of this size neither waits behind long requests, nor is refused for their room. */
    QUICK_REQUEST_BYTES_MAX = 16 * KIB,

    /* One transaction with its reply, and so also one session's ephemeral nodes. */
    TXN_CHANGES_MAX = 100000,
    TXN_BYTES_MAX = 32 * MIB,
    /* What one transaction may look at, beyond what it changes or shows. */
    EXAMINED_NODES_MAX = 1000000,

    /* What an undo reads of the past, without the long values that have not changed. */
    SOURCE_NODES_MAX = 250000,
    SOURCE_BYTES_MAX = 40 * MIB,
    /* Of the nodes that an undo leaves: so many for lack of rights, and so many others. */
    SKIPPED_LISTED_MAX = 1000,

    /* The memory for idempotency records, which users share as base/fair.h says. */
    IDEMPOTENCY_SMALL_ANSWER_BYTES_MAX = KIB,
    IDEMPOTENCY_SMALL_ROOM_BYTES = 256 * MIB,
    IDEMPOTENCY_LARGE_ROOM_BYTES = 64 * MIB,
    /* How far a key's time may be behind and ahead of the leader's. Together they are the ten
     * minutes for which a record is promised, so that no duplicate is taken after it has gone. */
    IDEMPOTENCY_AGE_MS_MAX = 540 * 1000,
    IDEMPOTENCY_LEAD_MS_MAX = 60 * 1000,
    /* The rest of its life allows for the commit and for skew between gateways. */
    IDEMPOTENCY_RECORD_LIFE_MS = 630 * 1000,

    /* The last ACLs of deleted nodes, which guard their history. */
    LAST_ACLS_BYTES_MAX = 32 * MIB,

    PAGE_NAMES_DEFAULT = 10000,
    PAGE_ITEMS_DEFAULT = 1000,
    PAGE_ITEMS_MAX = 100000,
    PAGE_BYTES_MAX = 16 * MIB,

    WAIT_MS_MAX = 600 * 1000,
    SESSION_TIMEOUT_MS_MIN = 1000,
    SESSION_TIMEOUT_MS_DEFAULT = 30 * 1000,
    SESSION_TIMEOUT_MS_MAX = 600 * 1000,

    /* One-shot and persistent watches of one connection. */
    CLIENT_WATCH_BYTES_MAX = 256 * MIB,
    /* Each change is looked up at so many of its ancestors, at most. */
    WATCH_DEPTH_MAX = 32,

    /* No write waits longer for a commit that is stuck. */
    WRITE_WAIT_MS_MAX = 10 * 1000,
};

#define NODE_TTL_MS_MAX ((1LL << 40) - 1)

_Static_assert(JSON_BODY_BYTES_MAX < TXN_BYTES_MAX, "a full multi must fit one transaction");
_Static_assert(PATH_BYTES_MAX < 2692, "a path must fit an entry of a PostgreSQL index");

/* What a reply shows stays in memory until it is sent. So with little memory these two shrink as
 * the budget for clients does. */

static inline size_t page_bytes_max(void)
{
    return memory_scale_reply(PAGE_BYTES_MAX);
}

/* What the reads of one multi may return. One node with a page below it always fits. */
static inline size_t multi_read_bytes_max(void)
{
    size_t scaled = memory_scale_reply(TXN_BYTES_MAX);
    size_t one_get = page_bytes_max() + 2 * (size_t)(VALUE_BYTES_MAX + ACL_BYTES_MAX);
    return scaled > one_get ? scaled : one_get;
}

/* How much of a listing or of the log one reply has taken in. */

struct page {
    int32_t limit; /* 0 is none. */
    size_t items, bytes;
    size_t passed_over; /* Examined and left out: that takes time too. */
};

static inline void page_count(struct page *page, size_t bytes)
{
    page->items++;
    page->bytes += bytes;
}

static inline bool page_is_full(const struct page *page)
{
    return page->limit > 0 &&
           (page->items >= (size_t)page->limit || page->bytes >= page_bytes_max() ||
            page->passed_over >= PAGE_ITEMS_MAX);
}

/* Whether a page of the log goes on with a transaction. One that is larger than a page gets a page
 * to itself, since the budget for clients may have room for no more. */
static inline bool page_takes_txn(struct page *page, size_t txn_bytes)
{
    if (page->items > 0 && txn_bytes > page_bytes_max())
        page->bytes += page_bytes_max();
    return !page_is_full(page);
}

/* No budget counts a page until it is sent, so those that are being filled share one page's bytes.
 */
static inline bool page_exceeds_share(const struct page *page, size_t pages)
{
    return page->bytes > page_bytes_max() / pages;
}
