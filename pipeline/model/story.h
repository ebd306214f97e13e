/* A session's story: who opened it, and how it ended. It is for people, and decides nothing.
 * Immutable once shared, and counted; any thread may hold one. */
#pragma once

#include "pipeline/base/wire.h"

enum { SESSION_NAME_BYTES_MAX = 256 };

/* Stored: add at the end. */
enum ending {
    ENDING_NONE,
    ENDING_EXPIRED,
    ENDING_CLOSED, /* With its own token. */
    ENDING_ENDED,  /* By its id. */
    ENDING_COUNT
};

/* NULL and 0 stand for what is not known. Times are Unix milliseconds. */
struct story {
    char *name, *user, *peer, *gateway, *ended_by, *ended_from;
    int64_t ending; /* enum ending */
    int64_t timeout_ms, opened_ms, renewed_ms, ended_ms, ended_zxid;
};

/* Initializers for arrays of pointers to the fields, in the order in which they are stored. */
#define STORY_TEXTS(story)                                                                     \
    {                                                                                          \
        &(story)->name, &(story)->user, &(story)->peer, &(story)->gateway, &(story)->ended_by, \
            &(story)->ended_from                                                               \
    }
#define STORY_NUMBERS(story)                                                               \
    {                                                                                      \
        &(story)->ending, &(story)->timeout_ms, &(story)->opened_ms, &(story)->renewed_ms, \
            &(story)->ended_ms, &(story)->ended_zxid                                       \
    }

/* A copy of `earlier` to go on with, or an empty one for NULL. */
struct story *story_new(const struct story *earlier);

/* These three take NULL too. */
struct story *story_ref(struct story *story);
void story_unref(struct story *story);
size_t story_bytes(const struct story *story);

/* "open", "expired", "closed" or "ended". */
const char *story_state(const struct story *story);

void story_encode(GString *out, const struct story *story);

/* NULL if it is malformed. Bytes after the last field are left for later releases. */
struct story *story_decode(struct span bytes);
