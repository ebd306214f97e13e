#include "pipeline/prep/sessions.h"

#include "pipeline/prep/lock_parents.h"

static bool is_closing(const struct ledger *ledger, int64_t session_id)
{
    return outstanding_session(ledger->outstanding, session_id)->closing;
}

enum status admit_session(struct ledger *ledger, struct request *request)
{
    const struct session_proof *proof = &request->session;
    if (!proof->id || request->consistency == CONSISTENCY_STALE ||
        request_is(request, OP_SESSION_OPEN))
        return STATUS_OK;
    struct sessions *sessions = &ledger->state->sessions;
    struct session *session = sessions_prove(sessions, proof->id, &proof->secret);
    if (!session || is_closing(ledger, proof->id)) {
        request->held = session != NULL; /* The close may yet fail. */
        return request_fail_expired(request);
    }
    if (!attachments_allow(ledger->attachments, proof) && !request_is(request, OP_SESSION_ATTACH))
        return request_fail(request, STATUS_SESSION_MOVED, NULL,
                            "the session has moved to another connection");
    if (request->internal)
        return STATUS_OK;
    sessions_renew(sessions, session,
                   request->forwarded && proof->attachment ? session_local_reads_ms(session) : 0);
    session->renewed_wall_ms = request->arrived.wall_ms;
    return STATUS_OK;
}

int64_t recovery_session(const struct ledger *ledger)
{
    int64_t id = ledger->durability->recovery.zxid;
    return id && sessions_find(&ledger->state->sessions, id) && !is_closing(ledger, id) ? id : 0;
}

enum status refuse_for_recovery(struct draft *draft, enum status status, const char *path)
{
    return request_fail(
        draft->request, status, path,
        "PostgreSQL may have lost commits, so no lock or ephemeral node is given out "
        "until every former holder must have given up: %" G_GINT64_FORMAT " s after the recovery",
        draft->ledger->durability->recovery.hold_ms / MS_PER_S);
}

enum status require_session(struct request *request, const char *what)
{
    if (request->session.id)
        return STATUS_OK;
    return request_fail(request, STATUS_SESSION_REQUIRED, NULL, "%s needs a session", what);
}

enum status check_session_room(struct draft *draft, const char *path,
                               const struct node_content *node, size_t added)
{
    const struct ledger *ledger = draft->ledger;
    int64_t id = node_stat_owner(&node->stat);
    const struct session *session = sessions_find(&ledger->state->sessions, id);
    const struct pending_session *pending = outstanding_session(ledger->outstanding, id);
    size_t count = g_hash_table_size(session->ephemerals) + pending->ephemerals + added;
    size_t bytes = session->ephemeral_bytes + pending->ephemeral_bytes +
                   change_overhead_bytes(path, node->acl);
    if (count <= TXN_CHANGES_MAX && bytes <= TXN_BYTES_MAX)
        return STATUS_OK;
    return request_fail(draft->request, STATUS_TOO_LARGE, path,
                        "a session's ephemeral nodes are limited to %d, and to %d bytes of paths "
                        "and ACLs",
                        TXN_CHANGES_MAX, TXN_BYTES_MAX);
}

static int32_t granted_timeout_ms(const struct op *op)
{
    return CLAMP(op->session.timeout_ms, SESSION_TIMEOUT_MS_MIN, SESSION_TIMEOUT_MS_MAX);
}

static char *address_of(const struct identity *identity)
{
    char text[IP_ADDRESS_TEXT_SIZE];
    return identity ? g_strdup(ip_address_format(&identity->origin.address, text)) : NULL;
}

static struct session_info *begin_session_info(const struct draft *draft, const struct op *op)
{
    struct session_info *info = session_info_new(NULL);
    if (op->session.info) {
        info->name = g_strdup(op->session.info->name);
        info->gateway =
            op->session.info->gateway ? g_utf8_make_valid(op->session.info->gateway, -1) : NULL;
    }
    info->user = g_strdup(draft->txn->user);
    info->peer = address_of(draft->request->identity);
    info->timeout_ms = granted_timeout_ms(op);
    info->opened_ms = draft->txn->time_ms;
    return info;
}

static struct session_info *end_session_info(const struct draft *draft,
                                             const struct session *session)
{
    const struct request *request = draft->request;
    struct session_info *info = session_info_new(session->info);
    info->ending = session->id == request->session.id ? ENDING_CLOSED : ENDING_ENDED;
    if (request->internal)
        info->ending = ENDING_EXPIRED;
    info->ended_by = g_strdup(draft->txn->user);
    info->ended_from = address_of(request->identity);
    info->timeout_ms = session->timeout_ms;
    info->renewed_ms = session->renewed_wall_ms;
    info->ended_ms = draft->txn->time_ms;
    info->ended_zxid = draft->txn->zxid;
    return info;
}

/* Credentials are judged by what is committed, and a removal ends only the sessions before it. */
static bool author_is_being_removed(const struct draft *draft)
{
    const char *name = draft->txn->user;
    const struct user_table *users = &draft->ledger->state->users;
    const struct user *user =
        name ? outstanding_user(draft->ledger->outstanding, users, name) : NULL;
    return user && user->removed_ms && user_table_find(users, name);
}

enum status prepare_session_open(struct draft *draft, const struct op *op, struct result *result)
{
    int64_t id = draft->request->session.id;
    if (!id || sessions_find(&draft->ledger->state->sessions, id))
        return request_fail(draft->request, STATUS_UNAVAILABLE, NULL, "the session's id is taken");
    if (author_is_being_removed(draft))
        return request_fail(draft->request, STATUS_UNAVAILABLE, NULL, "the user is being removed");
    result->session.timeout_ms = granted_timeout_ms(op);
    struct change change = {CHANGE_SESSION_OPEN,
                            .session = {id, granted_timeout_ms(op), draft->request->session.secret,
                                        begin_session_info(draft, op)}};
    return draft_add(draft, &change);
}

enum status prepare_session_attach(struct draft *draft, const struct op *op, struct result *result)
{
    struct ledger *ledger = draft->ledger;
    const struct session_proof *proof = &draft->request->session;
    if (!proof->id)
        return request_fail_expired(draft->request);
    struct session *session = sessions_find(&ledger->state->sessions, proof->id);
    bool from_elsewhere = attachments_move(ledger->attachments, proof);

    result->session.timeout_ms = granted_timeout_ms(op);
    if (result->session.timeout_ms == session->timeout_ms && !session->timeout_changed &&
        !from_elsewhere)
        return STATUS_OK;
    session->timeout_changed |= result->session.timeout_ms != session->timeout_ms;
    struct change change = {CHANGE_SESSION_MOVE,
                            .session = {.id = proof->id, .timeout_ms = granted_timeout_ms(op)}};
    return draft_add(draft, &change);
}

/* Some may repeat, or be gone or another's by now. */
static GPtrArray *list_ephemerals(const struct ledger *ledger, const struct session *session)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, session->ephemerals);
    for (void *path; g_hash_table_iter_next(&iterator, &path, NULL);)
        g_ptr_array_add(paths, g_strdup(path));
    struct pending_cursor pending = outstanding_ephemerals(ledger->outstanding, session->id);
    for (const char *path; (path = pending_cursor_next(&pending));)
        g_ptr_array_add(paths, g_strdup(path));
    g_ptr_array_sort(paths, path_compare_indirect);
    return paths;
}

/* Returns how many there were. */
static int64_t delete_ephemerals(struct draft *draft, const struct session *session)
{
    int64_t deleted = 0;
    draft->unlimited = true;
    g_autoptr(GPtrArray) paths = list_ephemerals(draft->ledger, session);
    for (size_t i = 0; i < paths->len; i++) {
        struct node_content node = draft_find(draft, paths->pdata[i]);
        if (node_stat_owner(&node.stat) == session->id) {
            draft_delete(draft, paths->pdata[i]);
            deleted++;
        }
    }
    return deleted;
}

static enum status log_close(struct draft *draft, const struct session *session)
{
    struct change change = {CHANGE_SESSION_CLOSE,
                            .session = {session->id, .info = end_session_info(draft, session)}};
    return draft_add(draft, &change);
}

/* Ending another's session is a way to delete its nodes, so it takes the right to. */
static bool may_delete_nodes(struct draft *draft, const struct session *session)
{
    g_autoptr(GPtrArray) paths = list_ephemerals(draft->ledger, session);
    for (size_t i = 0; i < paths->len; i++) {
        struct node_content node = draft_find(draft, paths->pdata[i]);
        if (node_stat_owner(&node.stat) == session->id &&
            !draft_require_parent(draft, paths->pdata[i], PERMISSION_DELETE, &node))
            return false;
    }
    return true;
}

enum status prepare_session_close(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (!op->session.id && require_session(request, "closing a session") != STATUS_OK)
        return request->status;
    int64_t id = op->session.id ? op->session.id : request->session.id;
    const struct session *session = sessions_find(&draft->ledger->state->sessions, id);
    if (!session || is_closing(draft->ledger, id))
        return request_fail(request, STATUS_NO_NODE, NULL,
                            "there is no session %016" G_GINT64_MODIFIER "x", id);

    /* The refusal must not name a node that may be hidden. */
    if (id != request->session.id && request->identity && !may_delete_nodes(draft, session))
        return request_fail(request, STATUS_NO_AUTH, NULL,
                            "the session has a node that the caller has no permission to delete");

    draft->txn->session_id = id;
    result->session.deleted = delete_ephemerals(draft, session);
    lock_parents_prune(draft);
    request->closes_connection = id == request->session.id;
    return log_close(draft, session);
}

void end_sessions_of_user(struct draft *draft, const char *name)
{
    const struct sessions *sessions = &draft->ledger->state->sessions;
    for (struct session *session = sessions_next_of_user(sessions, name, INT64_MIN);
         session && draft->txn->bytes < TXN_BYTES_MAX / 2;
         session = sessions_next_of_user(sessions, name, session->id)) {
        if (!is_closing(draft->ledger, session->id)) {
            delete_ephemerals(draft, session);
            log_close(draft, session);
        }
    }
}

void tell_renewal(const struct ledger *ledger, const struct op *op, struct result *result)
{
    const struct session *session = sessions_find(&ledger->state->sessions, op->session.id);
    result->session.renewed_ms = session ? session->renewed_wall_ms : 0;
}
