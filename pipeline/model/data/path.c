#include "pipeline/model/data/path.h"

#include "pipeline/base/wire.h"

#include <glib.h>
#include <string.h>

/* ZooKeeper tests UTF-16 units, so all that needs a surrogate pair is out. */
static bool is_forbidden(gunichar character)
{
    return g_unichar_iscntrl(character) || (character >= 0xD800 && character <= 0xF8FF) ||
           character >= 0xFFF0;
}

static const char *character_problem(const char *path)
{
    path += plain_length(path, strlen(path));
    if (!*path)
        return NULL;
    if (!g_utf8_validate(path, -1, NULL))
        return "is not valid UTF-8";
    for (; *path; path = g_utf8_next_char(path)) {
        if (is_forbidden(g_utf8_get_char(path)))
            return "holds a control character, a private one or one above U+FFEF";
    }
    return NULL;
}

const char *path_problem(const char *path, bool sequential)
{
    if (path[0] != '/')
        return "must begin with a slash";
    if (path_is_root(path))
        return NULL;
    /* A deep path has hundreds of names, and most paths show at once that none can be wrong. */
    bool doubtful = strchr(path, '.') || strstr(path, "//") || !strrchr(path, '/')[1];
    for (const char *slash = path; doubtful && *slash;) {
        const char *name = slash + 1;
        slash = strchrnul(name, '/');
        size_t length = (size_t)(slash - name);
        if (sequential && !*slash)
            break;
        if (length == 0)
            return *slash ? "has an empty name between two slashes" : "must not end with a slash";
        if (length <= 2 && name[0] == '.' && name[length - 1] == '.')
            return "must not have . or .. as a name";
    }
    return character_problem(path);
}

size_t path_depth(const char *path)
{
    size_t depth = 0;
    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

size_t path_length_to_depth(const char *path, size_t depth)
{
    const char *end = path;
    for (; *end && depth > 0; depth--)
        end = strchrnul(end + 1, '/');
    return (size_t)(end - path);
}

size_t path_parent_length(const char *path)
{
    size_t length = (size_t)(strrchr(path, '/') - path);
    return MAX(length, 1);
}

char *path_parent(const char *path)
{
    return g_strndup(path, path_parent_length(path));
}

char *path_join(const char *parent, const char *name)
{
    return g_strconcat(path_is_root(parent) ? "" : parent, "/", name, NULL);
}

bool path_climb(char *path)
{
    if (path_is_root(path))
        return false;
    path[path_parent_length(path)] = '\0';
    return true;
}

bool path_is_root(const char *path)
{
    return path[0] == '/' && path[1] == '\0';
}

bool path_in_scope(const char *path, const char *base, enum scope scope)
{
    if (strcmp(path, base) == 0)
        return true;
    size_t length = path_is_root(base) ? 0 : strlen(base);
    if (scope == SCOPE_NODE || strncmp(path, base, length) != 0 || path[length] != '/')
        return false;
    return scope == SCOPE_SUBTREE || !strchr(path + length + 1, '/');
}

int path_compare_indirect(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
