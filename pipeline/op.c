#include "pipeline/op.h"

static const struct {
    const char *name;
    bool write;
} ops[OP_TYPE_COUNT] = {
    [OP_PING] = {"ping", false},
    [OP_CREATE] = {"create", true},
    [OP_SET] = {"set", true},
    [OP_PUT] = {"put", true},
    [OP_DELETE] = {"delete", true},
    [OP_CHECK] = {"check", true},
    [OP_SET_ACL] = {"set_acl", true},
    [OP_GET] = {"get", false},
    [OP_EXISTS] = {"exists", false},
    [OP_CHILDREN] = {"children", false},
    [OP_DESCENDANTS] = {"descendants", false},
    [OP_COUNT_DESCENDANTS] = {"count_descendants", false},
    [OP_GET_ACL] = {"get_acl", false},
    [OP_SESSION_OPEN] = {"session_open", true},
    [OP_SESSION_ATTACH] = {"session_attach", true},
    [OP_SESSION_CLOSE] = {"session_close", true},
    [OP_EPHEMERALS] = {"ephemerals", false},
    [OP_LOCK] = {"lock", true},
    [OP_UNLOCK] = {"unlock", true},
    [OP_LOCK_QUEUE] = {"lock_queue", false},
    [OP_LOCKS] = {"locks", false},
    [OP_WATCH] = {"watch", false},
    [OP_HISTORY] = {"history", false},
    [OP_ADD_WATCH] = {"add_watch", false},
    [OP_CHECK_WATCH] = {"check_watch", false},
    [OP_REMOVE_WATCH] = {"remove_watch", false},
    [OP_RESTORE_WATCH] = {"restore_watch", false},
    [OP_SNAPSHOT] = {"snapshot", true},
    [OP_LOCK_SETTLE] = {"lock_settle", true},
    [OP_REAP] = {"reap", true},
};

const char *op_name(enum op_type type)
{
    return ops[type].name;
}

bool op_is_write(enum op_type type)
{
    return ops[type].write;
}

void op_clear(struct op *op)
{
    g_clear_pointer(&op->path, g_free);
    g_clear_pointer(&op->value, value_unref);
    g_clear_pointer(&op->acl, acl_unref);
    g_clear_pointer(&op->after, g_free);
}

void result_clear(struct result *result)
{
    g_clear_pointer(&result->path, g_free);
    g_clear_pointer(&result->value, value_unref);
    g_clear_pointer(&result->acl, acl_unref);
    g_clear_pointer(&result->names, g_ptr_array_unref);
    g_clear_pointer(&result->nodes, g_array_unref);
    g_clear_pointer(&result->events, g_array_unref);
    g_clear_pointer(&result->next, g_free);
}

static void listed_node_clear(void *item)
{
    struct listed_node *node = item;
    g_free(node->path);
    value_unref(node->value);
}

GArray *listed_nodes_new(void)
{
    GArray *nodes = g_array_new(false, false, sizeof(struct listed_node));
    g_array_set_clear_func(nodes, listed_node_clear);
    return nodes;
}

static void event_clear(void *item)
{
    txn_unref(((struct event *)item)->txn);
}

GArray *events_new(void)
{
    GArray *events = g_array_new(false, false, sizeof(struct event));
    g_array_set_clear_func(events, event_clear);
    return events;
}

void result_encode(GString *out, const struct result *result)
{
    wire_put_u8(out, result->created);
    wire_put_u8(out, result->queued);
    wire_put_text(out, result->path);
    node_stat_encode(out, &result->stat);
    value_encode(out, result->value);
    wire_put_text(out, result->acl ? result->acl->text : NULL);
    wire_put_varint(out, result->count);
    wire_put_varint(out, result->zxid);
}

void result_decode(struct wire_reader *in, struct result *result)
{
    result_clear(result);
    result->created = wire_get_u8(in);
    result->queued = wire_get_u8(in);
    result->path = wire_get_text(in);
    result->stat = node_stat_decode(in);
    result->value = value_decode(in);
    struct span acl = wire_get_bytes(in);
    result->acl = acl.data ? acl_parse(acl) : NULL;
    result->count = wire_get_varint(in);
    result->zxid = wire_get_varint(in);
}
