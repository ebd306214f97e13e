#include "handlers/console/console.h"

#include <glib.h>
#include <string.h>

#define CONSOLE_FILE(symbol, path, content_type) \
    extern const char(symbol)[];                 \
    extern const size_t symbol##_size;
#include "console_files.inc"
#undef CONSOLE_FILE

static const struct console_file files[] = {
#define CONSOLE_FILE(symbol, path, content_type) {path, content_type, symbol, &symbol##_size},
#include "console_files.inc"
#undef CONSOLE_FILE
};

const struct console_file *console_find(const char *path)
{
    if (strcmp(path, "/ui") == 0 || strcmp(path, "/ui/") == 0)
        path = "/ui/index.html";
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (strcmp(files[i].path, path) == 0)
            return &files[i];
    }
    return NULL;
}
