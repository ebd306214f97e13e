#include "handlers/http/output/render.h"

#include "pipeline/model/access/permission.h"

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

static void render_after_value(GString *out, const struct value *value,
                               const struct node_stat *stat)
{
    if (!value)
        json_bool(out, "null", true);
    render_stat_and_kind(out, stat);
}

void render_node(GString *out, const char *path, const struct value *value,
                 const struct node_stat *stat)
{
    json_text(out, "path", path);
    json_value(out, value);
    render_after_value(out, value, stat);
}

void render_node_piece(struct pieces *pieces, const char *path, const struct value *value,
                       const struct node_stat *stat)
{
    json_text(pieces->out, "path", path);
    pieces_value(pieces, value);
    render_after_value(pieces->out, value, stat);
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

static void render_next_name(GString *out, const struct result *result)
{
    if (result->next)
        json_text(out, "next", result->next);
    else if (result->more)
        json_text(out, "next", result->names->pdata[result->names->len - 1]);
}

void page_render_names(GString *out, const char *name, const struct result *result)
{
    json_texts(out, name, result->names);
    render_next_name(out, result);
}

/* Each of these writes the next item of one list, or returns false. */

static bool write_child(struct pieces *pieces, const struct op *op G_GNUC_UNUSED,
                        const struct result *result)
{
    size_t i;
    if (!result->names)
        return false;
    if (!pieces_next_item(pieces, "children", result->names->len, &i)) {
        render_next_name(pieces->out, result);
        return false;
    }
    json_text(pieces->out, NULL, result->names->pdata[i]);
    return true;
}

static const struct listed_node *next_node(struct pieces *pieces, const char *name,
                                           const struct result *result)
{
    size_t i;
    return pieces_next_item(pieces, name, result->nodes->len, &i)
               ? &g_array_index(result->nodes, struct listed_node, i)
               : NULL;
}

static bool write_child_stat(struct pieces *pieces, const struct op *op,
                             const struct result *result)
{
    const struct listed_node *child =
        result->nodes && op->read.with_stats ? next_node(pieces, "stats", result) : NULL;
    if (child && child->withheld)
        json_null(pieces->out, NULL);
    else if (child)
        render_stat(pieces->out, NULL, &child->stat);
    return child != NULL;
}

static bool write_child_size(struct pieces *pieces, const struct op *op,
                             const struct result *result)
{
    const struct listed_node *child =
        result->nodes && op->read.with_sizes ? next_node(pieces, "sizes", result) : NULL;
    if (child && child->withheld) {
        json_null(pieces->out, NULL);
    } else if (child) {
        json_begin_object(pieces->out, NULL);
        json_int(pieces->out, "nodes", child->size.nodes);
        json_int(pieces->out, "bytes", child->size.bytes);
        json_end_object(pieces->out);
    }
    return child != NULL;
}

static bool write_descendant(struct pieces *pieces, const struct op *op G_GNUC_UNUSED,
                             const struct result *result)
{
    if (!result->nodes || result->names)
        return false;
    const struct listed_node *node = next_node(pieces, "descendants", result);
    if (!node) {
        if (result->next)
            json_text(pieces->out, "next", result->next);
        return false;
    }
    json_begin_object(pieces->out, NULL);
    render_node_piece(pieces, node->path, node->value, &node->stat);
    render_acl_for(pieces->out, node->path, node->acl, pieces->request->identity);
    json_end_object(pieces->out);
    return true;
}

bool render_listing_piece(struct pieces *pieces)
{
    static bool (*const lists[])(struct pieces *, const struct op *, const struct result *) = {
        write_child, write_child_stat, write_child_size, write_descendant};
    const struct request *request = pieces->request;
    for (; pieces->list < G_N_ELEMENTS(lists); pieces->list++) {
        if (lists[pieces->list](pieces, &request->ops[pieces->op], &request->results[pieces->op]))
            return true;
    }
    pieces->list = 0;
    return false;
}
