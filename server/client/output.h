/* What a command prints. If standard output fails, these end the process: silently and with the
 * status of SIGPIPE if its reader has left. */
#pragma once

#include <glib.h>

void output_bytes(const void *bytes, size_t size);
G_GNUC_PRINTF(1, 2) void output_line(const char *format, ...);
void output_flush(void);

/* Notices a reader that has left, without writing. */
void output_check_reader(void);

/* One line on standard error, after the command's name. Control characters become spaces. */
G_GNUC_PRINTF(1, 2) void output_notice(const char *format, ...);
