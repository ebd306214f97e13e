#include "pipeline/model/client.h"

struct client *client_ref(struct client *client)
{
    if (client)
        client->references++;
    return client;
}

void client_unref(struct client *client)
{
    if (!client || --client->references > 0)
        return;
    identity_unref(client->identity);
    g_free(client->peer);
    g_free(client);
}
