/* What a command asks of a tree, and the HTTP request that says it. */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct question {
    const char *method; /* A literal. NULL is GET. */
    const char *target;
    const GString *body;
    const char *token; /* Of a session. */
    bool keyed;        /* All attempts carry one new Idempotency-Key. */
    bool repeatable;   /* Doing it twice is harmless, so a key that has expired is replaced. */
    bool quiet;        /* Silence is normal for it, so only a 429 is told while it fails. */
    const char *only;  /* One of the gateways' `urls`: ask that alone, and once. */

    /* 0 is a default that suits a request which is answered at once. */
    int64_t hedge_ms;    /* The silence after which the next gateway is asked as well. */
    int64_t silence_ms;  /* The silence after which an attempt is given up. */
    int64_t patience_ms; /* When all of them are. With FOREVER_MS only a verdict ends the call. */
};

/* "/v1/ROUTE/PATH", escaped. */
GString *target_new(const char *route, const char *path);

/* Each adds a parameter, unless the value is false, NULL or negative. */
void target_switch(GString *target, const char *name, bool on);
void target_text(GString *target, const char *name, const char *text);
void target_number(GString *target, const char *name, int64_t number);

/* What all the attempts of a question send. It owns its parts. */
struct wording {
    const char *method;
    char *target;
    GString *body; /* This and the next two are NULL for none. */
    char *token;
    char *key;
    int64_t key_time_ms, key_sequence;
};

/* `wall_ms` is the Unix time, as nearly as the gateways' clock is known. */
struct wording wording_new(const struct question *question, int64_t wall_ms);
void wording_replace_key(struct wording *wording, int64_t wall_ms);

/* The headers of one attempt, for the caller to free. */
struct curl_slist *wording_headers(const struct wording *wording, const char *nonce);

void wording_clear(struct wording *wording);
