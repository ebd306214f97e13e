/* `pgkeeper stat`: prints all about a node but its value. */
#include "pipeline/base/clock.h"
#include "server/client/commands/commands.h"
#include "server/client/invocation.h"
#include "server/client/output.h"

static void print_field(const cJSON *object, const cJSON *field)
{
    const char *name = field->string, *text = field->valuestring;
    g_autofree char *time = NULL;
    if (g_str_has_suffix(name, "time")) {
        int64_t ms = json_member_int(object, name);
        g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(ms / MS_PER_S);
        g_autofree char *seconds = date ? g_date_time_format(date, "%FT%T") : NULL;
        if (seconds)
            text = time = g_strdup_printf("%s.%03dZ", seconds, (int)(ms % MS_PER_S));
    }
    output_line("%-16s %s", name, text ? text : cJSON_IsTrue(field) ? "true" : "none");
}

int stat_command(char **arguments, GError **error)
{
    bool json = false, stale = false;
    int64_t at = NOT_GIVEN;
    const struct flag flags[] = {
        {"json", &json, .help = "Print JSON"},
        FLAG_AT(&at),
        FLAG_STALE(&stale),
        {0},
    };
    const struct syntax syntax = {"PATH", "Prints a node's versions, times, sizes and kind.", flags,
                                  1, .operands_max = 1};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation)
        return EXIT_USAGE;

    g_autoptr(GString) target = target_new("nodes", invocation->path);
    target_switch(target, "stale", stale);
    target_number(target, "at", at);
    g_autoptr(Answer) answer =
        remote_ask(invocation->remote, &(struct question){.target = target->str});
    if (!answer_ok(answer, error))
        return EXIT_FAILURE;
    cJSON *node = answer->json;
    cJSON_DeleteItemFromObjectCaseSensitive(node, "data");
    cJSON_DeleteItemFromObjectCaseSensitive(node, "encoding");
    if (json) {
        json_output_line(node);
        return EXIT_SUCCESS;
    }
    const cJSON *field, *inner;
    cJSON_ArrayForEach (field, node) {
        if (!field->child)
            print_field(node, field);
        cJSON_ArrayForEach (inner, field)
            print_field(field, inner);
    }
    return EXIT_SUCCESS;
}
