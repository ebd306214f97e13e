#include "pipeline/model/store.h"

struct log_scan *log_scan_new(const char *path, enum scope scope)
{
    struct log_scan *scan = g_new(struct log_scan, 1);
    *scan = (struct log_scan){.path = g_strdup(path), .scope = scope, .txns = txn_array_new()};
    return scan;
}

void log_scan_free(struct log_scan *scan)
{
    g_ptr_array_unref(scan->txns);
    g_free(scan->path);
    g_free(scan);
}
