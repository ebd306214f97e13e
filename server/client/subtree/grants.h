/* An ACL as people write it: a list of "SCHEME:ID:PERMS". */
#pragma once

#include "server/client/json.h"

/* From the API's array. The caller frees the result. */
char **grants_from_json(const cJSON *acl);

/* The entry as the server would give it back, or NULL if it has not that form. */
char *grant_normalize(const char *text);

/* These two take entries of that form. The first tells why the server would refuse one, or NULL. */
const char *grant_problem(const char *grant);
cJSON *grants_to_json(char *const *grants);
