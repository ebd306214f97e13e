/* The connections at this gateway that a session is bound to, as ZooKeeper's are. */
#pragma once

#include "pipeline/model/client.h"
#include "pipeline/model/request.h"

struct attachments {
    GHashTable *clients; /* By session id. */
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
