/* Who is asking. Immutable and counted, so a request keeps the identity that it was sent with. */
#pragma once

#include "pipeline/base/wire.h"

/* IPv4 is held in its IPv6-mapped form. */
struct ip_address {
    uint8_t bytes[16];
};

struct credential {
    char *user;
    char *digest; /* ZooKeeper's "user:" + base64(SHA-1("user:password")). Never to be logged. */
    bool listed;  /* The users file vouches for the name. */
};

struct identity {
    unsigned references;
    struct ip_address address;
    bool admin; /* Passes every ACL. */
    size_t credential_count;
    struct credential credentials[];
};

enum standing { STANDING_UNLISTED, STANDING_LISTED, STANDING_ADMIN };

/* Someone known only by address. */
struct identity *identity_new(struct ip_address address);

/* A new identity: `base` and the credential "user:password". NULL if the name is not printable
 * UTF-8 of at most USER_BYTES_MAX, or `base` has IDENTITY_CREDENTIALS_MAX others. */
struct identity *identity_with(const struct identity *base, struct span user_and_password,
                               enum standing standing);

struct identity *identity_ref(struct identity *identity);
void identity_unref(struct identity *identity);

/* The name that the log records: the first listed one, else the first, else NULL. */
const char *identity_author(const struct identity *identity);

/* Whether it is UTF-8 without control characters, as names and ACL ids must be. */
bool identity_text_is_printable(struct span text);

void identity_encode(GString *out, const struct identity *identity);
struct identity *identity_decode(struct wire_reader *in);
