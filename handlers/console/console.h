/* The console's files, which are compiled into the binary. Any thread may call. */
#pragma once

#include <stddef.h>

/* Allows the console's own files and calls to its own origin. No inline script or style runs, and
 * no string can become markup. */
#define CONSOLE_CONTENT_SECURITY_POLICY                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

struct console_file {
    const char *path;
    const char *content_type;
    const char *bytes;
    const size_t *size;
};

/* The file at a URL's path, such as "/ui" or "/ui/main.js", or NULL. It is never freed. */
const struct console_file *console_find(const char *path);
