/* The JSON forms that several routes share. */
#pragma once

#include "handlers/http/output/pieces.h"

void render_stat(GString *out, const char *name, const struct node_stat *stat);

/* The member "container" or "ttl_ms", if the node is of such a kind. */
void render_kind(GString *out, const struct node_stat *stat);

/* The member "stat", and the kind. */
void render_stat_and_kind(GString *out, const struct node_stat *stat);

/* The member "acl". */
void render_acl(GString *out, const struct acl *acl);

/* The same as `reader` may see it, with "acl_masked" if that hides a digest. Nothing for NULL. */
void render_acl_for(GString *out, const char *path, const struct acl *acl,
                    const struct identity *reader);

/* The members of a node. */
void render_node(GString *out, const char *path, const struct value *value,
                 const struct node_stat *stat);
void render_node_piece(struct pieces *pieces, const char *path, const struct value *value,
                       const struct node_stat *stat);

/* Begins an event's object and writes all but its value. Returns whether it has one. */
bool render_event_start(GString *out, const struct event *event);

/* The items of an array of grants. `user` may be NULL. */
void render_grants(GString *out, const struct user *user);

/* A page of names, and `next` where more follow. */
void page_render_names(GString *out, const char *name, const struct result *result);

/* The next item of the lists in the result of `pieces->op`, which are its children with their stats
 * and sizes, or its descendants. Returns false once they are all written. */
bool render_listing_piece(struct pieces *pieces);
