/* The text of a dump, which docs/command.md describes. Every line is JSON. */
#pragma once

#include "server/client/subtree/record.h"

/* These print a dump, in this order. */
void dump_print_head(const char *root, int64_t zxid);
void dump_print_record(const struct record *record);
void dump_print_end(int64_t unreadable);

typedef struct dump {
    char *root;
    GPtrArray *records; /* Parents first, and the root's before all. */
    bool partial;       /* It lacks nodes that its maker could not read. */
} Dump;

/* Cuts `text` up. With `root`, the nodes are moved there. An error names the line. */
bool dump_parse(struct dump *dump, char *text, const char *root, GError **error);

void dump_clear(struct dump *dump);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dump, dump_clear)
