#include "pipeline/model/data/txn.h"

/* What any change costs in the log apart from its texts: array elements, stat and counters. */
enum { CHANGE_BYTES_FIXED = 100 };

struct txn *txn_new(int64_t zxid, int64_t time_ms, int64_t session_id, const char *user)
{
    struct txn *txn = g_new(struct txn, 1);
    *txn = (struct txn){.zxid = zxid,
                        .time_ms = time_ms,
                        .session_id = session_id,
                        .user = g_strdup(user),
                        .capacity = 1,
                        .changes = &txn->first};
    atomic_init(&txn->references, 1);
    return txn;
}

size_t change_overhead_bytes(const char *path, const struct acl *acl)
{
    return CHANGE_BYTES_FIXED + strlen(path) + acl->text_size;
}

size_t change_bytes(const struct change *change)
{
    if (change_is_to_node(change))
        return change_overhead_bytes(change->node.path, change->node.acl) +
               value_size(change->node.value) +
               (change->node.former_acl ? change->node.former_acl->text_size : 0);
    if (change_is_to_user(change))
        return CHANGE_BYTES_FIXED + user_bytes(change->user.record);
    if (change_is_to_session(change))
        return CHANGE_BYTES_FIXED + session_info_bytes(change->session.info);
    return CHANGE_BYTES_FIXED +
           (change->type == CHANGE_IDEMPOTENCY_RECORD ? value_size(change->record.results) : 0);
}

void txn_reserve(struct txn *txn, size_t count)
{
    if (count <= txn->capacity)
        return;
    bool was_inline = txn->changes == &txn->first;
    txn->changes = g_renew(struct change, was_inline ? NULL : txn->changes, count);
    txn->capacity = count;
    if (was_inline)
        txn->changes[0] = txn->first;
}

void txn_add(struct txn *txn, const struct change *change)
{
    if (txn->count == txn->capacity)
        txn_reserve(txn, 2 * txn->capacity);
    txn->changes[txn->count++] = *change;
    txn->bytes += change_bytes(change);
}

const struct session_info *txn_ending(const struct txn *txn)
{
    const struct change *last = &txn->changes[txn->count - 1];
    if (last->type == CHANGE_IDEMPOTENCY_RECORD && txn->count > 1)
        last--;
    return last->type == CHANGE_SESSION_CLOSE ? last->session.info : NULL;
}

struct txn *txn_ref(struct txn *txn)
{
    atomic_fetch_add_explicit(&txn->references, 1, memory_order_relaxed);
    return txn;
}

void change_clear(struct change *change)
{
    if (change_is_to_node(change)) {
        g_free(change->node.path);
        value_unref(change->node.value);
        acl_unref(change->node.acl);
        acl_unref(change->node.former_acl);
    } else if (change_is_to_user(change)) {
        user_unref(change->user.record);
    } else if (change_is_to_session(change)) {
        session_info_unref(change->session.info);
    } else if (change->type == CHANGE_IDEMPOTENCY_RECORD) {
        value_unref(change->record.results);
    }
}

void txn_unref(struct txn *txn)
{
    if (!txn || atomic_fetch_sub(&txn->references, 1) > 1)
        return;
    for (size_t i = 0; i < txn->count; i++)
        change_clear(&txn->changes[i]);
    if (txn->changes != &txn->first)
        g_free(txn->changes);
    g_clear_pointer(&txn->by_path, g_ptr_array_unref);
    g_free(txn->user);
    g_free(txn);
}

static void unref_item(void *txn)
{
    txn_unref(txn);
}

GPtrArray *txn_array_new(void)
{
    return g_ptr_array_new_with_free_func(unref_item);
}
