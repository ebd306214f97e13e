#include "pipeline/state/sessions.h"

#include "pipeline/base/hash.h"

static void session_free(void *pointer)
{
    struct session *session = pointer;
    deadline_clear(&session->check);
    g_hash_table_unref(session->ephemerals);
    session_info_unref(session->info);
    g_free(session);
}

static int compare_by_user(const void *a, const void *b)
{
    const struct session *first = a, *second = b;
    int by_name = strcmp(first->info->user, second->info->user);
    return by_name ? by_name : (first->id > second->id) - (first->id < second->id);
}

static bool has_user(const struct session *session)
{
    return session && session->info && session->info->user;
}

void sessions_init(struct sessions *sessions)
{
    *sessions = (struct sessions){
        .by_id = g_hash_table_new_full(hash_int64, g_int64_equal, NULL, session_free),
        .by_user = g_tree_new(compare_by_user),
        .checks = g_sequence_new(NULL),
    };
}

void sessions_clear(struct sessions *sessions)
{
    g_tree_unref(sessions->by_user);
    g_hash_table_unref(sessions->by_id);
    g_sequence_free(sessions->checks);
}

struct session *sessions_find(const struct sessions *sessions, int64_t id)
{
    return g_hash_table_lookup(sessions->by_id, &id);
}

struct session *sessions_prove(const struct sessions *sessions, int64_t id,
                               const struct digest *secret)
{
    struct session *session = sessions_find(sessions, id);
    if (!session || session->disowned)
        return NULL;
    return secret_equal(&session->secret, secret, sizeof *secret) ? session : NULL;
}

void sessions_set_info(struct sessions *sessions, struct session *session,
                       struct session_info *info)
{
    session->info = info;
    if (has_user(session))
        g_tree_insert(sessions->by_user, session, NULL);
}

struct session *sessions_next_of_user(const struct sessions *sessions, const char *user,
                                      int64_t after_id)
{
    struct session sought = {.id = after_id, .info = &(struct session_info){.user = (char *)user}};
    GTreeNode *at = g_tree_upper_bound(sessions->by_user, &sought);
    struct session *session = at ? g_tree_node_key(at) : NULL;
    return session && strcmp(session->info->user, user) == 0 ? session : NULL;
}

void sessions_open(struct sessions *sessions, const struct session_change *change)
{
    if (!sessions_find(sessions, change->id)) {
        struct session *session = g_new0(struct session, 1);
        session->id = change->id;
        session->secret = change->secret;
        sessions_set_info(sessions, session, session_info_ref(change->info));
        session->ephemerals = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
        g_hash_table_insert(sessions->by_id, &session->id, session);
    }
    sessions_move(sessions, change);
}

bool sessions_move(struct sessions *sessions, const struct session_change *change)
{
    struct session *session = sessions_find(sessions, change->id);
    if (!session)
        return false;
    session->timeout_ms = change->timeout_ms;
    sessions_renew(sessions, session, 0);
    deadline_set(sessions->checks, &session->check, session->expires_ms);
    return true;
}

void sessions_disown(struct sessions *sessions, const char *user)
{
    for (struct session *session = sessions_next_of_user(sessions, user, INT64_MIN); session;
         session = sessions_next_of_user(sessions, user, session->id)) {
        session->disowned = true;
        session->expires_ms = sessions->time_ms;
        deadline_set(sessions->checks, &session->check, session->expires_ms);
    }
}

void sessions_close(struct sessions *sessions, int64_t id)
{
    const struct session *session = sessions_find(sessions, id);
    if (has_user(session))
        g_tree_remove(sessions->by_user, session);
    g_hash_table_remove(sessions->by_id, &id);
}

int64_t session_local_reads_ms(const struct session *session)
{
    enum { TICKS_A_TIMEOUT_MAX = 20, SHORTEST_MS = 250, DEFAULT_TICK_MS = 2000 };
    return CLAMP(session->timeout_ms / TICKS_A_TIMEOUT_MAX, SHORTEST_MS, DEFAULT_TICK_MS);
}

void sessions_renew(struct sessions *sessions, struct session *session, int64_t extra_ms)
{
    if (session->disowned)
        return;
    /* The next step of session time may count time that passed before this renewal. */
    int64_t expires_ms = sessions->time_ms + SESSION_STEP_MS_MAX + session->timeout_ms + extra_ms;
    session->expires_ms = MAX(session->expires_ms, expires_ms);
    session->reprieved = false;
}

static void restart(struct sessions *sessions, bool even_if_reprieved)
{
    GHashTableIter iterator;
    struct session *session;
    g_hash_table_iter_init(&iterator, sessions->by_id);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&session)) {
        if (even_if_reprieved || !session->reprieved)
            sessions_renew(sessions, session, session_local_reads_ms(session));
        session->reprieved = true;
        deadline_set(sessions->checks, &session->check, session->expires_ms);
    }
}

void sessions_renew_all(struct sessions *sessions)
{
    restart(sessions, true);
}

void sessions_reprieve(struct sessions *sessions)
{
    restart(sessions, false);
}

struct session *sessions_take_expired(struct sessions *sessions)
{
    struct deadline *check;
    while ((check = deadlines_take_due(sessions->checks, sessions->time_ms))) {
        struct session *session = CONTAINER_OF(check, struct session, check);
        if (session->expires_ms <= sessions->time_ms)
            return session;
        deadline_set(sessions->checks, check, session->expires_ms);
    }
    return NULL;
}
