/* A listing's items, and `next` where more follow. */
#pragma once

#include "pipeline/model/op.h"

void page_render_names(GString *out, const char *name, const struct result *result);
void page_render_descendants(GString *out, const struct result *result,
                             const struct identity *reader);

/* The same in slices. `done` counts the nodes written, from 0. Returns whether that was all. */
bool page_render_some_descendants(GString *out, const struct result *result,
                                  const struct identity *reader, size_t *done);
