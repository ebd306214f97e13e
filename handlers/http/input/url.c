#include "handlers/http/input/url.h"

#include "pipeline/model/limits.h"

/* A proxy may send the whole URL. */
static struct span without_origin(struct span path)
{
    if (!span_starts_any_case(path, "http://") && !span_starts_any_case(path, "https://"))
        return path;
    span_split(&path, '/');
    span_split(&path, '/');
    span_split(&path, '/');
    return path.data ? (struct span){path.data - 1, path.size + 1} : span_of("/");
}

struct url url_split(struct span target)
{
    struct span path = span_split(&target, '?');
    return (struct url){without_origin(path), target};
}

/* Returns what is wrong with the text, or NULL. */
static const char *unescape(struct span text, enum url_part part, char *out)
{
    const char *start = out;
    for (size_t i = 0; i < text.size; i++, out++) {
        *out = text.data[i];
        if (*out == '+' && part == URL_QUERY) {
            *out = ' ';
        } else if (*out == '%') {
            if (text.size - i < 3 || !parse_hex((struct span){text.data + i + 1, 2}, out, 1))
                return "has a % without two hex digits after it: write a percent sign as %25";
            i += 2;
        }
        if (!*out)
            return "holds a NUL";
    }
    *out = '\0';
    return g_utf8_validate_len(start, (gsize)(out - start), NULL) ? NULL : "is not UTF-8";
}

char *url_decode(struct span text, enum url_part part, struct problem *problem)
{
    char *decoded = g_malloc(text.size + 1);
    const char *fault = unescape(text, part, decoded);
    if (!fault)
        return decoded;
    g_free(decoded);
    if (part == URL_PATH)
        problem_set(problem, STATUS_BAD_PATH, "the path %s", fault);
    else
        problem_set(problem, STATUS_BAD_REQUEST, "\"%.*s\" in the query %s", QUOTED(text), fault);
    return NULL;
}

bool node_path_check(char *path, enum path_use use, struct problem *problem)
{
    size_t size = strlen(path);
    if (use == PATH_TO_READ && size > 1 && path[size - 1] == '/' && path[size - 2] != '/')
        path[--size] = '\0';
    if (use == PATH_TO_SEQUENCE)
        size += PATH_SEQUENCE_DIGITS;
    if (size > PATH_BYTES_MAX)
        return problem_set(problem, STATUS_TOO_LARGE, "the path has %zu bytes; the limit is %d",
                           size, PATH_BYTES_MAX);
    const char *fault = path_problem(path, use == PATH_TO_SEQUENCE);
    if (fault) {
        problem_set(problem, STATUS_BAD_PATH, "the path %s", fault);
        problem->path = g_strdup(path);
    }
    return !fault;
}
