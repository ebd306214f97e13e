#include "pipeline/base/secret.h"

#include "pipeline/base/hash.h"

#include <glib.h>
#include <gnutls/crypto.h>

void secret_random(void *bytes, size_t size)
{
    int error = gnutls_rnd(GNUTLS_RND_RANDOM, bytes, size);
    g_assert(error == 0);
}

int64_t secret_random_id(void)
{
    int64_t id = 0;
    while (id <= 0)
        secret_random(&id, sizeof id);
    return id;
}

struct digest secret_digest(const void *bytes, size_t size)
{
    struct digest digest;
    int error = gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes, size, digest.bytes);
    g_assert(error == 0);
    return digest;
}

bool secret_equal(const void *a, const void *b, size_t size)
{
    return gnutls_memcmp(a, b, size) == 0;
}

unsigned digest_hash(const void *digest)
{
    return hash_bytes(digest, DIGEST_BYTES);
}

int digest_equal(const void *a, const void *b)
{
    return secret_equal(a, b, DIGEST_BYTES);
}
