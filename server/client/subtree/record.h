/* What a dump keeps of a node, and how a subtree is read into that. */
#pragma once

#include "server/client/http/remote.h"

enum record_kind { RECORD_PERSISTENT, RECORD_CONTAINER, RECORD_TTL, RECORD_EPHEMERAL };

/* It owns all that it points to. */
typedef struct record {
    char *path;
    GString *value;
    char **acl;      /* As grants.h has it. NULL if a dump does not say. */
    bool acl_masked; /* Its digests are hidden, so it cannot be written back. */
    enum record_kind kind;
    int64_t ttl_ms;
    size_t line; /* In a dump. */
} Record;

void record_free(void *data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

/* Adds "data", and "encoding" unless the value is text. */
void record_add_value(const struct record *record, cJSON *object);

/* Adds "container", "ttl_ms" or "ephemeral", unless it is persistent. */
void record_add_kind(const struct record *record, cJSON *object);

struct reading {
    int64_t zxid; /* Set by the caller for the past, or else negative. Then that of the read. */
    int64_t unreadable; /* Nodes that an ACL hid, at least. */
    bool missing;       /* The error is that there is no such node. */
    /* Takes each record, parents first. */
    void (*take)(struct record *record, struct reading *reading);
    void *data;
};

/* Reads `path` and all below it, as of one zxid. */
bool records_read(struct remote *remote, const char *path, struct reading *reading, GError **error);
