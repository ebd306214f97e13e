#include "persistence/connection/worker.h"

#include "pipeline/base/memory.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Not GLib's queue and locks: ThreadSanitizer cannot see through those. */

struct mailbox {
    pthread_mutex_t mutex;
    GQueue finished;
    int fd;
};

struct worker {
    struct mailbox *mailbox;
    struct db *db;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    GQueue jobs;
    bool stopping;
};

enum { LARGE_ROOM_WAIT_US = 20 * 1000 };

static pthread_mutex_t large_room = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_worker, has_large_room;

struct mailbox *mailbox_new(void)
{
    /* The first error sets up its domain without a lock, so it must not be left to two workers. */
    g_error_free(g_error_new_literal(DB_ERROR, DB_ERROR_FAILED, ""));

    struct mailbox *mailbox = g_new(struct mailbox, 1);
    *mailbox = (struct mailbox){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return mailbox;
}

void mailbox_free(struct mailbox *mailbox)
{
    close(mailbox->fd);
    g_free(mailbox);
}

int mailbox_fd(const struct mailbox *mailbox)
{
    return mailbox->fd;
}

static void post(struct mailbox *mailbox, struct job *job)
{
    pthread_mutex_lock(&mailbox->mutex);
    g_queue_push_tail_link(&mailbox->finished, &job->link);
    pthread_mutex_unlock(&mailbox->mutex);
    eventfd_write(mailbox->fd, 1);
}

void mailbox_deliver(struct mailbox *mailbox)
{
    eventfd_t posts;
    eventfd_read(mailbox->fd, &posts);
    pthread_mutex_lock(&mailbox->mutex);
    GQueue finished = mailbox->finished;
    g_queue_init(&mailbox->finished);
    pthread_mutex_unlock(&mailbox->mutex);

    for (GList *link; (link = g_queue_pop_head_link(&finished));) {
        struct job *job = link->data;
        g_autoptr(GError) error = g_steal_pointer(&job->error);
        job->done(job, error);
    }
}

/* NULL once it is to stop, and has nothing left. */
static struct job *next_job(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    struct timespec idle;
    clock_gettime(CLOCK_REALTIME, &idle);
    idle.tv_sec++;
    if (!worker->jobs.head && !worker->stopping &&
        pthread_cond_timedwait(&worker->changed, &worker->mutex, &idle) != 0) {
        pthread_mutex_unlock(&worker->mutex);
        memory_hand_over();
        pthread_mutex_lock(&worker->mutex);
    }
    while (!worker->jobs.head && !worker->stopping)
        pthread_cond_wait(&worker->changed, &worker->mutex);
    GList *link = g_queue_pop_head_link(&worker->jobs);
    pthread_mutex_unlock(&worker->mutex);
    return link ? link->data : NULL;
}

bool worker_take_large_room(void)
{
    int64_t until_us = g_get_real_time() + LARGE_ROOM_WAIT_US;
    struct timespec until = {until_us / G_USEC_PER_SEC, until_us % G_USEC_PER_SEC * 1000};
    if (is_worker && !has_large_room)
        has_large_room = pthread_mutex_timedlock(&large_room, &until) == 0;
    return has_large_room || !is_worker;
}

/* libpq never shrinks a connection's buffers, and the allocator keeps a thread's pages for it. */
static void leave_large_room(struct worker *worker)
{
    db_disconnect(worker->db);
    memory_hand_over();
    has_large_room = false;
    pthread_mutex_unlock(&large_room);
}

static void *run(void *context)
{
    struct worker *worker = context;
    is_worker = true;
    for (struct job *job; (job = next_job(worker));) {
        if (worker->db)
            db_drop_if_closed(worker->db);
        if (!job->work(job, worker->db, &job->error) && worker->db)
            db_disconnect(worker->db);
        if (has_large_room)
            leave_large_room(worker);
        post(worker->mailbox, job);
    }
    return NULL;
}

struct worker *worker_start(struct mailbox *mailbox, struct db *db)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){.mailbox = mailbox,
                              .db = db,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    int problem = pthread_create(&worker->thread, NULL, run, worker);
    if (problem)
        g_error("cannot start a thread: %s", g_strerror(problem));
    return worker;
}

void worker_submit(struct worker *worker, struct job *job)
{
    job->link = (GList){.data = job};
    pthread_mutex_lock(&worker->mutex);
    g_queue_push_tail_link(&worker->jobs, &job->link);
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->changed);
}

void worker_interrupt(struct worker *worker)
{
    if (worker->db)
        db_interrupt(worker->db);
}

void worker_stop(struct worker *worker)
{
    worker_interrupt(worker);
    pthread_mutex_lock(&worker->mutex);
    worker->stopping = true;
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->changed);
    pthread_join(worker->thread, NULL);
    g_clear_pointer(&worker->db, db_free);
    g_free(worker);
}
