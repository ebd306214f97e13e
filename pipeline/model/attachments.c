#include "pipeline/model/attachments.h"

#include "pipeline/base/hash.h"

struct owner {
    int64_t session_id, attachment;
    bool here; /* It connected to this gateway. */
};

void attachments_init(struct attachments *attachments)
{
    *attachments = (struct attachments){
        .clients = g_hash_table_new(hash_int64, g_int64_equal),
        .owners = g_hash_table_new_full(hash_int64, g_int64_equal, NULL, g_free),
    };
}

void attachments_clear(struct attachments *attachments)
{
    g_hash_table_unref(attachments->clients);
    g_hash_table_unref(attachments->owners);
}

void attachments_bind(struct attachments *attachments, struct client *client,
                      const struct session_proof *proof)
{
    attachments_unbind(attachments, client);
    attachments_evict(attachments, proof->id, 0);
    client->attached_session_id = proof->id;
    client->attachment = proof->attachment;
    g_hash_table_insert(attachments->clients, &client->attached_session_id, client);
    struct owner *owner = g_hash_table_lookup(attachments->owners, &proof->id);
    if (owner && owner->attachment == proof->attachment)
        owner->here = true;
}

void attachments_unbind(struct attachments *attachments, struct client *client)
{
    if (client->attachment)
        g_hash_table_remove(attachments->clients, &client->attached_session_id);
    client->attachment = client->local_reads_until_ms = 0;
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

void attachments_end(struct attachments *attachments, int64_t session_id)
{
    g_hash_table_remove(attachments->owners, &session_id);
    attachments_evict(attachments, session_id, 0);
}

bool attachments_has(const struct attachments *attachments, const struct session_proof *proof)
{
    const struct client *client = g_hash_table_lookup(attachments->clients, &proof->id);
    return client && client->attachment == proof->attachment;
}

bool attachments_allow(struct attachments *attachments, const struct session_proof *proof)
{
    if (!proof->attachment)
        return true;
    const struct owner *owner = g_hash_table_lookup(attachments->owners, &proof->id);
    if (!owner)
        attachments_grant(attachments, proof);
    return !owner || owner->attachment == proof->attachment;
}

void attachments_grant(struct attachments *attachments, const struct session_proof *proof)
{
    struct owner *owner = g_new(struct owner, 1);
    *owner = (struct owner){proof->id, proof->attachment, attachments_has(attachments, proof)};
    g_hash_table_replace(attachments->owners, &owner->session_id, owner);
}

bool attachments_move(struct attachments *attachments, const struct session_proof *proof)
{
    const struct owner *earlier = g_hash_table_lookup(attachments->owners, &proof->id);
    bool from_elsewhere = !earlier || !earlier->here;
    attachments_grant(attachments, proof);
    attachments_evict(attachments, proof->id, proof->attachment);
    attachments->followers->session_moved(attachments->followers, proof->id, proof->attachment);
    return from_elsewhere;
}

void attachments_revoke_all(struct attachments *attachments)
{
    g_hash_table_remove_all(attachments->owners);
}
