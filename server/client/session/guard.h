/* The process that stands between `pgkeeper lock` and its command.
 *
 *     pgkeeper lock  <-- channel -->  guard  ---- parent of ---->  the command's process group
 *
 * It knows only the clock and the channel, so no gateway can keep it waiting. It has a process
 * group of its own, so what stops or kills `pgkeeper lock` passes it by. It ends the command, with
 * all that the command started, when the channel closes or the renewals fall behind. Should the
 * guard itself be killed, or be stopped past its time, the kernel kills the command's group. */
#pragma once

#include "pipeline/model/limits.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { GUARD_TOKEN_SIZE = 256 };

struct guard_order {
    enum { GUARD_START, GUARD_RENEW, GUARD_SIGNAL } type;
    int signal;
    int64_t renewed_ms, timeout_ms; /* As a presence has them; not for GUARD_SIGNAL. */
    /* The rest is for GUARD_START. */
    bool foreground; /* The command takes the terminal. */
    int64_t fence;
    char node[PATH_BYTES_MAX + 1];
    char token[GUARD_TOKEN_SIZE];
};

struct guard_report {
    enum {
        GUARD_STARTED, /* `number` is the command's process group. */
        GUARD_STOPPED, /* `number` is the signal that stopped it. */
        /* After these three nothing is left running. */
        GUARD_EXITED, /* By itself. `number` is as waitpid() gives it. */
        GUARD_LATE,   /* The renewals fell behind. */
        GUARD_ABORTED,
    } type;
    int number;
    bool had_terminal; /* At its end. */
};

/* When the guard sends SIGTERM, unless it hears of a later renewal. */
int64_t guard_term_ms(int64_t renewed_ms, int64_t timeout_ms);

/* The life of the forked process. `channel` keeps the bounds of messages. Once it closes, the
 * command has `grace_ms` from SIGTERM to SIGKILL; with 0 it gets only the latter. */
G_NORETURN void guard_run(int channel, char **command, int64_t grace_ms);
