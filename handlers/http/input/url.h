/* A request's URL, read as it was sent. libmicrohttpd's own decoding cuts a path at %00 and lets
 * bad escapes through. */
#pragma once

#include "handlers/http/input/text.h"
#include "handlers/http/problem.h"

/* Still encoded. */
struct url {
    struct span path, query;
};

struct url url_split(struct span target);

enum url_part { URL_PATH, URL_QUERY };

/* Decodes once. The caller frees the result, which is UTF-8; or it is NULL with a problem. */
char *url_decode(struct span text, enum url_part part, struct problem *problem);

enum path_use { PATH_TO_READ, PATH_TO_WRITE, PATH_TO_SEQUENCE };

/* Judges a node's path by its length and ZooKeeper's rules. Drops a read's trailing slash. */
bool node_path_check(char *path, enum path_use use, struct problem *problem);
