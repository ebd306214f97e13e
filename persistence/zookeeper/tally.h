/* Tells of the nodes that share a trouble: of the first few by path, and then how many more. */
#pragma once

#include <glib.h>

struct tally {
    const char *trouble; /* Follows the path. */
    size_t count;
};

/* Warns of one node. `detail` may be NULL. */
void tally_add(struct tally *tally, const char *path, const char *detail);

void tally_finish(const struct tally *tally);
