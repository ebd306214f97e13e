#include "server/client/http/answer.h"

bool answer_ok(const struct answer *answer, GError **error)
{
    return !answer->trouble || client_fail(error, "%s", answer->trouble);
}

bool answer_is(const struct answer *answer, const char *code)
{
    return answer->trouble && g_strcmp0(json_member_text(answer->json, "code"), code) == 0;
}

bool client_fail(GError **error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_propagate_error(error,
                      g_error_new_valist(g_quark_from_static_string("client"), 0, format, values));
    va_end(values);
    return false;
}

void answer_free(struct answer *answer)
{
    if (answer->body)
        g_string_free(answer->body, true);
    cJSON_Delete(answer->json);
    g_free(answer->trouble);
    g_free(answer);
}
