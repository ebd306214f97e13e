/* How a request ended: with a gateway's reply, or without one. */
#pragma once

#include "server/client/json.h"

enum {
    HTTP_BAD_REQUEST = 400,
    HTTP_THROTTLED = 429,
    HTTP_BAD_GATEWAY = 502,
    HTTP_UNAVAILABLE = 503,
    HTTP_OUTCOME_UNKNOWN = 504,
};

typedef struct answer {
    long status;     /* 0 without a reply. */
    int64_t zxid;    /* From X-Zxid. */
    int64_t sent_ms; /* No later than the gateway can have received what it replied to. */
    GString *body;
    cJSON *json;   /* NULL unless the body is JSON. */
    char *trouble; /* Why this is no success, or NULL. */
} Answer;

/* Whether it is a success. If not, `error` says why. */
bool answer_ok(const struct answer *answer, GError **error);

/* Whether it is the API's error with that code. */
bool answer_is(const struct answer *answer, const char *code);

/* Sets `error` for a failure that is not the command line's, and returns false. */
G_GNUC_PRINTF(2, 3) bool client_fail(GError **error, const char *format, ...);

void answer_free(struct answer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_free)
