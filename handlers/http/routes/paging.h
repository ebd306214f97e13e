/* What the paged routes share. */
#pragma once

#include "handlers/http/exchange.h"

/* Gives the op the query's `limit` and `after`. */
void page_request(const struct exchange *exchange, struct op *op, int32_t default_limit);

/* The result's names as the member `name`, and "next" if more follow. */
void page_render_names(GString *out, const char *name, const struct result *result);
