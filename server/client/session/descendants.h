/* Reaches what a command has started, also where that has left the command's process group, as
 * under timeout(1) or a shell with job control. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Sends signal `number`, which may be 0, once to each member of `group` and to each other
 * descendant of this process. A daemon is one in another session. False if none is alive. */
bool descendants_signal(pid_t group, int number, bool spare_daemons);
