#include "pipeline/prep/draft.h"

#include "pipeline/model/access/grants.h"
#include "pipeline/state/access.h"

enum {
    FULL_WARNING_INTERVAL_MS = 60 * MS_PER_S,
    /* A heartbeat's value often holds a number or a time, whose length varies. */
    RENEWAL_GROWTH_BYTES_MAX = 64,
};

void draft_begin(struct draft *draft, struct ledger *ledger, struct request *request)
{
    *draft = (struct draft){
        .ledger = ledger,
        .request = request,
        .owner = request->session.id,
        .txn = txn_new(ledger->numbered_zxid + 1, request->arrived.wall_ms, request->session.id,
                       identity_author(request->identity)),
    };
    if (request->identity)
        draft->txn->peer = request->identity->origin.address;
    draft->txn->token_id = identity_token_id(request->identity);
}

void draft_end(struct draft *draft)
{
    struct ledger *ledger = draft->ledger;
    struct request *request = draft->request;
    g_clear_pointer(&draft->grants, g_tree_unref);
    if (request->status == STATUS_OK)
        backlog_charge(ledger->backlog, request, draft->txn->bytes + draft->reply_bytes);
    if (request->status == STATUS_OK && draft->txn->count > 0) {
        backlog_add_growth(ledger->backlog, request, (size_t)MAX(draft->growth, 0));
        request->txn = draft->txn;
        ledger->numbered_zxid = draft->txn->zxid;
    } else {
        outstanding_undo(ledger->outstanding, draft->txn->zxid);
        txn_unref(draft->txn);
    }
    quotas_settle(ledger, &draft->quota_notes, request);
}

void draft_restart(struct draft *draft)
{
    /* Ending as a failure is what takes the changes and their charges back. */
    draft->request->status = STATUS_UNAVAILABLE;
    draft_end(draft);
    request_forgive(draft->request);
    draft_begin(draft, draft->ledger, draft->request);
}

struct node_content draft_find(const struct draft *draft, const char *path)
{
    return outstanding_find(draft->ledger->outstanding, &draft->ledger->state->tree, path);
}

bool draft_has(const struct draft *draft, const char *path)
{
    struct node_content node = draft_find(draft, path);
    return node_exists(&node);
}

/* The ACL by which the caller's `permissions` on the node are judged. */
static struct acl *acl_in_effect(const struct draft *draft, const char *path,
                                 const struct node_content *node, unsigned permissions)
{
    const struct identity *identity = draft->request->identity;
    bool could_open = draft->any_order && node->acl &&
                      !acl_gives(node->acl, identity, permissions) &&
                      (node->stat.czxid == draft->txn->zxid ||
                       permission_given(identity, path, node->acl, PERMISSION_ADMIN));
    return could_open ? acl_open() : node->acl;
}

bool draft_require(struct draft *draft, const char *path, unsigned permissions,
                   struct node_content *node)
{
    *node = draft_find(draft, path);
    struct acl *acl = acl_in_effect(draft, path, node, permissions);
    if (access_check(draft->request, path, acl, permissions) != STATUS_OK)
        return false;
    if (draft->request->idempotency)
        grants_note(&draft->grants, acl, permissions);
    return true;
}

bool draft_require_parent(struct draft *draft, const char *path, unsigned permission,
                          struct node_content *parent)
{
    struct request *request = draft->request;
    g_autofree char *parent_path = path_parent(path);
    *parent = draft_find(draft, parent_path);
    struct acl *acl = acl_in_effect(draft, parent_path, parent, permission);
    if (!permission_given(request->identity, path, acl ? acl : acl_open(), permission))
        return access_refuse(request, parent_path, permission) == STATUS_OK;
    if (!draft_permits(draft, parent_path, 0))
        return false;
    if (request->idempotency)
        grants_note(&draft->grants, acl, permission);
    struct node_content node = draft_find(draft, path);
    if (permission != PERMISSION_DELETE || !path_is_root(parent_path) || !node_exists(&node) ||
        (request->session.id && node_stat_owner(&node.stat) == request->session.id) ||
        permission_to_delete_top_node(request->identity, parent->acl, node.acl))
        return true;
    request_fail(
        request, STATUS_NO_AUTH, path,
        "%s is protected: deleting a top-level node needs a, or w and d, on the node itself", path);
    return false;
}

bool draft_permits(struct draft *draft, const char *path, unsigned permissions)
{
    struct node_content node;
    return draft_require(draft, path, permissions, &node);
}

struct view draft_view(const struct draft *draft)
{
    return (struct view){&draft->ledger->state->tree, draft->ledger->outstanding};
}

struct tour {
    struct draft *draft;
    const struct op *op;
    struct result *result;
    node_preparer *enter, *leave;
};

static enum walk_step enter_node(struct walk *walk, const struct node_content *node,
                                 const struct node_content *parent G_GNUC_UNUSED)
{
    const struct tour *tour = walk->context;
    bool going = draft_make_room(tour->draft, (size_t)node->stat.num_children, 0) == STATUS_OK &&
                 tour->enter(tour->draft, tour->op, walk->path, node, tour->result) == STATUS_OK;
    return going ? WALK_INTO : WALK_STOP;
}

static bool leave_node(struct walk *walk)
{
    const struct tour *tour = walk->context;
    return !tour->leave ||
           tour->leave(tour->draft, tour->op, walk->path, NULL, tour->result) == STATUS_OK;
}

/* Refuses a subtree that is far too large before any of it is walked. */
static enum status check_subtree_size(struct draft *draft, const char *path)
{
    const struct node *node = tree_find(&draft->ledger->state->tree, path);
    int64_t at_least =
        node ? node_descendants(node) - draft->ledger->outstanding->entries.length : 0;
    return draft_make_room(draft, (size_t)MAX(at_least, 0), 0);
}

enum status draft_change_subtree(struct draft *draft, const struct op *op, struct result *result,
                                 node_preparer *enter, node_preparer *leave)
{
    struct view view = draft_view(draft);
    struct tour tour = {draft, op, result, enter, leave};
    struct walk walk = {
        .enter = enter_node, .leave = leave_node, .context = &tour, .path = op->path};
    struct node_content top = draft_find(draft, op->path);
    if (check_subtree_size(draft, op->path) == STATUS_OK &&
        enter_node(&walk, &top, NULL) == WALK_INTO && walk_below(&walk, &view, op->path, NULL)) {
        walk.path = op->path;
        leave_node(&walk);
    }
    return draft->request->status;
}

enum status draft_make_room(struct draft *draft, size_t changes, size_t bytes)
{
    if (draft->unlimited || (draft->txn->count + changes <= TXN_CHANGES_MAX &&
                             draft->txn->bytes + draft->reply_bytes + bytes <= TXN_BYTES_MAX))
        return STATUS_OK;
    return request_fail(draft->request, STATUS_TOO_LARGE, NULL,
                        "one transaction with its reply is limited to %d changes and %d bytes",
                        TXN_CHANGES_MAX, TXN_BYTES_MAX);
}

static int64_t growth_of(struct draft *draft, const struct change *change)
{
    if (!change_is_to_node(change))
        return change->type == CHANGE_SESSION_OPEN ? SESSION_BYTES : 0;
    const struct node_change *node = &change->node;
    size_t before = 0, after = 0;
    if (change->type != CHANGE_CREATE) {
        struct node_content old = draft_find(draft, node->path);
        before = tree_node_bytes(node->path, &old.stat, old.value);
    }
    if (change->type != CHANGE_DELETE)
        after = tree_node_bytes(node->path, &node->stat, node->value);
    if ((change->type == CHANGE_CREATE || change->type == CHANGE_SET_ACL) &&
        node->acl != draft->new_acl) {
        after += tree_acl_bytes(&draft->ledger->state->tree, node->acl);
        draft->new_acl = node->acl;
    }
    return (int64_t)after - (int64_t)before;
}

static bool is_renewal(const struct draft *draft, const struct change *change)
{
    return change && change->type == CHANGE_SET && change->node.stat.kind == NODE_TTL &&
           draft->growth <= RENEWAL_GROWTH_BYTES_MAX;
}

/* Whoever fills the tree with data leaves two reserves: one in which others still get sessions,
 * locks and renewals, and then one for admins. */
static size_t growth_limit(const struct draft *draft, const struct change *change,
                           size_t tree_bytes_max)
{
    const struct request *request = draft->request;
    if (!request->identity || request->identity->admin)
        return tree_bytes_max;
    bool coordinates = request->shape == SHAPE_SINGLE &&
                       op_family(request->ops[0].type) != FAMILY_WRITE &&
                       draft->growth <= QUICK_REQUEST_BYTES_MAX;
    return tree_bytes_max - (coordinates || is_renewal(draft, change) ? 1 : 2) *
                                (tree_bytes_max / TREE_RESERVE_DIVISOR);
}

/* `change` is the one that is being added, or NULL for the whole result. */
static enum status judge_growth(struct draft *draft, const struct change *change)
{
    struct ledger *ledger = draft->ledger;
    if (draft->growth <= 0)
        return STATUS_OK;
    size_t limit = service_tree_bytes_max(ledger->service);
    size_t added = ledger->backlog->growth + (size_t)draft->growth;
    size_t used = state_bytes(ledger->state);
    /* ZooKeeper's clients need a session even to delete from a tree that is over its limit. */
    bool is_among_few_sessions =
        change && !change_is_to_node(change) &&
        used - ledger->state->tree.bytes + added <= limit / TREE_RESERVE_DIVISOR;
    if (used + added <= growth_limit(draft, change, limit) || is_among_few_sessions)
        return STATUS_OK;
    int64_t now_ms = instant_ms(draft->request->arrived);
    if (now_ms >= ledger->full_warning_due_ms) {
        ledger->full_warning_due_ms = now_ms + FULL_WARNING_INTERVAL_MS;
        g_warning(
            "refusing writes that the tree has no room for: it takes %zu bytes, and the limit "
            "is %zu with the reserves",
            used, limit);
    }
    return request_fail(
        draft->request, STATUS_QUOTA_EXCEEDED, NULL,
        "the tree is full: it takes %zu bytes, and the smallest gateway's memory or "
        "--max-tree-bytes allows %zu, of which a sixteenth is kept in reserve",
        used + ledger->backlog->growth, limit);
}

static enum status admit_growth(struct draft *draft, const struct change *change)
{
    int64_t growth = growth_of(draft, change);
    draft->growth += growth;
    return growth <= 0 || draft->any_order ? STATUS_OK : judge_growth(draft, change);
}

enum status draft_judge_result(struct draft *draft)
{
    if (draft_make_room(draft, 0, 0) == STATUS_OK && judge_growth(draft, NULL) == STATUS_OK)
        quotas_judge(&draft->quota_notes, draft->request);
    return draft->request->status;
}

enum status draft_examine(struct draft *draft, size_t nodes)
{
    draft->children_examined += nodes;
    if (draft->children_examined > EXAMINED_NODES_MAX && draft->request->status == STATUS_OK)
        request_fail(draft->request, STATUS_TOO_LARGE, NULL,
                     "one transaction is limited to looking at %d nodes", EXAMINED_NODES_MAX);
    return draft->request->status;
}

enum status draft_add(struct draft *draft, struct change *change)
{
    const char *refusal = durability_refusal(draft->ledger->durability);
    enum status status =
        refusal ? request_fail(draft->request, STATUS_UNAVAILABLE, NULL, "%s", refusal)
                : draft_make_room(draft, change_is_to_node(change), change_bytes(change));
    if (status == STATUS_OK)
        status = admit_growth(draft, change);
    if (status == STATUS_OK && change_is_to_node(change))
        status = quotas_admit(draft->ledger, &draft->quota_notes, draft->request, change);
    if (status != STATUS_OK) {
        change_clear(change);
        return status;
    }
    outstanding_add(draft->ledger->outstanding, &draft->ledger->state->tree, draft->txn, change);
    txn_add(draft->txn, change);
    return STATUS_OK;
}

/* Counts what the parent gains or loses with one child more or fewer, and returns its creates. */
static int64_t count_child(struct draft *draft, const char *path, int step)
{
    g_autofree char *parent = path_parent(path);
    struct node_stat stat = draft_find(draft, parent).stat;
    if (stat.num_children == 0 || stat.num_children + step == 0)
        draft->growth += (int64_t)step * TREE_PARENT_BYTES;
    return stat.child_creates;
}

enum status draft_put(struct draft *draft, enum change_type type, const char *path,
                      const struct node_content *content)
{
    struct change change = {.type = type};
    change.node = (struct node_change){
        .path = g_strdup(path),
        .value = value_ref(content->value),
        .acl = acl_ref(content->acl),
        .former_acl = type == CHANGE_SET_ACL ? acl_ref(draft_find(draft, path).acl) : NULL,
        .stat = content->stat,
        .parent_child_creates = type == CHANGE_CREATE ? count_child(draft, path, 1) + 1 : 0,
    };
    return draft_add(draft, &change);
}

enum status draft_delete(struct draft *draft, const char *path)
{
    struct change change = {.type = CHANGE_DELETE};
    change.node = (struct node_change){
        .path = g_strdup(path),
        .acl = acl_ref(draft_find(draft, path).acl),
        .parent_child_creates = count_child(draft, path, -1),
    };
    return draft_add(draft, &change);
}
