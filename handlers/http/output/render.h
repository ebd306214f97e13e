/* The JSON forms that several routes share. */
#pragma once

#include "handlers/http/output/json_writer.h"
#include "pipeline/model/op.h"

void render_stat(GString *out, const char *name, const struct node_stat *stat);

/* The member "stat", and "container" or "ttl_ms" if the node is of such a kind. */
void render_stat_and_kind(GString *out, const struct node_stat *stat);

/* The members of a node. */
void render_node(GString *out, const char *path, const struct value *value,
                 const struct node_stat *stat);

/* Begins an event's object and writes all but its value. Returns whether it has one. */
bool render_event_start(GString *out, const struct event *event);

/* The member "events". */
void render_events(GString *out, const GArray *events, bool with_authors);
