/* Between ZooKeeper's terms and ours: what each node and session becomes, and what cannot cross. */
#pragma once

#include "persistence/zookeeper/image.h"
#include "pipeline/state/state.h"

/* Does what ZooKeeper does at its start, and checks the image against our limits. Returns the
 * image's nodes in the order of their paths, in an array that the caller frees. Or it warns of each
 * node that cannot be imported, and fails. */
GPtrArray *conversion_finish(struct image *image, GError **error);

/* For a node of a finished image. `num_children` is left out. */
struct node_stat conversion_stat(const struct image *image, const struct image_node *node);

struct session_change conversion_session(const struct image_session *session);

/* The way back: how ZooKeeper stores a node's kind and lifetime. */
int64_t conversion_owner(const struct node_stat *stat);

/* Warns of all that will not work in ZooKeeper as it does here. */
void conversion_warn_of_export(const struct state *state);
