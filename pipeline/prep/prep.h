/* The prep stage: checks a request's session, and turns a write into a numbered transaction. */
#pragma once

#include "pipeline/model/stage.h"
#include "pipeline/prep/ledger.h"

struct prep {
    struct stage stage;
    struct ledger ledger;
};

void prep_init(struct prep *prep, const struct ledger *ledger, struct stage *next);

/* On becoming the leader: numbers on from the state. */
void prep_resume(struct prep *prep);
