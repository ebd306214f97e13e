/* How a request ended: with a gateway's reply, or without one.
 *
 * Anything between a client and a gateway can invent a reply, repeat an old one or cut one short.
 * This file alone decides whether a reply is a gateway's, is for this request, and is whole. Of any
 * other reply nothing is kept but who sent it, so that no caller can draw a conclusion from it. */
#pragma once

#include "server/client/json.h"

#include <curl/curl.h>

enum {
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_THROTTLED = 429,
    HTTP_UNAVAILABLE = 503,
    HTTP_OUTCOME_UNKNOWN = 504,
};

typedef struct answer {
    long status;     /* 0 without a gateway's reply. */
    int64_t zxid;    /* From X-Zxid. */
    int64_t sent_ms; /* No later than the gateway can have received what it replied to. */
    size_t bytes;    /* Of its body. */
    cJSON *json;     /* An object, or NULL without a gateway's reply. */
    char *trouble;   /* Why this is no success, or NULL. */
} Answer;

/* What a finished transfer has left. */
struct transfer {
    CURL *handle;
    const char *nonce;   /* What it sent as X-Nonce. */
    const char *failure; /* libcurl's words, or NULL if it completed. */
    const GString *body;
    int64_t sent_ms;
};

/* Whether the headers that have come on `handle` are a gateway's, for the request with `nonce`. */
bool answer_has_nonce(CURL *handle, const char *nonce);

struct answer *answer_judge(const struct transfer *transfer);

/* Takes `trouble`. */
struct answer *answer_none(char *trouble);

/* Whether a gateway has carried the request out or refused it, so that a retry is of no use. */
bool answer_is_verdict(const struct answer *answer);

/* Whether it is a success. If not, `error` says why. */
bool answer_ok(const struct answer *answer, GError **error);

/* Whether it is the API's error with that code. */
bool answer_is(const struct answer *answer, const char *code);

void answer_free(struct answer *answer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_free)

/* The errors of a client command, other than those of its command line. */
#define CLIENT_ERROR g_quark_from_static_string("client")
enum { CLIENT_ERROR_FAILED, CLIENT_ERROR_NO_ANSWER };

/* Sets `error` to CLIENT_ERROR_FAILED, and returns false. */
G_GNUC_PRINTF(2, 3) bool client_fail(GError **error, const char *format, ...);
