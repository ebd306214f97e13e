/* Ops of a multi, however many. */
#pragma once

#include "server/client/http/remote.h"

/* An empty list, which owns its ops. */
GPtrArray *batch_new(void);

/* Appends an op, for the caller to add its other fields. */
cJSON *batch_add(GPtrArray *ops, const char *name, const char *path);

struct batch_outcome {
    int64_t nodes; /* How many the ops have changed. */
    bool missing;  /* The error is that a node does not exist, and nothing has changed. */
};

/* Makes them in one transaction if that fits the server's limits. Otherwise it says so on stderr,
 * and makes them in order in several; so too a recursive op whose subtree is too large for one. */
struct batch_outcome batch_commit(struct remote *remote, const GPtrArray *ops, GError **error);
