/* ZooKeeper's folders. Each has a folder version-2, with the files snapshot.ZXID and log.ZXID in
 * it, and either of the two may be named. */
#pragma once

#include "persistence/zookeeper/image.h"
#include "pipeline/state/state.h"

struct data_dir_source {
    const char *data_dir;
    const char *log_dir; /* NULL if the logs are with the snapshots. */
    bool snapshot_only;
    bool may_be_running; /* Otherwise a log that is open for writing is an error. */
    progress_shower *show;
};

/* The newest snapshot that is whole, with the logs after it. Changes no file, and logs what it
 * reads and passes over. The image's zxid is the last that a client of that server can have seen.
 */
struct image *data_dir_read(const struct data_dir_source *source, GError **error);

/* Fails if ZooKeeper has kept anything in the folder. It need not exist. */
bool data_dir_check_unused(const char *data_dir, GError **error);

/* Writes a snapshot, whole or not at all, and returns its path for the caller to free. */
char *data_dir_write(const char *data_dir, const struct state *state, GError **error);
