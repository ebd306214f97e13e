/* Every field as text, so that a failed comparison shows what differs. The test owns the text. */
#pragma once

#include "pipeline/model/request.h"
#include "pipeline/state/state.h"

/* What a handler may read of it. Names are left out: see names_of(). */
const char *describe_answer(const struct request *request);

const char *describe_txn(const struct txn *txn);

/* All that a restart must give back. */
const char *describe_state(const struct state *state);
