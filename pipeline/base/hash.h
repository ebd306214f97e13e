/* Hashes for tables whose keys a client can choose. They are seeded at random in each process, so
 * nobody can pick keys that collide. Any thread may call. */
#pragma once

#include <stddef.h>

unsigned hash_bytes(const void *bytes, size_t size);

/* For a GHashTable, beside g_str_equal() and g_int64_equal(). */
unsigned hash_text(const void *text);
unsigned hash_int64(const void *number);
