/* `pgkeeper dump`: prints a subtree as of one zxid. */
#include "server/client/commands/commands.h"
#include "server/client/invocation.h"
#include "server/client/subtree/dump_text.h"

static void print(struct record *record, struct reading *reading)
{
    const char *root = reading->data;
    if (g_str_equal(record->path, root))
        dump_print_head(root, reading->zxid);
    dump_print_record(record);
    record_free(record);
}

int dump_command(char **arguments, GError **error)
{
    struct reading reading = {.zxid = NOT_GIVEN, .take = print};
    const struct flag flags[] = {
        FLAG_AT(&reading.zxid),
        {0},
    };
    const struct syntax syntax = {
        "PATH", "Prints a subtree with its values, ACLs and kinds, as of one zxid, for load.",
        flags, 1, .operands_max = 1};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation)
        return EXIT_USAGE;

    reading.data = invocation->path;
    if (!records_read(invocation->remote, invocation->path, &reading, error))
        return EXIT_FAILURE;
    dump_print_end(reading.unreadable);
    if (reading.unreadable)
        client_fail(error, "the dump is partial: it lacks nodes that this user may not read");
    return *error ? EXIT_FAILURE : EXIT_SUCCESS;
}
