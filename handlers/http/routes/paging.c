#include "handlers/http/routes/paging.h"

#include "handlers/http/output/render.h"

void page_render_names(GString *out, const char *name, const struct result *result)
{
    const GPtrArray *names = result->names;
    json_texts(out, name, names);
    if (result->next)
        json_text(out, "next", result->next);
    else if (result->more)
        json_text(out, "next", names->pdata[names->len - 1]);
}

void page_render_descendants(GString *out, const struct result *result,
                             const struct identity *reader)
{
    json_begin_array(out, "descendants");
    for (guint i = 0; i < result->nodes->len; i++) {
        const struct listed_node *node = &g_array_index(result->nodes, struct listed_node, i);
        json_begin_object(out, NULL);
        render_node(out, node->path, node->value, &node->stat);
        render_acl_for(out, node->acl, reader);
        json_end_object(out);
    }
    json_end_array(out);
    if (result->next)
        json_text(out, "next", result->next);
}
