/* The checks that stand before every route. Each sets the exchange's problem when it fails. */
#pragma once

#include "handlers/http/exchange.h"

/* From the headers and the URL, fills in the route, identity, session, options and path. */
bool admit_request(struct exchange *exchange);

/* Whether the route takes a body of this size, and there is room for it. */
bool admit_body(struct exchange *exchange, size_t size);

/* Whether the budget has room for a body or reply of this size. */
bool admit_bytes(struct exchange *exchange, size_t size);

/* The same for a reply that is yet to be made, and can at worst have this size. */
bool admit_buffer(struct exchange *exchange, size_t size);

/* Sets the problem that those two set. */
void admission_refuse_memory(struct exchange *exchange);
