/* A reply that comes in pages. */
#pragma once

#include "server/client/http/remote.h"

/* The caller sets the first three fields, and zeroes the rest. */
typedef struct pages {
    struct remote *remote;
    GString *target;    /* Owned. */
    const char *cursor; /* The parameter that takes a page's "next". */
    struct answer *answer;
} Pages;

/* The next page, until the next call. NULL at the end, or with `error`. */
const cJSON *pages_next(struct pages *pages, GError **error);

void pages_clear(struct pages *pages);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pages, pages_clear)
