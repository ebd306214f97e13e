#include "server/client/http/attempt.h"

#include "pipeline/base/clock.h"

static size_t receive(char *bytes, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    struct attempt *attempt = data;
    g_string_append_len(attempt->received, bytes, (gssize)size);
    return size;
}

static int note_progress(void *data, G_GNUC_UNUSED curl_off_t to_receive, curl_off_t received,
                         G_GNUC_UNUSED curl_off_t to_send, curl_off_t sent)
{
    struct attempt *attempt = data;
    if (received + sent != attempt->moved_bytes)
        attempt->moved_ms = clock_steady_ms();
    attempt->moved_bytes = received + sent;
    return 0;
}

struct attempt *attempt_start(CURLM *multi, const struct gateways *gateways, size_t index,
                              const struct wording *wording, bool new_connection)
{
    struct attempt *attempt = g_new0(struct attempt, 1);
    attempt->multi = multi;
    attempt->started_ms = clock_steady_ms();
    attempt->received = g_string_new(NULL);
    CURL *handle = attempt->handle = gateways_open(gateways, index, wording->target);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, wording->method);
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, (long)new_connection);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, wording->headers);
    if (wording->body) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)wording->body->len);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, wording->body->str);
    }
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, attempt);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, note_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, attempt);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, attempt->message);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    /* Or hanging up would wait for a name server that is silent. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    curl_multi_add_handle(multi, handle);
    return attempt;
}

bool attempt_was_sent(const struct attempt *attempt)
{
    long bytes = 0;
    curl_easy_getinfo(attempt->handle, CURLINFO_REQUEST_SIZE, &bytes);
    return bytes > 0;
}

static const char *header(const struct attempt *attempt, const char *name)
{
    struct curl_header *found;
    return curl_easy_header(attempt->handle, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK
               ? found->value
               : "";
}

struct answer *attempt_answer(struct attempt *attempt, CURLcode result)
{
    struct answer *answer = g_new0(struct answer, 1);
    if (result != CURLE_OK) {
        answer->trouble =
            g_strdup(*attempt->message ? attempt->message : curl_easy_strerror(result));
        return answer;
    }
    curl_easy_getinfo(attempt->handle, CURLINFO_RESPONSE_CODE, &answer->status);
    answer->sent_ms = attempt->started_ms;
    answer->body = g_steal_pointer(&attempt->received);
    if (strstr(header(attempt, "Content-Type"), "json"))
        answer->json = json_parse_exact(answer->body->str);
    gint64 zxid = 0;
    bool ours = g_ascii_string_to_signed(header(attempt, "X-Zxid"), 10, 0, INT64_MAX, &zxid, NULL);
    answer->zxid = zxid;

    const char *code = json_member_text(answer->json, "code");
    const char *detail = json_member_text(answer->json, "detail");
    if (answer->status >= HTTP_BAD_REQUEST && code && detail)
        answer->trouble = g_strdup_printf("%s (%s)", detail, code);
    else if (answer->status / 100 != 2 || !ours)
        answer->trouble =
            g_strdup_printf("the reply, with HTTP status %ld, is not pgkeeper's", answer->status);
    return answer;
}

void attempt_free(struct attempt *attempt)
{
    curl_multi_remove_handle(attempt->multi, attempt->handle);
    curl_easy_cleanup(attempt->handle);
    if (attempt->received)
        g_string_free(attempt->received, true);
    g_free(attempt);
}
