/* ZooKeeper's transaction log: a header, then records, then zeros. A record is an int64 with the
 * Adler-32 of a transaction, that transaction behind its length, and the byte 'B'. */
#pragma once

#include "persistence/zookeeper/format.h"

struct log_file {
    struct wire_reader in;
    size_t size;  /* When it was opened, without the zeros. */
    int64_t zxid; /* Of the last record that was read. */
};

enum log_record {
    RECORD_READ,
    RECORD_NONE,    /* The file has ended. */
    RECORD_TORN,    /* It ends in part of a record, which was never acknowledged. */
    RECORD_DAMAGED, /* `error` is set. */
};

/* Borrows the bytes. `first_zxid` is the one in the file's name. */
bool log_file_open(struct log_file *file, GBytes *bytes, int64_t first_zxid, GError **error);

/* Sets `txn` to the next transaction, which points into the bytes. */
enum log_record log_file_next(struct log_file *file, struct span *txn, GError **error);
