/* The JSON forms that several routes share. */
#pragma once

#include "handlers/http/output/json_writer.h"
#include "pipeline/model/op.h"
#include "pipeline/model/request.h"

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

/* Begins an event's object and writes all but its value. Returns whether it has one. */
bool render_event_start(GString *out, const struct event *event);

/* The member "events". `add_members`, unless it is NULL, adds to each. A page holds whole
 * transactions, so it can be very long: this gives up and returns false past `bytes_max`. */
typedef void event_renderer(GString *out, const struct event *event, const struct request *request);
bool render_events(GString *out, const struct request *request, event_renderer *add_members,
                   size_t bytes_max);

/* The items of an array of grants. `user` may be NULL. */
void render_grants(GString *out, const struct user *user);

/* A listing's items, and `next` where more follow. */

void page_render_names(GString *out, const char *name, const struct result *result);
void page_render_descendants(GString *out, const struct result *result,
                             const struct identity *reader);

/* The same in slices. `done` counts the nodes written, from 0. Returns whether that was all. */
bool page_render_some_descendants(GString *out, const struct result *result,
                                  const struct identity *reader, size_t *done);
