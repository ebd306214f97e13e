/* Reads the input as a request's target, and holds the decoding against GLib's. */
#include "handlers/http/input/url.h"
#include "pipeline/model/limits.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_node_path(const char *decoded, enum path_use use)
{
    struct problem problem = {0};
    g_autofree char *path = g_strdup(decoded);
    bool taken = node_path_check(path, use, &problem);
    g_assert(taken == (problem.status == STATUS_OK));
    problem_clear(&problem);
    if (!taken)
        return;
    /* A write must reach the very node that was named. */
    g_assert(use == PATH_TO_READ || strcmp(path, decoded) == 0);
    g_autofree char *name = g_strconcat(path, use == PATH_TO_SEQUENCE ? "0123456789" : "", NULL);
    g_assert(name[0] == '/' && strlen(name) <= PATH_BYTES_MAX);
    g_autofree char *closed = g_strconcat(name, name[1] ? "/" : "", NULL);
    g_assert(!strstr(closed, "//") && !strstr(closed, "/./") && !strstr(closed, "/../"));
    g_assert(!strpbrk(name, "\r\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct url url = url_split((struct span){(const char *)data, size});
    g_assert(!memchr(url.path.data, '?', url.path.size));
    g_assert(!url.query.data || url.query.data + url.query.size == (const char *)data + size);

    g_autofree char *text = g_strndup(url.path.data, url.path.size);
    g_autofree char *expected = g_uri_unescape_string(text, NULL);
    bool valid = strlen(text) == url.path.size && expected && g_utf8_validate(expected, -1, NULL);

    struct problem problem = {0};
    g_autofree char *decoded = url_decode(url.path, URL_PATH, &problem);
    g_assert(g_strcmp0(decoded, valid ? expected : NULL) == 0);
    g_assert(problem.status == (valid ? STATUS_OK : STATUS_BAD_PATH));
    problem_clear(&problem);
    for (enum path_use use = PATH_TO_READ; decoded && use <= PATH_TO_SEQUENCE; use++)
        check_node_path(decoded, use);
    return 0;
}
