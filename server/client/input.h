/* What a command reads from standard input or a file. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Reads to the end. NULL if that fails, or if there are more than `bytes_max`. */
GString *input_bytes(FILE *file, size_t bytes_max, GError **error);

/* The same as UTF-8, however an editor saved it: with a byte order mark, or as UTF-16. */
char *input_text(FILE *file, size_t bytes_max, GError **error);
