#include "server/client/http/answer.h"

#include <string.h>

enum { SIGNATURE_BYTES_MAX = 60 };

static const char *header(CURL *handle, const char *name)
{
    struct curl_header *found;
    return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                    : NULL;
}

bool answer_has_nonce(CURL *handle, const char *nonce)
{
    return g_strcmp0(header(handle, "X-Reply-To"), nonce) == 0;
}

/* Names the sender of a reply as well as its headers allow. */
static char *describe_stranger(CURL *handle, long status)
{
    const char *who = "something that is not pgkeeper";
    if (header(handle, "X-Reply-To"))
        who = "a cache, with pgkeeper's reply to another request";
    else if (header(handle, "X-Zxid"))
        who = "a cache or a gateway of an older release, without X-Reply-To";
    GString *text = g_string_new(NULL);
    g_string_printf(text, "HTTP status %ld came from %s", status, who);
    static const char *const signatures[] = {"Server", "Via"};
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        const char *value = header(handle, signatures[i]);
        if (!value)
            continue;
        g_autofree char *valid = g_utf8_make_valid(value, MIN(strlen(value), SIGNATURE_BYTES_MAX));
        g_string_append_printf(text, " (%s: %s)", signatures[i], valid);
    }
    return g_string_free(text, false);
}

struct answer *answer_judge(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status && !answer_has_nonce(transfer->handle, transfer->nonce))
        return answer_none(describe_stranger(transfer->handle, status));
    if (transfer->failure)
        return answer_none(g_strdup(transfer->failure));

    /* A proxy may frame half a body as a whole one. So the commands ask only for JSON objects,
     * whose end shows. */
    const GString *body = transfer->body;
    g_autoptr(cJSON) json = json_read_exact((struct span){body->str, body->len});
    const char *code = json_member_text(json, "code"), *detail = json_member_text(json, "detail");
    bool success = status / 100 == 2;
    if (!cJSON_IsObject(json) || (!success && !(code && detail)))
        return answer_none(g_strdup_printf(
            "the reply, with HTTP status %ld, was cut short or changed on its way", status));

    const char *zxid = header(transfer->handle, "X-Zxid");
    struct answer *answer = g_new(struct answer, 1);
    *answer = (struct answer){
        .status = status,
        .zxid = zxid ? g_ascii_strtoll(zxid, NULL, 10) : 0,
        .sent_ms = transfer->sent_ms,
        .bytes = body->len,
        .json = g_steal_pointer(&json),
        .trouble = success ? NULL : g_strdup_printf("%s (%s)", detail, code),
    };
    return answer;
}

struct answer *answer_none(char *trouble)
{
    struct answer *answer = g_new0(struct answer, 1);
    answer->trouble = trouble;
    return answer;
}

bool answer_is_verdict(const struct answer *answer)
{
    return answer->status && answer->status != HTTP_THROTTLED &&
           answer->status != HTTP_UNAVAILABLE && answer->status != HTTP_OUTCOME_UNKNOWN;
}

bool answer_ok(const struct answer *answer, GError **error)
{
    if (answer->trouble)
        g_set_error_literal(error, CLIENT_ERROR,
                            answer_is_verdict(answer) ? CLIENT_ERROR_FAILED
                                                      : CLIENT_ERROR_NO_ANSWER,
                            answer->trouble);
    return !answer->trouble;
}

bool answer_is(const struct answer *answer, const char *code)
{
    return answer->trouble && g_strcmp0(json_member_text(answer->json, "code"), code) == 0;
}

void answer_free(struct answer *answer)
{
    cJSON_Delete(answer->json);
    g_free(answer->trouble);
    g_free(answer);
}

bool client_fail(GError **error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_propagate_error(error, g_error_new_valist(CLIENT_ERROR, CLIENT_ERROR_FAILED, format, values));
    va_end(values);
    return false;
}
