#include "pipeline/prep/sessions.h"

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
    if (!request->internal)
        sessions_renew(sessions, session,
                       request->forwarded && proof->attachment ? SESSION_LOCAL_READS_MS : 0);
    return STATUS_OK;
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
    return CLAMP(op->timeout_ms, SESSION_TIMEOUT_MS_MIN, SESSION_TIMEOUT_MS_MAX);
}

static enum status log_open(struct draft *draft, const struct op *op)
{
    const struct session_proof *proof = &draft->request->session;
    struct change change = {.type = CHANGE_SESSION_OPEN};
    change.session = (struct session_change){
        .id = proof->id, .timeout_ms = granted_timeout_ms(op), .secret = proof->secret};
    return draft_add(draft, &change);
}

enum status prepare_session_open(struct draft *draft, const struct op *op, struct result *result)
{
    int64_t id = draft->request->session.id;
    if (!id || sessions_find(&draft->ledger->state->sessions, id))
        return request_fail(draft->request, STATUS_UNAVAILABLE, NULL, "the session's id is taken");
    result->count = granted_timeout_ms(op);
    return log_open(draft, op);
}

enum status prepare_session_attach(struct draft *draft, const struct op *op, struct result *result)
{
    struct ledger *ledger = draft->ledger;
    const struct session_proof *proof = &draft->request->session;
    if (!proof->id)
        return request_fail_expired(draft->request);
    struct session *session = sessions_find(&ledger->state->sessions, proof->id);
    attachments_move(ledger->attachments, proof);

    result->count = granted_timeout_ms(op);
    if (result->count == session->timeout_ms && !session->timeout_changed)
        return STATUS_OK;
    session->timeout_changed = true;
    return log_open(draft, op);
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

enum status prepare_session_close(struct draft *draft, const struct op *op, struct result *result)
{
    struct request *request = draft->request;
    if (!op->session_id && require_session(request, "closing a session") != STATUS_OK)
        return request->status;
    int64_t id = op->session_id ? op->session_id : request->session.id;
    const struct session *session = sessions_find(&draft->ledger->state->sessions, id);
    if (!session || is_closing(draft->ledger, id))
        return request_fail(request, STATUS_NO_NODE, NULL,
                            "there is no session %016" G_GINT64_MODIFIER "x", id);

    draft->unlimited = true;
    draft->txn->session_id = id;
    g_autoptr(GPtrArray) paths = list_ephemerals(draft->ledger, session);
    for (size_t i = 0; i < paths->len; i++) {
        const struct node_content *node = draft_find(draft, paths->pdata[i]);
        if (node && node_stat_owner(&node->stat) == id) {
            draft_delete(draft, paths->pdata[i]);
            result->count++;
        }
    }
    request->closes_connection = id == request->session.id;
    return draft_add(draft, &(struct change){.type = CHANGE_SESSION_CLOSE, .session.id = id});
}
