/* How much of a listing or of the log one reply has taken in. */
#pragma once

#include "pipeline/model/limits.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
           (page->items >= (size_t)page->limit || page->bytes >= PAGE_BYTES_MAX ||
            page->passed_over >= PAGE_ITEMS_MAX);
}

/* No budget counts a page until it is sent, so those that are being filled share one page's bytes.
 */
static inline bool page_exceeds_share(const struct page *page, size_t pages)
{
    return page->bytes > PAGE_BYTES_MAX / pages;
}
