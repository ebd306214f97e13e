/* Brings an image up to date from log files, and proves that no transaction is missing between
 * them. */
#pragma once

#include "persistence/zookeeper/image.h"

struct replay {
    struct image *image; /* Borrowed. */
    progress_shower *show;
    size_t bytes_done, bytes_total; /* Of all the files. */

    int64_t logged_zxid;  /* How far the files have reached, perhaps not as far as the image. */
    int64_t transactions; /* That were applied. */
    bool torn;            /* The last file ended in part of a record. */

    /* A transaction that may not be the next, as far as zxids tell, until a digest shows it is. */
    int64_t leap_from, leap_to;
};

/* Files must come in the order of `first_zxid`, the one in their names. The image keeps a reference
 * to the bytes. After a failure it is good only for freeing. */
bool replay_file(struct replay *replay, GBytes *bytes, int64_t first_zxid, GError **error);
