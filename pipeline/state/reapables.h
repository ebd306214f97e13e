/* When to look at each container and TTL node that may have run its course. */
#pragma once

#include "pipeline/base/deadlines.h"
#include "pipeline/model/node_stat.h"

struct reapables {
    GHashTable *by_path;
    GSequence *deadlines; /* In Unix time. */
};

/* The Unix time from which a node in this state is to be deleted, or INT64_MAX. */
int64_t node_stat_reap_time_ms(const struct node_stat *stat);

void reapables_init(struct reapables *reapables);
void reapables_clear(struct reapables *reapables);

/* INT64_MAX forgets the path. */
void reapables_schedule(struct reapables *reapables, const char *path, int64_t due_ms);

/* Forgets and returns a path that is due, for the caller to free; or NULL. */
char *reapables_take_due(struct reapables *reapables, int64_t now_ms);
