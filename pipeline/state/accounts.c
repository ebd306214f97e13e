#include "pipeline/state/accounts.h"

#include "pipeline/base/hash.h"
#include "pipeline/model/limits.h"

#include <inttypes.h>

enum {
    NAMES_REPORTED_MAX = 100,
    NS_PER_US = 1000,
    NS_PER_MS = NS_PER_US * US_PER_MS,
    NS_PER_S = NS_PER_MS * MS_PER_S,
    /* Should nobody hear the answer, an opening keeps its place in the limit this long. */
    OPENING_MS_MAX = 2 * WRITE_WAIT_MS_MAX,
    SWEEP_SIZE_MIN = 1024,
};

static const char ANONYMOUS[] = "(anonymous)", OTHER[] = "(other)";

struct account {
    struct accounts *accounts;
    struct load load;
    bool proved, reported;
    int64_t writes_paid_ns; /* When the writes so far will all have had their interval. */
    GQueue sessions;        /* struct owned_session, some of which may have ended. */
    char name[];
};

struct owned_session {
    int64_t id, opening_until_ms;
    struct account *owner;
    GList link;
};

struct accounts {
    const struct sessions *open;
    clock_reader *clock;
    struct user_limits limits;
    bool trusts_names;
    GPtrArray *all; /* Owns them. */
    GTree *by_name;
    struct account *anonymous, *other;
    GHashTable *sessions; /* int64_t * -> struct owned_session, which it owns. */
    unsigned sweep_size;
    int64_t swept_ms;
};

static struct account *add_account(struct accounts *accounts, const char *name, bool reported)
{
    size_t size = strlen(name) + 1;
    struct account *account = g_malloc0(sizeof *account + size);
    account->accounts = accounts;
    account->load.user = memcpy(account->name, name, size);
    account->reported = reported;
    g_ptr_array_add(accounts->all, account);
    return account;
}

struct accounts *accounts_new(const struct sessions *sessions, clock_reader *clock,
                              struct user_limits limits, bool trusts_names)
{
    struct accounts *accounts = g_new(struct accounts, 1);
    *accounts = (struct accounts){
        .open = sessions,
        .clock = clock,
        .limits = limits,
        .trusts_names = trusts_names,
        .all = g_ptr_array_new_with_free_func(g_free),
        .by_name = g_tree_new((GCompareFunc)strcmp),
        .sessions = g_hash_table_new_full(hash_int64, g_int64_equal, NULL, g_free),
        .sweep_size = SWEEP_SIZE_MIN,
    };
    accounts->anonymous = add_account(accounts, ANONYMOUS, true);
    accounts->other = add_account(accounts, OTHER, false);
    return accounts;
}

void accounts_free(struct accounts *accounts)
{
    g_hash_table_unref(accounts->sessions);
    g_tree_unref(accounts->by_name);
    g_ptr_array_unref(accounts->all);
    g_free(accounts);
}

struct account *accounts_find(struct accounts *accounts, const struct identity *identity)
{
    const char *proved = identity_proved_name(identity);
    const char *name = proved || !accounts->trusts_names ? proved : identity_author(identity);
    if (!name)
        return accounts->anonymous;
    struct account *account = g_tree_lookup(accounts->by_name, name);
    if (account)
        return account;
    bool reported = g_tree_nnodes(accounts->by_name) < NAMES_REPORTED_MAX && *name &&
                    strcmp(name, ANONYMOUS) != 0 && strcmp(name, OTHER) != 0;
    if (!reported && !proved)
        return accounts->other;
    account = add_account(accounts, name, reported);
    account->proved = proved != NULL;
    g_tree_insert(accounts->by_name, account->name, account);
    return account;
}

static void forget_ended_sessions(struct account *account)
{
    struct accounts *accounts = account->accounts;
    int64_t now_ms = instant_ms(accounts->clock());
    for (GList *link = account->sessions.head, *next; link; link = next) {
        const struct owned_session *session = link->data;
        next = link->next;
        if (now_ms >= session->opening_until_ms && !sessions_find(accounts->open, session->id)) {
            g_queue_unlink(&account->sessions, link);
            g_hash_table_remove(accounts->sessions, &session->id);
        }
    }
    account->load.sessions = account->sessions.length;
}

static void sweep(struct accounts *accounts)
{
    accounts->swept_ms = instant_ms(accounts->clock());
    for (guint i = 0; i < accounts->all->len; i++)
        forget_ended_sessions(accounts->all->pdata[i]);
    accounts->sweep_size = 2 * g_hash_table_size(accounts->sessions) + SWEEP_SIZE_MIN;
}

GArray *accounts_report(struct accounts *accounts)
{
    /* Anyone may ask for a report, so one with many sessions may be a second old. */
    if (g_hash_table_size(accounts->sessions) < SWEEP_SIZE_MIN ||
        instant_ms(accounts->clock()) >= accounts->swept_ms + MS_PER_S)
        sweep(accounts);
    GArray *loads = g_array_new(false, false, sizeof(struct load));
    struct load rest = {.user = OTHER};
    for (guint i = 0; i < accounts->all->len; i++) {
        const struct account *account = accounts->all->pdata[i];
        if (account->reported) {
            g_array_append_val(loads, account->load);
            continue;
        }
        rest.requests += account->load.requests;
        rest.writes += account->load.writes;
        rest.bytes_written += account->load.bytes_written;
        rest.throttled += account->load.throttled;
        rest.connections += account->load.connections;
        rest.sessions += account->load.sessions;
    }
    if (rest.requests || rest.connections)
        g_array_append_val(loads, rest);
    return loads;
}

const char *account_name(const struct account *account)
{
    return account->name;
}

static bool is_limited(const struct account *account, const struct identity *identity,
                       int64_t limit)
{
    return limit && account->proved && !identity->admin;
}

static char *refuse(const struct account *account, int64_t limit, const char *what)
{
    return g_strdup_printf("the user %s has reached the limit of %" PRId64
                           " %s on this gateway (--user-max-%s)",
                           account->name, limit, what, what);
}

char *account_refuse_connection(struct account *account, const struct identity *identity)
{
    int64_t limit = account->accounts->limits.connections;
    if (!is_limited(account, identity, limit) || account->load.connections < limit)
        return NULL;
    account->load.throttled++;
    return refuse(account, limit, "connections");
}

static char *session_refusal(struct account *account, const struct identity *identity, int64_t id)
{
    int64_t limit = account->accounts->limits.sessions;
    const struct owned_session *known = g_hash_table_lookup(account->accounts->sessions, &id);
    if (!is_limited(account, identity, limit) || account->sessions.length < limit ||
        (known && known->owner == account))
        return NULL;
    forget_ended_sessions(account);
    return account->sessions.length < limit ? NULL : refuse(account, limit, "sessions");
}

char *account_refuse_session(struct account *account, const struct identity *identity, int64_t id)
{
    char *refusal = session_refusal(account, identity, id);
    account->load.throttled += refusal != NULL;
    return refusal;
}

void account_move_connection(struct account **current, struct account *next)
{
    if (*current)
        (*current)->load.connections--;
    if (next)
        next->load.connections++;
    *current = next;
}

/* A delete is how ZooKeeper's clients release a lock. Sessions have a limit of their own. */
static const bool unpaced[OP_TYPE_COUNT] = {
    [OP_DELETE] = true,       [OP_CHECK] = true,          [OP_UNLOCK] = true,
    [OP_SESSION_OPEN] = true, [OP_SESSION_ATTACH] = true, [OP_SESSION_CLOSE] = true,
};

static bool is_paced(const struct request *request)
{
    for (const struct op *op = request->ops; op < request->ops + request->op_count; op++) {
        if (op_is_write(op->type) && !unpaced[op->type])
            return true;
    }
    return false;
}

static void pace(struct account *account, struct request *request)
{
    int64_t rate = account->accounts->limits.writes_per_s;
    if (!is_limited(account, request->identity, rate) || !is_paced(request))
        return;
    int64_t now_ns = account->accounts->clock().steady_us * NS_PER_US;
    int64_t paid_ns = MAX(account->writes_paid_ns, now_ns) + NS_PER_S / rate;
    int64_t due_ns = paid_ns - NS_PER_S; /* A second's worth may come at once. */
    if (due_ns > now_ns && !request->unthrottled) {
        request_fail(request, STATUS_THROTTLED, NULL,
                     "the user %s writes faster than --user-max-writes allows", account->name);
        return;
    }
    account->writes_paid_ns = paid_ns;
    if (due_ns > now_ns) {
        account->load.throttled++;
        request->not_before_ms = (due_ns + NS_PER_MS - 1) / NS_PER_MS;
    }
}

static void admit_opening(struct account *account, struct request *request)
{
    g_autofree char *refusal = session_refusal(account, request->identity, request->session.id);
    if (refusal)
        request_fail(request, STATUS_THROTTLED, NULL, "%s", refusal);
    else
        account_own_session(account, request->session.id, true);
}

void account_admit(struct request *request)
{
    struct account *account = request->account;
    if (request_is(request, OP_SESSION_OPEN))
        admit_opening(account, request);
    else
        pace(account, request);
    if (request->status != STATUS_OK)
        return;
    account->load.requests++;
    if (!request_is_write(request))
        return;
    account->load.writes++;
    for (size_t i = 0; i < request->op_count; i++)
        account->load.bytes_written += (int64_t)value_size(request->ops[i].value);
}

void account_note_answer(const struct request *request)
{
    request->account->load.throttled += request->status == STATUS_THROTTLED;
    if (request->session.id &&
        (request->status == STATUS_OK || request_is(request, OP_SESSION_OPEN)))
        account_own_session(request->account, request->session.id, false);
}

void account_own_session(struct account *account, int64_t id, bool opening)
{
    struct accounts *accounts = account->accounts;
    if (g_hash_table_size(accounts->sessions) >= accounts->sweep_size)
        sweep(accounts);
    struct owned_session *session = g_hash_table_lookup(accounts->sessions, &id);
    if (!session) {
        session = g_new0(struct owned_session, 1);
        session->id = id;
        session->link.data = session;
        g_hash_table_insert(accounts->sessions, &session->id, session);
    }
    session->opening_until_ms = opening ? instant_ms(accounts->clock()) + OPENING_MS_MAX : 0;
    /* A ZooKeeper client resumes its session before it says who it is. */
    if (session->owner && (session->owner == account || account == accounts->anonymous))
        return;
    if (session->owner)
        g_queue_unlink(&session->owner->sessions, &session->link);
    g_queue_push_tail_link(&account->sessions, &session->link);
    session->owner = account;
}
