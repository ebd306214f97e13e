/* Sessions that are bound to one connection, as ZooKeeper's are. None of this is stored. */
#pragma once

#include "pipeline/model/client.h"
#include "pipeline/model/request.h"

struct followers {
    void (*session_moved)(struct followers *followers, int64_t session_id, int64_t attachment);
};

struct attachments {
    GHashTable *clients; /* The connections at this gateway, by session id. */

    /* On the leader: */
    GHashTable *owners; /* The attachment that may use each session, at whichever gateway. */
    struct followers *followers;
};

void attachments_init(struct attachments *attachments);
void attachments_clear(struct attachments *attachments);

/* Evicts the session's earlier client. */
void attachments_bind(struct attachments *attachments, struct client *client,
                      const struct session_proof *proof);
void attachments_unbind(struct attachments *attachments, struct client *client);

/* Evicts the session's client, unless it has the attachment `spared`. */
void attachments_evict(struct attachments *attachments, int64_t session_id, int64_t spared);
void attachments_evict_all(struct attachments *attachments);

/* The session has closed. */
void attachments_end(struct attachments *attachments, int64_t session_id);

/* Whether the proof is bound to a connection at this gateway. */
bool attachments_has(const struct attachments *attachments, const struct session_proof *proof);

/* On the leader. */

/* Whether the proof is bound to no connection, or to the one that owns its session. The first to
 * ask a new leader is the owner: every gateway has evicted the others by the log. */
bool attachments_allow(struct attachments *attachments, const struct session_proof *proof);

/* Makes the proof's connection the owner. */
void attachments_grant(struct attachments *attachments, const struct session_proof *proof);

/* The same, and evicts any other. Returns whether that may be at another gateway. If so, log the
 * session's opening again: a gateway can miss the leader's word, but not the log. */
bool attachments_move(struct attachments *attachments, const struct session_proof *proof);

/* For a new leader. */
void attachments_revoke_all(struct attachments *attachments);
