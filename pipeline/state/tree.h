/* The nodes. A node holds only its own name, and a path is found by walking down from the root,
 * which keeps a million nodes small. */
#pragma once

#include "pipeline/model/data/txn.h"
#include "pipeline/state/children.h"

struct tree {
    struct node *root;
    int64_t data_bytes; /* Of all paths and values. */
    size_t bytes;       /* About the memory that it takes. Every gateway counts the same. */
    GHashTable *acls;   /* One copy of each ACL in use -> how many nodes have it. */
    /* The way to the last node found, from which the next search starts. Finding changes it, so two
     * threads may not even read a tree at once. */
    struct trail *trail;
    GHashTable *usages; /* By path, in a tree of the past, which lacks most nodes. Else NULL. */
};

/* Makes the root and ZooKeeper's three nodes below it. */
void tree_init(struct tree *tree);
void tree_clear(struct tree *tree);

/* Whether it is one of those four, which cannot be deleted. */
bool tree_is_built_in(const char *path);

/* Any text may be looked up. */
const struct node *tree_find(const struct tree *tree, const char *path);

/* The node, or else the deepest of its ancestors that exists. */
const struct node *tree_find_nearest(const struct tree *tree, const char *path);

int64_t node_descendants(const struct node *node);

/* Of the node, which may be NULL, and all below it. */
struct usage node_usage(const struct node *node);

/* The same by path. A tree of the past gives what it has been told. */
struct usage tree_usage(const struct tree *tree, const char *path);
void tree_set_usage(struct tree *tree, const char *path, struct usage usage);

/* Applies a change to a node. Returns the parent that a create or delete has changed, or else
 * the node. NULL means that the change does not fit this tree, which is then unchanged. */
const struct node *tree_apply(struct tree *tree, int64_t zxid, const struct change *change);

/* Adds a node from a snapshot, by a valid path and in any order. The tree is unusable until
 * tree_finish_restore(), which derives the counts, and fails if some node's parent never came. */
void tree_restore(struct tree *tree, const struct node_change *stored);
bool tree_finish_restore(struct tree *tree);

/* What a node adds to a tree's `bytes`, with its entries in the state's indexes. */
size_t tree_node_bytes(const char *path, const struct node_stat *stat, const struct value *value);

/* What a node's first child adds beside its own bytes: the parent's extras and set of children. */
enum { TREE_PARENT_BYTES = 160 };

/* What a node with this ACL would add beside that: nothing if another node has an equal one. */
size_t tree_acl_bytes(const struct tree *tree, const struct acl *acl);

/* Of that one node. */
struct usage node_content_usage(const struct node_content *content);

/* What the create or delete of a child does to its parent. */
void node_stat_count_child(struct node_stat *parent, int64_t zxid, const struct change *change);
