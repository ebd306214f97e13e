#include "persistence/zookeeper/tally.h"

enum { PATHS_SHOWN = 20 };

void tally_add(struct tally *tally, const char *path, const char *detail)
{
    if (++tally->count <= PATHS_SHOWN)
        g_warning("%s %s%s%s", path, tally->trouble, detail ? ": " : "", detail ? detail : "");
}

void tally_finish(const struct tally *tally)
{
    if (tally->count > PATHS_SHOWN)
        g_warning("and each of %zu more nodes %s", tally->count - PATHS_SHOWN, tally->trouble);
}
