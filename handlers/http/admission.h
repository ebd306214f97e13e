/* The checks that stand before every route. Each sets the exchange's problem when it fails. */
#pragma once

#include "handlers/http/exchange.h"

/* From the headers and the URL, fills in the route, identity, session, options and path. */
bool admit_request(struct exchange *exchange);

/* Whether the route takes a body of this size, and there is room for it. */
bool admit_body(struct exchange *exchange, size_t size);

/* Whether there is room for a body or reply of this size. */
bool admit_buffer(struct exchange *exchange, size_t size);
