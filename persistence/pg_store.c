#include "persistence/pg_store.h"

#include "persistence/past/past_reader.h"
#include "persistence/snapshot/snapshot.h"
#include "pipeline/base/clock.h"
#include "pipeline/base/container_of.h"
#include "pipeline/base/fair.h"
#include "pipeline/model/limits.h"

enum {
    SNAPSHOT_PATIENCE_MS = 120 * MS_PER_S,
    HISTORY_PATIENCE_MS = 10 * MS_PER_S,
    MAKE_ROOM_MS = 2 * MS_PER_S, /* The least time between two tries. */
    /* A step through history counts as this many of a watcher's, so one user's watcher passes that
     * same user's searches. */
    HISTORY_WORK = 16,

    /* Trimming removes whole segments, so each is a part of what is retained. */
    SEGMENTS_RETAINED = 4,
    SEGMENT_BYTES_MIN = 32 * MIB,
    SEGMENT_BYTES_MAX = 256 * MIB,
};

struct pg_store {
    struct store interface;
    struct log_extent extent;
    struct log_position position;

    struct worker *snapshots, *scans, *past[PAST_DESKS];
    struct retention retention;         /* The snapshot worker's. */
    struct windows windows[PAST_DESKS]; /* Each is its worker's. */
    int snapshots_running;
    int64_t make_room_ms; /* When it may next try to. */

    /* The worker gets one scan at a time, so that the order can stay fair. */
    struct fair_queue waiting_scans;
    bool scanning;
};

struct snapshot_job {
    struct job job;
    struct pg_store *store;
    int64_t zxid;
    struct log_position position;
    snapshot_done *done; /* Or NULL. */
    void *context;
    struct log_extent extent;
};

struct scan_job {
    struct job job;
    struct pg_store *store;
    struct fair_item turn;
    struct log_scan *scan;
    struct log_position position;
};

struct past_job {
    struct job job;
    struct pg_store *store;
    struct past_query *query;
    struct log_position position;
};

static struct pg_store *store_of(struct store *interface)
{
    return CONTAINER_OF(interface, struct pg_store, interface);
}

void pg_store_note_extent(struct pg_store *store, const struct log_extent *extent)
{
    store->extent = *extent;
    struct store_figures *figures = &store->interface.figures;
    figures->oldest_zxid = extent->trimmed_zxid + 1;
    figures->snapshot_zxid = extent->snapshot_zxid;
    figures->log_bytes = extent->total_bytes - extent->trimmed_bytes;
    figures->unfolded_bytes = extent->total_bytes - extent->folded_bytes;
}

void pg_store_note_growth(struct pg_store *store, int64_t total_bytes)
{
    store->extent.total_bytes = MAX(store->extent.total_bytes, total_bytes);
    pg_store_note_extent(store, &store->extent);
}

void pg_store_note_position(struct pg_store *store, struct log_position position)
{
    store->position = position;
}

static bool check_history(struct db *db, struct log_position position, GError **error)
{
    bool continues;
    return log_continues(db, position, &continues, error) &&
           (continues || db_fail(error, "this PostgreSQL has another history than the gateway"));
}

static bool fold(struct snapshot_job *snapshot, struct db *db, GError **error)
{
    struct log_position reached;
    return db_script(db, "BEGIN", error) && check_history(db, snapshot->position, error) &&
           snapshot_advance(db, snapshot->zxid, &reached, error) && db_script(db, "COMMIT", error);
}

static bool make_room(struct db *db, struct log_position position, struct retention *retention,
                      GError **error)
{
    return check_history(db, position, error) && trim_to_make_room(db, retention, error);
}

/* A fold needs room on the disk, which only trimming can give, so a failure gets a second try. */
static bool take_snapshot(struct job *job, struct db *db, GError **error)
{
    struct snapshot_job *snapshot = CONTAINER_OF(job, struct snapshot_job, job);
    g_autoptr(GError) trouble = NULL;
    g_autoptr(GError) more_trouble = NULL;
    if (!fold(snapshot, db, &trouble)) {
        db_disconnect(db);
        if (trouble->code != DB_ERROR_FAILED ||
            !make_room(db, snapshot->position, &snapshot->store->retention, &more_trouble)) {
            g_propagate_error(error, g_steal_pointer(&trouble));
            return false;
        }
        g_warning("the snapshot at zxid %" G_GINT64_FORMAT " failed: %s; trying again",
                  snapshot->zxid, trouble->message);
    }
    return (!trouble || fold(snapshot, db, error)) &&
           trim_log(db, &snapshot->store->retention, error) &&
           log_read_extent(db, &snapshot->extent, error);
}

static void end_snapshot(struct job *job, const GError *error)
{
    g_autofree struct snapshot_job *snapshot = CONTAINER_OF(job, struct snapshot_job, job);
    struct pg_store *store = snapshot->store;
    store->interface.figures.folding = --store->snapshots_running > 0;
    if (error) {
        g_warning("the snapshot at zxid %" G_GINT64_FORMAT " failed: %s", snapshot->zxid,
                  error->message);
    } else {
        int64_t total_bytes = store->extent.total_bytes; /* Commits have gone on meanwhile. */
        pg_store_note_extent(store, &snapshot->extent);
        pg_store_note_growth(store, total_bytes);
    }
    if (snapshot->done)
        snapshot->done(snapshot->context,
                       !error && snapshot->extent.snapshot_zxid >= snapshot->zxid);
}

static void start_snapshot(struct store *interface, int64_t zxid, snapshot_done *done,
                           void *context)
{
    struct pg_store *store = store_of(interface);
    struct snapshot_job *snapshot = g_new(struct snapshot_job, 1);
    *snapshot = (struct snapshot_job){.job = {.work = take_snapshot, .done = end_snapshot},
                                      .store = store,
                                      .zxid = zxid,
                                      .position = store->position,
                                      .done = done,
                                      .context = context};
    store->snapshots_running++;
    interface->figures.folding = true;
    worker_submit(store->snapshots, &snapshot->job);
}

void pg_store_last_snapshot(struct pg_store *store, int64_t zxid)
{
    start_snapshot(&store->interface, zxid, NULL, NULL);
}

static bool make_room_beside(struct job *job, struct db *db, GError **error)
{
    const struct snapshot_job *snapshot = CONTAINER_OF(job, struct snapshot_job, job);
    const struct retention *limits = &snapshot->store->retention;
    struct retention retention = {.bytes = limits->bytes, .days = limits->days};
    struct db *own = db_new_beside(db, "trim", SNAPSHOT_PATIENCE_MS);
    bool made = make_room(own, snapshot->position, &retention, error);
    db_free(own);
    return made;
}

/* Why the gateway cannot lead has been logged, and this mostly fails for the same reason. */
static void room_made(struct job *job, const GError *error G_GNUC_UNUSED)
{
    g_autofree struct snapshot_job *snapshot = CONTAINER_OF(job, struct snapshot_job, job);
    snapshot->store->make_room_ms = clock_steady_ms() + MAKE_ROOM_MS;
}

void pg_store_make_room(struct pg_store *store, struct worker *worker)
{
    if (clock_steady_ms() < store->make_room_ms)
        return;
    struct snapshot_job *snapshot = g_new(struct snapshot_job, 1);
    *snapshot = (struct snapshot_job){.job = {.work = make_room_beside, .done = room_made},
                                      .store = store,
                                      .position = store->position};
    worker_submit(worker, &snapshot->job);
}

bool pg_store_snapshot_running(const struct pg_store *store)
{
    return store->snapshots_running > 0;
}

void pg_store_abandon_snapshots(struct pg_store *store)
{
    worker_interrupt(store->snapshots);
}

static bool read_scan(struct job *job, struct db *db, GError **error)
{
    const struct scan_job *read = CONTAINER_OF(job, struct scan_job, job);
    struct log_scan *scan = read->scan;
    scan->postponed = false;
    scan->failed = scan->cancelled;
    return scan->failed ||
           (log_read_scan(db, scan, error) && check_history(db, read->position, error));
}

static void start_next_scan(struct pg_store *store)
{
    struct fair_item *turn = fair_queue_pop(&store->waiting_scans);
    store->scanning = turn != NULL;
    if (turn)
        worker_submit(store->scans, &CONTAINER_OF(turn, struct scan_job, turn)->job);
}

static void queue_scan(struct scan_job *read)
{
    fair_queue_push(&read->store->waiting_scans, &read->turn, read->scan->user,
                    read->scan->backward ? HISTORY_WORK : 1);
}

static void scan_done(struct job *job, const GError *error)
{
    struct scan_job *read = CONTAINER_OF(job, struct scan_job, job);
    if (!error && read->scan->postponed && read->store->scans) {
        queue_scan(read);
        start_next_scan(read->store);
        return;
    }
    if (error && !read->scan->cancelled)
        g_warning("cannot read the log: %s", error->message);
    start_next_scan(read->store);
    read->scan->failed |= error || read->scan->postponed;
    read->scan->done(read->scan);
    g_free(read);
}

static void start_scan(struct store *interface, struct log_scan *scan)
{
    struct pg_store *store = store_of(interface);
    struct scan_job *read = g_new(struct scan_job, 1);
    *read = (struct scan_job){.job = {.work = read_scan, .done = scan_done},
                              .store = store,
                              .scan = scan,
                              .position = store->position};
    queue_scan(read);
    if (!store->scanning)
        start_next_scan(store);
}

static bool read_past(struct job *job, struct db *db, GError **error)
{
    const struct past_job *read = CONTAINER_OF(job, struct past_job, job);
    struct past_query *query = read->query;
    if (past_read(db, &read->store->windows[query->desk], query, error))
        return query->question == PAST_FORGET || check_history(db, read->position, error);
    if (!query->cancelled)
        return false;
    /* A failed job loses its connection, which the question that waits would have to open again. */
    g_clear_error(error);
    query->failed = true;
    return db_script(db, "ROLLBACK", error);
}

static void past_done(struct job *job, const GError *error)
{
    g_autofree struct past_job *read = CONTAINER_OF(job, struct past_job, job);
    struct past_query *query = read->query;
    if (error && !query->cancelled)
        g_warning("cannot read the past: %s", error->message);
    query->failed |= error != NULL;
    query->done(query);
}

static void start_past(struct store *interface, struct past_query *query)
{
    struct pg_store *store = store_of(interface);
    struct past_job *read = g_new(struct past_job, 1);
    *read =
        (struct past_job){{.work = read_past, .done = past_done}, store, query, store->position};
    worker_submit(store->past[query->desk], &read->job);
}

/* A listing of the past reads a segment once for each window, and those shrink with the memory. */
static int64_t segment_bytes(int64_t retained_bytes)
{
    int64_t most = (int64_t)memory_scale(SEGMENT_BYTES_MAX);
    return MAX(MIN(retained_bytes / SEGMENTS_RETAINED, most), SEGMENT_BYTES_MIN);
}

struct pg_store *pg_store_new(const struct db_options *options, struct retention retention,
                              struct mailbox *mailbox)
{
    struct pg_store *store = g_new(struct pg_store, 1);
    *store = (struct pg_store){
        .interface = {.snapshot = start_snapshot,
                      .scan = start_scan,
                      .read_past = start_past,
                      .figures.segment_bytes = segment_bytes(retention.bytes)},
        .snapshots = worker_start(mailbox, db_new(options, "snapshot", SNAPSHOT_PATIENCE_MS)),
        .scans = worker_start(mailbox, db_new(options, "history", HISTORY_PATIENCE_MS)),
        .retention = retention,
    };
    for (size_t i = 0; i < PAST_DESKS; i++)
        store->past[i] = worker_start(mailbox, db_new(options, "past", SNAPSHOT_PATIENCE_MS));
    fair_queue_init(&store->waiting_scans);
    return store;
}

struct store *pg_store_interface(struct pg_store *store)
{
    return &store->interface;
}

void pg_store_stop(struct pg_store *store)
{
    worker_interrupt(store->scans);
    while (store->waiting_scans.length > 0)
        start_next_scan(store);
    for (size_t i = 0; i < PAST_DESKS; i++)
        worker_interrupt(store->past[i]);
    g_clear_pointer(&store->snapshots, worker_stop);
    g_clear_pointer(&store->scans, worker_stop);
    for (size_t i = 0; i < PAST_DESKS; i++)
        g_clear_pointer(&store->past[i], worker_stop);
}

void pg_store_free(struct pg_store *store)
{
    fair_queue_clear(&store->waiting_scans);
    for (size_t i = 0; i < PAST_DESKS; i++)
        windows_clear(&store->windows[i]);
    g_free(store);
}
