#include "server/client/http/target.h"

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
