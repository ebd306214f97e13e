#include "server/client/http/pages.h"

const cJSON *pages_next(struct pages *pages, GError **error)
{
    g_autoptr(GString) target = g_string_new(pages->target->str);
    if (pages->answer) {
        const cJSON *next = json_member(pages->answer->json, "next");
        if (!next)
            return NULL;
        target_text(target, pages->cursor, next->valuestring);
        answer_free(pages->answer);
    }
    pages->answer = remote_ask(pages->remote, &(struct question){.target = target->str});
    return answer_ok(pages->answer, error) ? pages->answer->json : NULL;
}

void pages_clear(struct pages *pages)
{
    g_string_free(pages->target, true);
    g_clear_pointer(&pages->answer, answer_free);
}
