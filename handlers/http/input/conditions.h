/* If-Match and If-None-Match. */
#pragma once

#include "handlers/http/input/headers.h"
#include "handlers/http/input/options.h"

/* Whether the header is "*", or lists the ETag of a node at `mzxid`. */
bool conditions_name(const struct headers *headers, enum header header, int64_t mzxid);

/* Adds a write's If-Match to its options, if it is one tag. A condition that the write would ignore
 * is refused. */
bool conditions_read(const struct headers *headers, option_set taken, struct options *options,
                     struct problem *problem);

/* Gives the op a list of several. Call it after options_apply(). */
void conditions_apply(const struct headers *headers, struct op *op);
