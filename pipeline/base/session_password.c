#include "pipeline/base/session_password.h"

#include <limits.h>
#include <string.h>

#define ZOOKEEPER_SEED UINT64_C(0xB3415C00)
#define JAVA_MULTIPLIER UINT64_C(0x5DEECE66D)

enum { JAVA_ADDEND = 11, JAVA_HIDDEN_BITS = 16 };

/* java.util.Random(seed).nextBytes(), which takes four bytes from each step, the lowest first. */
static void derive(int64_t id, uint8_t password[SESSION_PASSWORD_BYTES])
{
    uint64_t state = (uint64_t)id ^ ZOOKEEPER_SEED ^ JAVA_MULTIPLIER;
    for (size_t i = 0; i < SESSION_PASSWORD_BYTES; i++) {
        size_t byte = i % sizeof(uint32_t);
        if (byte == 0)
            state = state * JAVA_MULTIPLIER + JAVA_ADDEND;
        password[i] = (uint8_t)(state >> (JAVA_HIDDEN_BITS + byte * CHAR_BIT));
    }
}

/* Of one byte more than a token's secret has. */
struct digest session_password_imported(int64_t id)
{
    uint8_t marked[SESSION_PASSWORD_BYTES + 1] = {[SESSION_PASSWORD_BYTES] = 'z'};
    derive(id, marked);
    return secret_digest(marked, sizeof marked);
}

struct digest session_password_digest(int64_t id, const void *password)
{
    uint8_t derived[SESSION_PASSWORD_BYTES];
    derive(id, derived);
    return memcmp(derived, password, sizeof derived) == 0 ? session_password_imported(id)
                                                          : secret_digest(password, sizeof derived);
}
