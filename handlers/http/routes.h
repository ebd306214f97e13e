/* Finds a request's route. openapi/openapi.json describes the same ones. */
#pragma once

#include "handlers/http/route.h"

/* NULL if there is none. `rest` becomes what stood for the placeholder, with the slash before it
 * if there was one; it is left alone if the route has no placeholder. */
const struct route *routes_find(const char *method, struct span path, struct span *rest);

/* The value of an Allow header, for the caller to free; NULL if no route has this path. */
char *routes_methods(struct span path);
