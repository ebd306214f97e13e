#include "server/client/input.h"

#include "server/arguments.h"

#include <errno.h>

GString *input_bytes(FILE *file, size_t bytes_max, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    char block[BUFSIZ];
    for (size_t size; bytes->len <= bytes_max && (size = fread(block, 1, sizeof block, file));)
        g_string_append_len(bytes, block, (gssize)size);
    if (ferror(file))
        arguments_refuse(error, "cannot be read: %s", g_strerror(errno));
    else if (bytes->len > bytes_max)
        arguments_refuse(error, "is longer than the limit of %zu bytes", bytes_max);
    else
        return g_steal_pointer(&bytes);
    return NULL;
}

char *input_text(FILE *file, size_t bytes_max, GError **error)
{
    static const char UTF8_MARK[] = "\xEF\xBB\xBF";
    g_autoptr(GString) bytes = input_bytes(file, bytes_max, error);
    if (!bytes)
        return NULL;
    const char *text = bytes->str, *end = text;
    size_t size = bytes->len;
    g_autofree char *converted = NULL;
    /* As PowerShell's > writes it. */
    if (g_str_has_prefix(text, "\xFF\xFE") || g_str_has_prefix(text, "\xFE\xFF"))
        converted = g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
    if (converted)
        text = converted;
    if (g_utf8_validate_len(text, converted ? size : bytes->len, &end))
        return g_strdup(text + (g_str_has_prefix(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0));
    size_t line = 1;
    for (; text < end; text++)
        line += *text == '\n';
    arguments_refuse(error, "is not UTF-8 text, at line %zu", line);
    return NULL;
}
