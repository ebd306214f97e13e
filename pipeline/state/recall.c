#include "pipeline/state/recall.h"

void past_tree_free(struct past_tree *past)
{
    state_free(past->state);
    g_free(past->path);
    g_free(past);
}
