#include "pipeline/final/attachments.h"

void attachments_init(struct attachments *attachments)
{
    attachments->clients = g_hash_table_new(g_int64_hash, g_int64_equal);
}

void attachments_clear(struct attachments *attachments)
{
    g_hash_table_unref(attachments->clients);
}

void attachments_bind(struct attachments *attachments, struct client *client,
                      const struct session_proof *proof)
{
    attachments_unbind(attachments, client);
    attachments_evict(attachments, proof->id, 0);
    client->attached_session_id = proof->id;
    client->attachment = proof->attachment;
    g_hash_table_insert(attachments->clients, &client->attached_session_id, client);
}

void attachments_unbind(struct attachments *attachments, struct client *client)
{
    if (client->attachment)
        g_hash_table_remove(attachments->clients, &client->attached_session_id);
    client->attachment = client->vouched_until_ms = 0;
}

void attachments_evict(struct attachments *attachments, int64_t session_id, int64_t spared)
{
    struct client *client = g_hash_table_lookup(attachments->clients, &session_id);
    if (client && client->attachment != spared) {
        attachments_unbind(attachments, client);
        client->evict(client);
    }
}

void attachments_evict_all(struct attachments *attachments)
{
    g_autoptr(GList) clients = g_hash_table_get_values(attachments->clients);
    for (GList *link = clients; link; link = link->next)
        attachments_evict(attachments, ((struct client *)link->data)->attached_session_id, 0);
}
