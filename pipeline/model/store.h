/* What the pipeline needs of durable storage. No call blocks, and none answers before it has
 * returned: each answer comes later, on the loop's thread, through control.h or a `done`. */
#pragma once

#include "pipeline/model/data/path.h"
#include "pipeline/model/data/txn.h"

/* One bounded read of the stored log, over the zxids in (after, until]. */
struct log_scan {
    int64_t after, until;
    bool backward; /* Begin at `until`. */
    char *path;    /* With `scope`: transactions that touch nothing in it may be left out. */
    enum scope scope;
    /* It may reach back past the jump of an imported backup, as a watcher must not. */
    bool into_history;
    unsigned user; /* Scans take turns, fairly by user. */
    void (*done)(struct log_scan *scan);
    void *context;
    atomic_bool cancelled; /* Nobody waits for it any more, so the store may fail it unread. */

    /* The answer. */
    bool failed;
    int64_t oldest_zxid; /* The first that the log held at the time of the read. */
    int64_t reached;     /* The last zxid examined. A forward scan from before the log has none. */
    GPtrArray *txns;     /* In the order of the scan. */

    bool postponed; /* The store's own: it must try this step again. */
};

struct log_scan *log_scan_new(const char *path, enum scope scope);
void log_scan_free(struct log_scan *scan);

/* What the store holds. */
struct store_figures {
    int64_t oldest_zxid, snapshot_zxid, log_bytes;
    int64_t unfolded_bytes; /* Of the log after the snapshot. */
    int64_t segment_bytes;  /* How many of those call for a snapshot. */
    bool folding;
};

struct past_query;

/* The end of the log, which a gateway holds while it leads. */
struct appender {
    /* Commits the transactions, all or none, and borrows them only during the call. The answer is
     * pipeline_commit_ended(), or else pipeline_stand_down() by the steady time `deadline_ms`. One
     * at a time. */
    void (*append)(struct appender *appender, struct txn *const *txns, size_t count,
                   int64_t deadline_ms);
};

typedef void snapshot_done(void *context, bool stored);

struct store {
    struct store_figures figures; /* The store keeps them up to date. */

    /* Ends the log's segment at `zxid`, folds all up to there into the snapshot, and trims. Always
     * calls `done`. One at a time. */
    void (*snapshot)(struct store *store, int64_t zxid, snapshot_done *done, void *context);

    /* Always calls `done`, which owns the scan again. */
    void (*scan)(struct store *store, struct log_scan *scan);

    /* The same for what state/past.h describes. It can take seconds, and holds up no scan. */
    void (*read_past)(struct store *store, struct past_query *query);
};
