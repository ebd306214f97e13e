#include "server/cluster/self.h"

static char *format_own(const struct address *address, const char *local_host)
{
    if (!address->host)
        return NULL;
    struct address own = *address;
    if (address_is_wildcard(address))
        own.host = (char *)(local_host ? local_host : "127.0.0.1");
    return address_format(&own);
}

void self_name(struct self *self, const struct own_addresses *addresses, const char *local_host)
{
    g_autofree char *http = format_own(&addresses->http, local_host);
    self->gateway.url = g_strconcat(addresses->http_scheme, "://", http, NULL);
    self->gateway.zk_address = format_own(&addresses->zk, local_host);
    self->peer_address = format_own(&addresses->peer, local_host);
}

void self_clear(struct self *self)
{
    g_free(self->gateway.url);
    g_free(self->gateway.zk_address);
    g_free(self->peer_address);
}
