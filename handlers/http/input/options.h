/* A request's options, whether they come as a query or as the fields of a JSON object. Whatever is
 * unknown, repeated or out of range is refused by name: a misspelt condition must never become a
 * blind write. */
#pragma once

#include "handlers/http/input/text.h"
#include "handlers/http/problem.h"

#include <cJSON.h>

enum option {
    /* Switches. */
    OPTION_RAW,
    OPTION_CHILDREN,
    OPTION_STATS,
    OPTION_RECURSIVE,
    OPTION_COUNT,
    OPTION_QUEUE,
    OPTION_STALE,
    OPTION_PARENTS,
    OPTION_SEQUENTIAL,
    OPTION_EPHEMERAL,
    OPTION_CONTAINER,
    OPTION_EXISTS,
    /* Numbers. */
    OPTION_TTL_MS,
    OPTION_IF_VERSION,
    OPTION_IF_MZXID,
    OPTION_LIMIT,
    OPTION_WAIT_MS,
    OPTION_TIMEOUT_MS,
    OPTION_AFTER_ZXID,
    OPTION_BEFORE,
    /* Text. */
    OPTION_AFTER,
    OPTION_OP,
    OPTION_PATH,
    OPTION_DATA,
    OPTION_ENCODING,
    OPTION_SCHEME,
    OPTION_ID,
    OPTION_PERMS,
    /* JSON. */
    OPTION_OPS,
    OPTION_ACL,
    OPTION_STAT,
    OPTION_END
};

/* A set of options is an unsigned with these bits. */
#define TAKES(name) (1U << OPTION_##name)

enum {
    TAKES_CONDITIONS = TAKES(IF_VERSION) | TAKES(IF_MZXID),
    TAKES_SCOPE = TAKES(CHILDREN) | TAKES(RECURSIVE),
    TAKES_PAGE = TAKES(LIMIT) | TAKES(AFTER),
    TAKES_FOR_CREATE =
        TAKES(PARENTS) | TAKES(SEQUENTIAL) | TAKES(EPHEMERAL) | TAKES(CONTAINER) | TAKES(TTL_MS),
    TAKES_FOR_PUT = TAKES(PARENTS) | TAKES(EPHEMERAL) | TAKES_CONDITIONS,
    TAKES_FOR_DELETE = TAKES(RECURSIVE) | TAKES_CONDITIONS,
};

/* All zero is no options. */
struct options {
    unsigned given;
    unsigned off; /* Switches given as false. */
    union {
        int64_t number;
        const char *text;
        const cJSON *json;
    } values[OPTION_END];
    char *decoded; /* Owned: the one text that a query can give. */
};

/* Text and JSON stay borrowed from `object`. */
bool options_read_json(struct options *options, const cJSON *object, unsigned taken,
                       struct problem *problem);
bool options_read_query(struct options *options, struct span query, unsigned taken,
                        struct problem *problem);
void options_clear(struct options *options);

void options_set_number(struct options *options, enum option option, int64_t number);

/* Refuses options that lack one of `set`, or that have more than one of them on. */
bool options_require(const struct options *options, unsigned set, struct problem *problem);
bool options_exclude(const struct options *options, unsigned set, struct problem *problem);

/* Refuses options that have one of `set` on but none of `needed`. */
bool options_depend(const struct options *options, unsigned set, unsigned needed,
                    struct problem *problem);

/* Fills in the kind, switches and conditions of an op on a node. */
bool options_apply(const struct options *options, struct op *op, struct problem *problem);

/* Fills in `limit` and `after`. */
void options_apply_page(const struct options *options, struct op *op, int32_t default_limit);

/* What `children` or `recursive` asks for. */
enum scope options_scope(const struct options *options);

/* Whether it was given, and not as false. */
static inline bool option_on(const struct options *options, enum option option)
{
    return (options->given & ~options->off) >> option & 1;
}

static inline int64_t option_number(const struct options *options, enum option option,
                                    int64_t otherwise)
{
    return option_on(options, option) ? options->values[option].number : otherwise;
}

/* These two give NULL for one that was not given. */
static inline const char *option_text(const struct options *options, enum option option)
{
    return options->values[option].text;
}

static inline const cJSON *option_json(const struct options *options, enum option option)
{
    return options->values[option].json;
}
