/* Signals as events of a command's loop. */
#pragma once

#include <signal.h>

/* Blocks the signals in `numbers`, which ends with 0, and returns a descriptor that is readable
 * while one is pending. Those that the process was started to ignore, as by nohup, stay ignored. */
int signals_catch(const int *numbers);

/* The next pending one, or 0. */
int signals_next(int descriptor);

/* Sends `number` to `target` as kill() does, and lets it act on this process though it is caught.
 */
void signals_suffer(pid_t target, int number);

/* For a child that is about to execute another program. */
void signals_reset(void);

/* As a shell reports a death by that signal. */
static inline int signals_exit_status(int number)
{
    return 128 + number;
}
