/* `pgkeeper rm`: deletes a node or a subtree. */
#include "server/client/commands/commands.h"
#include "server/client/invocation.h"
#include "server/client/subtree/batch.h"

int rm_command(char **arguments, GError **error)
{
    bool recursive = false, force = false, json = false;
    int64_t if_version = NOT_GIVEN;
    const struct flag flags[] = {
        {"recursive", &recursive, "Also all that is below it", .letter = 'r'},
        {"force", &force, "A node that does not exist is no error", .letter = 'f'},
        {"if-version", &if_version, "Only if the node is at this version", "N", setting_count,
         .range = ANY_NATURAL},
        {"json", &json, .help = "Print how many nodes were deleted, as JSON"},
        {0},
    };
    const struct syntax syntax = {"PATH", "Deletes a node.", flags, 1, 1, .writes = true};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation)
        return EXIT_USAGE;

    g_autoptr(GPtrArray) ops = batch_new();
    cJSON *op = batch_add(ops, "delete", invocation->path);
    cJSON_AddBoolToObject(op, "recursive", recursive);
    if (if_version != NOT_GIVEN)
        json_add_int(op, "if_version", if_version);
    struct batch_outcome outcome = batch_commit(invocation->remote, ops, error);
    if (force && outcome.missing)
        g_clear_error(error);
    if (*error)
        return EXIT_FAILURE;
    if (json) {
        g_autoptr(cJSON) result = cJSON_CreateObject();
        cJSON_AddStringToObject(result, "path", invocation->path);
        json_add_int(result, "deleted", outcome.nodes);
        json_output_line(result);
    }
    return EXIT_SUCCESS;
}
