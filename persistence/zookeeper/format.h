/* What the files of Apache ZooKeeper 3.4 to 3.9 have in common. All numbers are big-endian. */
#pragma once

#include "pipeline/base/wire.h"

#include <inttypes.h>

/* Each file begins with four letters, this version, and an int64 that ZooKeeper never reads. */
enum { FILE_MAGIC_BYTES = 4, FILE_VERSION = 2, FILE_HEADER_BYTES = 16 };

/* The way of summing up a tree that 3.6 and later record. */
enum { TREE_DIGEST_VERSION = 2 };

/* A node's owner is 0, a session, or one of these. A TTL stands in the low bits. */
#define OWNER_CONTAINER INT64_MIN
#define OWNER_TTL INT64_C(-0x0100000000000000)
#define OWNER_TTL_OF_3_5_3 INT64_MIN
#define TTL_MS_MAX_OF_3_5_3 INT64_C(0x0fffffffffffffff)

/* A zxid is the leader's epoch above a count that begins at 1 in each. Tools show it in hex. */
enum { ZXID_COUNT_BITS = 32 };
#define ZXID_MAX (INT64_MAX - UINT32_MAX)
#define ZXID_FORMAT "0x%" PRIx64

static inline int64_t zxid_epoch(int64_t zxid)
{
    return zxid >> ZXID_COUNT_BITS;
}

/* Is told now and then how far a step has come, and last of all with `done` equal to `total`. */
typedef void progress_shower(const char *step, size_t done, size_t total);

/* Sets an error that blames the files, and is false. */
#define FILES_FAIL(error, ...) \
    (g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, __VA_ARGS__), false)
