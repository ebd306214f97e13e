/* `pgkeeper get`: prints a value, byte for byte. */
#include "server/client/commands/commands.h"
#include "server/client/invocation.h"
#include "server/client/output.h"

int get_command(char **arguments, GError **error)
{
    bool json = false, stale = false;
    int64_t at = NOT_GIVEN;
    const struct flag flags[] = {
        {"json", &json, .help = "Print the whole node as JSON"},
        FLAG_AT(&at),
        FLAG_STALE(&stale),
        {0},
    };
    const struct syntax syntax = {"PATH", "Prints a node's value, byte for byte.", flags, 1,
                                  .operands_max = 1};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation)
        return EXIT_USAGE;

    g_autoptr(GString) target = target_new("nodes", invocation->path);
    target_switch(target, "raw", !json);
    target_switch(target, "stale", stale);
    target_number(target, "at", at);
    g_autoptr(Answer) answer =
        remote_ask(invocation->remote, &(struct question){.target = target->str});
    if (!answer_ok(answer, error))
        return EXIT_FAILURE;
    if (json)
        json_output_line(answer->json);
    else
        output_bytes(answer->body->str, answer->body->len);
    return EXIT_SUCCESS;
}
