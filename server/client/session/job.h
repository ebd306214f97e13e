/* The command as `pgkeeper lock` sees it: through its guard, and as a shell sees a job. */
#pragma once

#include "server/client/session/presence.h"

#include <sys/types.h>

enum job_state {
    JOB_WAITING,
    JOB_RUNNING,
    JOB_EXITED,    /* By itself, while the lock was safe. */
    JOB_ENDED,     /* By its guard. */
    JOB_UNGUARDED, /* The guard died, and the kernel has killed the command's group. */
};

/* Only job.c writes the fields. */
struct job {
    enum job_state state;
    int wait_status; /* With JOB_EXITED. */
    int channel;     /* Readable when job_tend() has something to do. */
    pid_t guard, group;
    int64_t renewed_ms;
    bool wants_terminal, had_terminal, interrupted, suspending;
};

/* Forks the guard. Call it before there is a thread, or a descriptor that the command must not get.
 * The caller must catch SIGTTOU from then on. */
bool job_init(struct job *job, char **command, int64_t grace_ms, GError **error);

/* Starts the command, unless the last renewal is already too old for that. */
void job_start(struct job *job, const struct presence *presence, int64_t fence);

/* Passes on renewals, or the loss of the lock, and takes the guard's reports. */
void job_tend(struct job *job, const struct presence *presence);

/* Passes a signal on to a running command. */
void job_signal(struct job *job, int number);

/* Waits for the guard, of a job that is not running. */
void job_clear(struct job *job);

/* What a shell would report for JOB_EXITED. After Ctrl-C it does not return. */
int job_exit_status(const struct job *job);
