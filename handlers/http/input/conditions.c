#include "handlers/http/input/conditions.h"

/* The mzxid in the next tag of the list, or -1 if that is no tag of ours. Quotes are optional. */
static int64_t take_tag(struct span *list, bool weak_too)
{
    struct span tag = span_trim(span_split(list, ','));
    if (weak_too && span_starts_any_case(tag, "W/"))
        tag = span_from(tag, strlen("W/"));
    if (tag.size >= 2 && tag.data[0] == '"' && tag.data[tag.size - 1] == '"')
        tag = (struct span){tag.data + 1, tag.size - 2};
    int64_t mzxid;
    return parse_natural(tag, &mzxid) ? mzxid : -1;
}

bool conditions_name(const struct headers *headers, enum header header, int64_t mzxid)
{
    struct span list = headers->values[header];
    bool named = span_is(list, "*");
    while (list.size && !named)
        named = take_tag(&list, header == HEADER_IF_NONE_MATCH) == mzxid;
    return named;
}

bool conditions_read(const struct headers *headers, option_set taken, struct options *options,
                     struct problem *problem)
{
    struct span tag = headers->values[HEADER_IF_MATCH];
    if (headers->values[HEADER_IF_NONE_MATCH].data)
        return problem_set(problem, STATUS_BAD_REQUEST,
                           "a write takes no If-None-Match; POST creates and never replaces");
    if (!tag.data)
        return true;
    if (!(taken & TAKES(IF_MZXID)))
        return problem_set(problem, STATUS_BAD_REQUEST, "this route takes no If-Match");
    if (span_is(tag, "*"))
        return true;
    int64_t mzxid = take_tag(&tag, false);
    if (mzxid < 0 || tag.data)
        return problem_set(problem, STATUS_BAD_REQUEST,
                           "If-Match must be one ETag as a read gave it, such as \"42\", or *");
    if (option_number(options, OPTION_IF_MZXID, mzxid) != mzxid)
        return problem_set(problem, STATUS_BAD_REQUEST, "If-Match and \"if_mzxid\" disagree");
    options_set_number(options, OPTION_IF_MZXID, mzxid);
    return true;
}
