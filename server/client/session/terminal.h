/* The controlling terminal's foreground. The caller must have SIGTTOU blocked. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Puts group `to` in the foreground if `from` is there. False otherwise, or without a terminal. */
bool terminal_pass(pid_t from, pid_t to);
