/* The pipeline's store, in PostgreSQL. Only the loop's thread calls, and no call blocks. */
#pragma once

#include "persistence/log_reader.h"
#include "persistence/trim.h"
#include "persistence/worker.h"
#include "pipeline/control.h"

struct pg_store;

struct pg_store *pg_store_new(const struct db_options *options, struct retention retention,
                              struct mailbox *mailbox);
struct store *pg_store_interface(struct pg_store *store);

/* Says whom to answer. Before anything else is called. */
void pg_store_attach(struct pg_store *store, struct pipeline *pipeline);

/* Fails what is under way. Empty the mailbox, and then free it. */
void pg_store_stop(struct pg_store *store);
void pg_store_free(struct pg_store *store);

/* Passes on to the pipeline what has been read elsewhere. */
void pg_store_note_extent(struct pg_store *store, const struct log_extent *extent);

/* Takes over `db`, which writer_prepare() has readied. The pipeline may then append. */
void pg_store_begin_writing(struct pg_store *store, struct db *db, int64_t epoch,
                            struct log_position end);

/* Closes the connection, if there is one. A commit under way may still happen. */
void pg_store_end_writing(struct pg_store *store);

/* The descriptor is -1 unless it is writing. */
struct pollfd pg_store_poll_request(const struct pg_store *store);

/* Every turn while writing: completes a commit, if `ready`. After a failure, end writing. */
bool pg_store_run(struct pg_store *store, bool ready, GError **error);

/* While writing: the end of what has been committed, and the size of the last row sent. */
struct log_position pg_store_end(const struct pg_store *store);
size_t pg_store_last_row_bytes(const struct pg_store *store);

/* A snapshot that the pipeline has not asked for. It follows any that is running. */
void pg_store_last_snapshot(struct pg_store *store, int64_t zxid);
bool pg_store_snapshot_running(const struct pg_store *store);
