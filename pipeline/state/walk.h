/* The one walk of a subtree: depth first, and children in the byte order of their names. */
#pragma once

#include "pipeline/state/outstanding.h"

/* The committed tree, or the tree as the outstanding changes will leave it. */
struct view {
    const struct tree *tree;
    struct outstanding *outstanding; /* May be NULL. */
};

enum walk_step { WALK_INTO, WALK_OVER, WALK_STOP };

struct walk {
    /* Either function may add outstanding changes to the node that it is at. */
    enum walk_step (*enter)(struct walk *walk, const struct node_content *node,
                            const struct node_content *parent);
    bool (*leave)(struct walk *walk); /* Optional. After WALK_INTO; false stops the walk. */
    void *context;
    bool reverse; /* Only without outstanding changes. */

    /* Where it is. The name lasts as long as its node, if the view has no outstanding changes. */
    const char *path, *name;
    size_t path_length;
    size_t examined; /* Also counts nodes that are being deleted. */
};

/* Walks what is below `top`, which must exist. `after` is NULL, or the place to resume behind,
 * relative to `top`, as in "/a/b". Returns false if the walk was stopped. */
bool walk_below(struct walk *walk, const struct view *view, const char *top, const char *after);

/* The same, where `after` is a child's name, and `enter` never goes into one. */
bool walk_children(struct walk *walk, const struct view *view, const char *top, const char *after);
