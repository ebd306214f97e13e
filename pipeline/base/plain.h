/* Most text is plain: printable ASCII with no quote or backslash, which needs no closer look. */
#pragma once

#include <stddef.h>

/* How many of the first bytes are plain. */
size_t plain_length(const char *text, size_t size);
