#include "handlers/http/routes/paging.h"

#include "handlers/http/output/json_writer.h"

void page_request(const struct exchange *exchange, struct op *op, int32_t default_limit)
{
    const char *after = option_text(&exchange->options, OPTION_AFTER);
    op->limit = (int32_t)option_number(&exchange->options, OPTION_LIMIT, default_limit);
    op->after = after && *after ? g_strdup(after) : NULL;
}

void page_render_names(GString *out, const char *name, const struct result *result)
{
    const GPtrArray *names = result->names;
    json_texts(out, name, names);
    if (result->next)
        json_text(out, "next", result->next);
    else if (result->more)
        json_text(out, "next", names->pdata[names->len - 1]);
}
