#include "server/client/http/question.h"

GString *target_new(const char *route, const char *path)
{
    GString *target = g_string_append(g_string_new("/v1/"), route);
    return g_string_append_uri_escaped(target, path, "/", false);
}

void target_switch(GString *target, const char *name, bool on)
{
    if (on)
        g_string_append_printf(target, "%c%s", strchr(target->str, '?') ? '&' : '?', name);
}

void target_text(GString *target, const char *name, const char *text)
{
    target_switch(target, name, text != NULL);
    if (text)
        g_string_append_uri_escaped(g_string_append_c(target, '='), text, NULL, false);
}

void target_number(GString *target, const char *name, int64_t number)
{
    target_switch(target, name, number >= 0);
    if (number >= 0)
        g_string_append_printf(target, "=%" G_GINT64_FORMAT, number);
}

struct wording wording_new(const struct question *question, int64_t wall_ms)
{
    struct wording wording = {.method = question->method,
                              .target = g_strdup(question->target),
                              .token = g_strdup(question->token)};
    if (question->body)
        wording.body = g_string_new_len(question->body->str, (gssize)question->body->len);
    if (question->keyed)
        wording_replace_key(&wording, wall_ms);
    return wording;
}

void wording_replace_key(struct wording *wording, int64_t wall_ms)
{
    g_free(wording->key);
    wording->key = g_uuid_string_random();
    wording->key_time_ms = wall_ms;
    wording->key_sequence = 1;
}

static void add_header(struct curl_slist **headers, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, ":", value, NULL);
    *headers = curl_slist_append(*headers, line);
}

struct curl_slist *wording_headers(const struct wording *wording, const char *nonce)
{
    struct curl_slist *headers = NULL;
    add_header(&headers, "X-Nonce", nonce);
    add_header(&headers, "Cache-Control", "no-cache");
    if (wording->body) {
        add_header(&headers, "Content-Type", "application/octet-stream");
        add_header(&headers, "Expect", "");
    }
    if (wording->token)
        add_header(&headers, "X-Session", wording->token);
    if (wording->key) {
        g_autofree char *time = g_strdup_printf("%" G_GINT64_FORMAT, wording->key_time_ms);
        g_autofree char *sequence = g_strdup_printf("%" G_GINT64_FORMAT, wording->key_sequence);
        add_header(&headers, "Idempotency-Key", wording->key);
        add_header(&headers, "Idempotency-Sequence", sequence);
        add_header(&headers, "Idempotency-Time", time);
    }
    return headers;
}

void wording_clear(struct wording *wording)
{
    g_free(wording->target);
    if (wording->body)
        g_string_free(wording->body, true);
    g_free(wording->token);
    g_free(wording->key);
}
