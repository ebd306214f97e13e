#include "server/listeners.h"

#include <unistd.h>

/* Nobody asked for the default port, so another will do: followers read it from the lease. */
static int listen_beside_http(struct address *peer, GError **error)
{
    int listener = ++peer->port <= UINT16_MAX ? address_listen(peer, NULL) : -1;
    if (listener >= 0)
        return listener;
    peer->port = 0;
    listener = address_listen(peer, error);
    if (listener >= 0)
        g_message("the port after --listen's is in use, so gateways link at port %d", peer->port);
    return listener;
}

static bool open_peer(struct listeners *listeners, struct config *config, GError **error)
{
    struct address peer = config->peer_listen.host ? config->peer_listen : config->listen;
    if (config->peer_listen.host)
        listeners->peer = address_listen(&peer, error);
    else if (config->db || config->peer_advertise.host)
        listeners->peer = listen_beside_http(&peer, error);
    else
        return true;
    listeners->advertised_peer = config->peer_advertise.host ? config->peer_advertise : peer;
    if (listeners->advertised_peer.port == 0)
        listeners->advertised_peer.port = peer.port;
    return listeners->peer >= 0;
}

static bool open_if_on(int *listener, struct address *address, GError **error)
{
    *listener = address->host ? address_listen(address, error) : -1;
    return !address->host || *listener >= 0;
}

bool listeners_open(struct listeners *listeners, struct config *config, GError **error)
{
    *listeners = (struct listeners){.http = -1, .zk = -1, .zk_tls = -1, .peer = -1};
    return open_if_on(&listeners->http, &config->listen, error) &&
           open_if_on(&listeners->zk, &config->zk_listen, error) &&
           open_if_on(&listeners->zk_tls, &config->zk_tls_listen, error) &&
           open_peer(listeners, config, error);
}

void listeners_close(struct listeners *listeners)
{
    const int sockets[] = {listeners->http, listeners->zk, listeners->zk_tls, listeners->peer};
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++) {
        if (sockets[i] >= 0)
            close(sockets[i]);
    }
}
