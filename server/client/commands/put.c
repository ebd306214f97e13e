/* `pgkeeper put`: creates a node or sets its value. */
#include "pipeline/model/limits.h"
#include "server/client/commands/commands.h"
#include "server/client/input.h"
#include "server/client/invocation.h"

int put_command(char **arguments, GError **error)
{
    bool json = false, if_absent = false;
    int64_t if_version = NOT_GIVEN, ttl_ms = NOT_GIVEN;
    const struct flag flags[] = {
        {"if-version", &if_version, "Only if the node exists at this version", "N", setting_count,
         .range = ANY_NATURAL},
        {"if-absent", &if_absent, .help = "Only if the node does not exist"},
        {"ttl", &ttl_ms, "The node is deleted unless it is set again within this time", "DURATION",
         duration_parse, .range = {1, NODE_TTL_MS_MAX}},
        {"json", &json, .help = "Print the node's new stat as JSON"},
        {0},
    };
    const struct syntax syntax = {
        "PATH [VALUE]",
        "Creates a node, with its parents, or sets its value. Without VALUE it reads stdin.",
        flags,
        1,
        2,
        .writes = true};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation)
        return EXIT_USAGE;
    if (if_absent && if_version != NOT_GIVEN) {
        arguments_refuse(error, "--if-absent and --if-version do not go together");
        return EXIT_USAGE;
    }

    const char *given = invocation->operands[1];
    g_autoptr(GString) value =
        given ? g_string_new(given) : input_bytes(stdin, VALUE_BYTES_MAX, error);
    g_prefix_error(error, "the value ");
    if (!value)
        return EXIT_FAILURE;
    g_autoptr(GString) target = target_new("nodes", invocation->path);
    target_switch(target, "parents", if_version == NOT_GIVEN);
    target_number(target, "if_version", if_version);
    target_number(target, "ttl_ms", ttl_ms);
    g_autoptr(Answer) answer =
        remote_ask(invocation->remote, &(struct question){if_absent ? "POST" : "PUT", target->str,
                                                          value, .keyed = true});
    if (!answer_ok(answer, error))
        return EXIT_FAILURE;
    if (json)
        json_output_line(answer->json);
    return EXIT_SUCCESS;
}
