/* `pgkeeper history`: prints past events, newest first. */
#include "server/client/commands/commands.h"
#include "server/client/http/pages.h"
#include "server/client/invocation.h"
#include "server/client/output.h"

enum { EVENTS_PER_PAGE = 1000 };

int history_command(char **arguments, GError **error)
{
    bool recursive = false, json = false;
    int64_t before = NOT_GIVEN, limit = INT64_MAX;
    const struct flag flags[] = {
        {"recursive", &recursive, "Also all that is below it", .letter = 'r'},
        {"before", &before, "Only transactions before this one", "ZXID", setting_count,
         .range = ANY_NATURAL},
        {"limit", &limit, "At most this many events", "N", setting_count, .range = {1, INT64_MAX}},
        {"json", &json, .help = "Print JSON, as it does anyway"},
        {0},
    };
    const struct syntax syntax = {"PATH",
                                  "Prints a node's changes and who made them, newest first.", flags,
                                  1, .operands_max = 1};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation)
        return EXIT_USAGE;

    /* The first page alone takes `before` from here, since a parameter cannot be repeated. */
    g_auto(Pages)
        pages = {invocation->remote, target_new("history", invocation->path), .cursor = "before"};
    target_switch(pages.target, "recursive", recursive);
    target_number(pages.target, "limit", MIN(limit, EVENTS_PER_PAGE));
    size_t without_cursor = pages.target->len;
    target_number(pages.target, "before", before);
    for (const cJSON *page, *event; limit > 0 && (page = pages_next(&pages, error));) {
        g_string_truncate(pages.target, without_cursor);
        cJSON_ArrayForEach (event, json_member(page, "events")) {
            if (limit-- > 0)
                json_output_line(event);
        }
        output_flush();
    }
    return *error ? EXIT_FAILURE : EXIT_SUCCESS;
}
