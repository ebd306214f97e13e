/* Threads that wait on PostgreSQL so that the loop's thread need not. Each has one connection, and
 * does its jobs in order. Only the loop's thread calls these functions, but for the last. */
#pragma once

#include "persistence/connection/db.h"

/* Lives inside what the job is about, which is the worker's from submission until `done`. */
struct job {
    /* On the worker's thread. A failure also closes the connection. */
    bool (*work)(struct job *job, struct db *db, GError **error);
    /* On the loop's thread, always. `error` is NULL on success. */
    void (*done)(struct job *job, const GError *error);

    GError *error;
    GList link;
};

/* Where finished jobs wait for the loop. */
struct mailbox;

struct mailbox *mailbox_new(void);

/* Once its workers have stopped, and it has been emptied. */
void mailbox_free(struct mailbox *mailbox);

/* Readable when there is something to deliver. */
int mailbox_fd(const struct mailbox *mailbox);
void mailbox_deliver(struct mailbox *mailbox);

struct worker;

/* Takes over `db`, which is NULL for jobs that wait on something else. */
struct worker *worker_start(struct mailbox *mailbox, struct db *db);
void worker_submit(struct worker *worker, struct job *job);

/* Makes its jobs fail from now on. */
void worker_interrupt(struct worker *worker);

/* Interrupts it, waits until its jobs are in the mailbox, and frees it. */
void worker_stop(struct worker *worker);

/* For a job that is about to use much of the process's memory, which only one may do at a time.
 * Returns false if another still does after a moment. Otherwise the room is this job's until it
 * ends, and then its connection is closed. Other threads than the workers always get it. */
bool worker_take_large_room(void);
