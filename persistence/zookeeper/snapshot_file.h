/* ZooKeeper's snapshot: a header, the sessions, the ACLs by number, the nodes with each parent
 * before its children, and a seal, which is the Adler-32 of all before it and a "/". From 3.6 on
 * the tree's digest and another seal may follow, and from 3.9 on the last zxid and a third. */
#pragma once

#include "persistence/zookeeper/image.h"
#include "pipeline/state/state.h"

#include <stdio.h>

/* `zxid` is the one in the file's name. NULL if the file is cut short or damaged. */
struct image *snapshot_file_read(GBytes *file, int64_t zxid, progress_shower *show, GError **error);

/* The caller looks for errors on the stream. */
void snapshot_file_write(FILE *stream, const struct state *state);
