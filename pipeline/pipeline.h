/* The pipeline, as the ports see it.
 *
 *     handler -> prep -> sync -> final -> done        on the leader
 *     handler -> forward ------> final -> done        on a follower
 *
 * Everything runs on the loop's thread. No callback may call a function here that takes a
 * pipeline which is not const. control.h has what only the server calls. */
#pragma once

#include "pipeline/model/access/permission.h"
#include "pipeline/model/access/user_table.h"
#include "pipeline/model/client.h"
#include "pipeline/model/limits.h"
#include "pipeline/model/request.h"
#include "pipeline/model/service.h"
#include "pipeline/model/task.h"
#include "pipeline/state/accounts.h"

struct pipeline;

/* Calls `request->done` exactly once: before returning if the answer is at hand, as it mostly is
 * for a short read. A client's requests are done in the order of submission, each seeing exactly
 * the writes submitted before it. Only OP_WATCH, OP_HISTORY, OP_LOCK and OP_SNAPSHOT step out of
 * line.
 *
 * The limits of its `account` are checked here, once. Then the request's session is checked and
 * renewed. A handler that answers by itself submits OP_PING first, for that check, the zxid and its
 * place in the order. */
void pipeline_submit(struct pipeline *pipeline, struct request *request);

/* The client has gone. A waiting watch or lock is done before this returns, with a failure, and
 * the lock keeps its place in the queue. Any other request ends in its own time. */
void pipeline_abandon(struct pipeline *pipeline, struct request *request);

/* Counts a request that a handler refused without submitting anything. */
void pipeline_count_refusal(struct pipeline *pipeline, enum op_type type, enum status status);

/* `protocol` must be static. Give the client back with pipeline_disconnect(), which drops its
 * watches and ends its callbacks. Its requests under way are still done. */
struct client *pipeline_connect(struct pipeline *pipeline, const char *protocol, const char *peer);
void pipeline_disconnect(struct pipeline *pipeline, struct client *client);
size_t pipeline_client_count(const struct pipeline *pipeline);

/* Visits the path of each of the client's ZooKeeper watches, once for each kind. */
void pipeline_each_watch(const struct client *client,
                         void (*visit)(const char *path, void *context), void *context);

/* Whether the identity may read that node or, if it is absent, the nearest above it. Any text may
 * be asked about. */
bool pipeline_shows_path(const struct pipeline *pipeline, const struct identity *identity,
                         const char *path);

/* The stored users as this gateway has them, borrowed until the pipeline is next called. */
const struct user_table *pipeline_users(const struct pipeline *pipeline);

/* Judges the identity by them: see user_table_judge(). */
bool pipeline_judge(const struct pipeline *pipeline, struct identity *identity);

/* Whether linearizable reads and renewals are answered, now or after a takeover. */
bool pipeline_serving(const struct pipeline *pipeline);

/* Why writes cannot be served now, as a sentence, or NULL if they can. */
const char *pipeline_unready_reason(const struct pipeline *pipeline);

/* Whether a port may take a long step for this caller now, such as a handshake or the reading of
 * `bytes` of JSON. If not, the task is run in its turn, and its first question is then answered
 * yes. The caller may be NULL if nobody is known yet. */
bool pipeline_gets_turn(struct pipeline *pipeline, struct task *task, const struct identity *caller,
                        size_t bytes);

/* For a step that takes no time itself, but leaves so many bytes to be sent in this turn. */
void pipeline_count_bytes(struct pipeline *pipeline, size_t bytes);

/* Whether the caller may submit an `unthrottled` write. If not, the task is run once commits have
 * made room. */
bool pipeline_gets_room(struct pipeline *pipeline, struct task *task,
                        const struct identity *caller);

/* Runs every task that waits for a turn, as a port needs before it stops. */
void pipeline_run_tasks(struct pipeline *pipeline);

/* A long read that is done goes on counting as a whole turn's work while its reply is written. So
 * others wait for it, and do not pile up half written. The first may be called in the request's
 * `done`. */
void pipeline_prolong(struct pipeline *pipeline, struct request *request);
void pipeline_release(struct pipeline *pipeline, struct request *request);

/* Whether the long writes that wait for their turn hold all that this caller's may. */
bool pipeline_line_is_full(const struct pipeline *pipeline, const struct identity *caller);

/* The open sessions. The address lasts as long as the pipeline. */
const struct sessions *pipeline_sessions(const struct pipeline *pipeline);

/* Up to `limit` of the quotas that the identity may read, as a new array of struct quota. */
GArray *pipeline_quotas(const struct pipeline *pipeline, struct identity *identity, int32_t limit);

/* The node's value as this gateway has it, borrowed until the pipeline is next called. Without a
 * node, `stat` is left alone. No ACL is asked, so neither may be shown to a client. */
const struct value *pipeline_peek(const struct pipeline *pipeline, const char *path,
                                  struct node_stat *stat);

/* The last transaction applied here. */
int64_t pipeline_zxid(const struct pipeline *pipeline);

struct overview {
    bool loaded; /* There is a tree for stale reads. */
    bool leader;
    int64_t gateway_id, tree_id;
    int64_t started_ms; /* Unix time. */
    int64_t zxid, lag;
    int64_t nodes, data_bytes, ephemerals, sessions, idempotency_records;
    int64_t tree_bytes, tree_bytes_max; /* The limit is that of the smallest gateway. */
    int64_t watches;                    /* ZooKeeper's, and waiting OP_WATCH requests. */
    int64_t watched_paths, lock_waiters;
    int64_t outstanding, outstanding_bytes; /* Writes that wait for a commit. */
    int64_t oldest_zxid, log_bytes, snapshot_zxid;
    bool snapshot_running;
    struct durability durability;
    bool holds_locks; /* The last recovery still keeps locks and ephemeral nodes from everyone. */
    /* Borrowed until the pipeline is next called. */
    const struct stats *stats;
    const GQueue *clients;      /* struct client * */
    const GArray *gateways;     /* struct gateway, the leader first. Empty while none is known. */
    const GArray *roster;       /* The same, and those that were lost. It outlasts the leader. */
    GHashTable *sessions_by_id; /* int64_t * -> const struct session * */
};

struct overview pipeline_overview(const struct pipeline *pipeline);

/* For ZooKeeper's `srst` and `crst`. Counters that only rise are left alone. */
void pipeline_reset_server_figures(struct pipeline *pipeline);
void pipeline_reset_client_figures(struct pipeline *pipeline);
