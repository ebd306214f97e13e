/* Idempotency-Key. */
#pragma once

#include "handlers/http/exchange.h"

/* Gives the request the hashes of the key and of what was asked, if there is a key. Returns false
 * with the exchange's problem set if the key is empty. */
bool idempotency_attach(struct exchange *exchange, struct request *request);
