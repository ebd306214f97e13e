/* Many nodes at once. */
#pragma once

#include "tests/unit/support/rig.h"

/* Creates the parent if need be, and `count` children like `model` that are named by number. */
void create_crowd(struct caller *caller, const char *parent, int count, struct op model);
