#include "handlers/http/token.h"

#include <inttypes.h>

void token_draw(char token[TOKEN_SIZE])
{
    uint64_t secret[2];
    _Static_assert(sizeof secret == SESSION_SECRET_BYTES, "the format below prints two words");
    secret_random(secret, sizeof secret);
    g_snprintf(token, TOKEN_SIZE, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64,
               (uint64_t)secret_random_id(), secret[0], secret[1]);
}

bool token_read(struct span token, struct session_proof *proof)
{
    int64_t id;
    uint8_t secret[SESSION_SECRET_BYTES];
    if (token.size < ID_DIGITS || !parse_id((struct span){token.data, ID_DIGITS}, &id) || !id ||
        !parse_hex(span_from(token, ID_DIGITS), secret, sizeof secret))
        return false;
    *proof = (struct session_proof){.id = id, .secret = secret_digest(secret, sizeof secret)};
    return true;
}
