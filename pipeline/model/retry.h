/* Requests that outlive the leader which they were meant for. */
#pragma once

#include "pipeline/model/request.h"

/* Makes it as it was submitted, apart from its arrival. If it may have been `attempted`, that is
 * only safe with an idempotency key, and is tried once; any other write fails as unknown. */
void retry_reset(struct request *request, bool attempted, const char *reason);

/* Before the answer: a refusal that came ahead of the key's lookup says nothing of the first try.
 */
void retry_settle(struct request *request);
