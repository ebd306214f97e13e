#include "handlers/http/output/render.h"

#include "pipeline/model/access/permission.h"
#include "pipeline/model/limits.h"

void render_stat(GString *out, const char *name, const struct node_stat *stat)
{
    json_begin_object(out, name);
    json_int(out, "czxid", stat->czxid);
    json_int(out, "mzxid", stat->mzxid);
    json_int(out, "pzxid", stat->pzxid);
    json_int(out, "ctime", stat->ctime);
    json_int(out, "mtime", stat->mtime);
    json_int(out, "version", stat->version);
    json_int(out, "cversion", node_stat_cversion(stat));
    json_int(out, "aversion", stat->aversion);
    json_id(out, "ephemeral_owner", node_stat_owner(stat));
    json_int(out, "data_length", stat->data_length);
    json_int(out, "num_children", stat->num_children);
    json_end_object(out);
}

void render_kind(GString *out, const struct node_stat *stat)
{
    if (stat->kind == NODE_CONTAINER)
        json_bool(out, "container", true);
    if (node_stat_serves_lock(stat))
        json_bool(out, "lock_parent", true);
    if (stat->kind == NODE_TTL)
        json_int(out, "ttl_ms", stat->lifetime);
}

void render_stat_and_kind(GString *out, const struct node_stat *stat)
{
    render_stat(out, "stat", stat);
    render_kind(out, stat);
}

void render_acl(GString *out, const struct acl *acl)
{
    json_begin_array(out, "acl");
    for (const struct acl_entry *entry = acl->entries; entry < acl->entries + acl->count; entry++) {
        char letters[PERMISSION_LETTERS_SIZE];
        permissions_format(entry->permissions, letters);
        json_begin_object(out, NULL);
        json_text(out, "scheme", entry->scheme);
        json_text(out, "id", entry->id);
        json_text(out, "perms", letters);
        json_end_object(out);
    }
    json_end_array(out);
}

void render_acl_for(GString *out, const char *path, const struct acl *acl,
                    const struct identity *reader)
{
    if (!acl)
        return;
    struct acl *masked =
        permission_given(reader, path, acl, PERMISSION_ADMIN) ? NULL : acl_mask_digests(acl);
    render_acl(out, masked ? masked : acl);
    if (masked && !acl_equal(masked, acl))
        json_bool(out, "acl_masked", true);
    acl_unref(masked);
}

void render_grants(GString *out, const struct user *user)
{
    for (guint i = 0; user && i < user->grants->len; i++) {
        const struct grant *grant = &g_array_index(user->grants, struct grant, i);
        char letters[PERMISSION_LETTERS_SIZE];
        permissions_format(grant->permissions, letters);
        json_begin_object(out, NULL);
        json_text(out, "path", grant->path);
        json_text(out, "perms", letters);
        json_end_object(out);
    }
}

void render_node(GString *out, const char *path, const struct value *value,
                 const struct node_stat *stat)
{
    json_text(out, "path", path);
    json_value(out, value);
    if (!value)
        json_bool(out, "null", true);
    render_stat_and_kind(out, stat);
}

bool render_event_start(GString *out, const struct event *event)
{
    static const char *const types[] = {
        [CHANGE_CREATE] = "created",
        [CHANGE_SET] = "changed",
        [CHANGE_SET_ACL] = "acl",
        [CHANGE_DELETE] = "deleted",
    };
    const struct change *change = event->change;
    json_begin_object(out, NULL);
    json_int(out, "zxid", event->txn->zxid);
    json_int(out, "time", event->txn->time_ms);
    json_text(out, "type", types[event->hidden ? CHANGE_DELETE : change->type]);
    json_text(out, "path", change->node.path);
    if (event->hidden)
        json_bool(out, "hidden", true);
    if (event->hidden || change->type == CHANGE_DELETE)
        return false;
    json_int(out, "version", change->node.stat.version);
    return true;
}

bool render_events(GString *out, const struct request *request, event_renderer *add_members,
                   size_t bytes_max)
{
    const GArray *events = request->results[0].scan.events;
    json_begin_array(out, "events");
    for (guint i = 0; events && i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (render_event_start(out, event))
            json_value(out, event->change->node.value);
        if (add_members)
            add_members(out, event, request);
        json_end_object(out);
        if (out->len > bytes_max)
            return false;
    }
    json_end_array(out);
    return true;
}

enum { SLICE_BYTES = 256 * KIB };

void page_render_names(GString *out, const char *name, const struct result *result)
{
    const GPtrArray *names = result->names;
    json_texts(out, name, names);
    if (result->next)
        json_text(out, "next", result->next);
    else if (result->more)
        json_text(out, "next", names->pdata[names->len - 1]);
}

bool page_render_some_descendants(GString *out, const struct result *result,
                                  const struct identity *reader, size_t *done)
{
    size_t start = out->len;
    if (*done == 0)
        json_begin_array(out, "descendants");
    for (; *done < result->nodes->len; ++*done) {
        if (out->len - start > SLICE_BYTES)
            return false;
        const struct listed_node *node = &g_array_index(result->nodes, struct listed_node, *done);
        json_begin_object(out, NULL);
        render_node(out, node->path, node->value, &node->stat);
        render_acl_for(out, node->path, node->acl, reader);
        json_end_object(out);
    }
    json_end_array(out);
    if (result->next)
        json_text(out, "next", result->next);
    return true;
}

void page_render_descendants(GString *out, const struct result *result,
                             const struct identity *reader)
{
    for (size_t done = 0; !page_render_some_descendants(out, result, reader, &done);)
        continue;
}
