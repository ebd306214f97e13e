#include "pipeline/base/hash.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/random.h>
#include <xxhash.h>

/* A whole secret, since XXH3's default one has collisions that hold under every seed. */
static uint8_t secret[XXH3_SECRET_SIZE_MIN];

__attribute__((constructor)) static void draw_secret(void)
{
    ssize_t drawn = getrandom(secret, sizeof secret, 0);
    g_assert(drawn == sizeof secret);
}

unsigned hash_bytes(const void *bytes, size_t size)
{
    return (unsigned)XXH3_64bits_withSecret(bytes, size, secret, sizeof secret);
}

unsigned hash_text(const void *text)
{
    return hash_bytes(text, strlen(text));
}

unsigned hash_int64(const void *number)
{
    return hash_bytes(number, sizeof(int64_t));
}
