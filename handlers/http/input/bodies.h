/* The JSON bodies of the API. A NUL must follow each `body`. */
#pragma once

#include "handlers/http/problem.h"

/* These two return NULL with a problem. */
struct request *body_read_multi(struct span body, struct problem *problem);
struct acl *body_read_acl(struct span body, struct problem *problem);

/* Fills in an OP_SESSION_OPEN. The body may be empty. */
bool body_read_session(struct span body, struct op *op, struct problem *problem);

/* What a multi's body calls an op of this type. */
const char *multi_op_name(enum op_type type);
