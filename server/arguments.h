/* What every command's line has in common. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The exit status for a bad flag or setting. */
enum { EXIT_USAGE = 2 };

/* Sets `error`, and returns false. */
G_GNUC_PRINTF(2, 3) bool arguments_refuse(GError **error, const char *format, ...);

/* Fills in `entries` from `arguments`, which begins with the command's name. If `operand` is given
 * it receives the one word that is no flag, or NULL, for the caller to free. Anything else is
 * refused. `--help` prints and exits. */
bool arguments_parse(GOptionContext *context, const GOptionEntry *entries, char **arguments,
                     char **operand, GError **error);
