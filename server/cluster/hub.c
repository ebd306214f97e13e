#include "server/cluster/hub.h"

#include "pipeline/base/container_of.h"
#include "server/cluster/knock.h"
#include "server/cluster/nearest.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LINKS_MAX = 64,
    /* No row is queued beyond this, so a slow follower gets only positions. */
    UNSENT_BYTES_MAX = 2 * MIB,
};

/* Outlives its channel until its requests are done. */
struct link {
    struct hub *hub;
    struct channel *channel;
    GArray *introduction; /* The follower, once it has said who it is. */
    int64_t announced_zxid;
    bool leaving;         /* The follower is stopping on purpose, and so will not be lost. */
    GHashTable *requests; /* By their ids. */
    struct offer offer;
    GList node;
};

static struct gateway *follower_of(const struct link *link)
{
    return &g_array_index(link->introduction, struct gateway, 0);
}

static bool leads(const struct hub *hub)
{
    return pipeline_service(hub->pipeline)->role == ROLE_LEADER;
}

static void free_if_unused(struct link *link)
{
    if (link->channel || g_hash_table_size(link->requests) > 0)
        return;
    g_hash_table_unref(link->requests);
    g_clear_pointer(&link->introduction, g_array_unref);
    g_free(link);
}

static void withdraw(void *id G_GNUC_UNUSED, void *request, void *link)
{
    pipeline_abandon(((struct link *)link)->hub->pipeline, request);
}

static void drop(struct link *link, const GError *error)
{
    if (error && link->introduction)
        g_message("the follower at %s has left: %s", follower_of(link)->url, error->message);
    else if (error && g_error_matches(error, LINK_ERROR, LINK_ERROR_REFUSED))
        g_warning("turned a caller away from the peer port: %s", error->message);
    if (link->leaving)
        roster_remove(pipeline_cluster_view(link->hub->pipeline)->roster, follower_of(link)->id);
    link->hub->status_due_ms = 0;
    g_queue_unlink(&link->hub->links, &link->node);
    g_clear_pointer(&link->channel, channel_free);
    g_hash_table_foreach(link->requests, withdraw, link);
    free_if_unused(link);
}

static void reply(struct request *request)
{
    struct link *link = request->context;
    request->barrier_zxid = pipeline_zxid(link->hub->pipeline);
    /* What was refused for want of a leader is left to the farewell, and so to the next one. */
    bool serves = !service_refusal(pipeline_service(link->hub->pipeline));
    if (link->channel && (request->status != STATUS_UNAVAILABLE || serves))
        channel_send(
            link->channel,
            &(struct message){.type = MESSAGE_REPLY, .id = request->cxid, .request = request});
    g_hash_table_remove(link->requests, GSIZE_TO_POINTER(request->cxid));
    request_free(request);
    free_if_unused(link);
}

/* A ZooKeeper client's writes must keep their order. Its retry moves its session, which refuses
 * them. */
static bool may_be_late(const struct link *link, const struct message *message)
{
    const struct request *request = message->request;
    return message->gaps != channel_gaps(link->channel) && request_is_write(request) &&
           !request->internal && !request->session.attachment;
}

static bool take_request(struct link *link, struct message *message)
{
    if (g_hash_table_contains(link->requests, GSIZE_TO_POINTER(message->id)))
        return false;
    if (may_be_late(link, message)) {
        channel_send(link->channel, &(struct message){.type = MESSAGE_DOUBT,
                                                      .id = message->id,
                                                      .gaps = channel_gaps(link->channel)});
        return true;
    }
    struct request *request = g_steal_pointer(&message->request);
    request->forwarded = true;
    request->cxid = message->id;
    request->done = reply;
    request->context = link;
    g_hash_table_insert(link->requests, GSIZE_TO_POINTER(message->id), request);
    pipeline_submit(link->hub->pipeline, request);
    return true;
}

static bool handle(void *context, struct message *message)
{
    struct link *link = context;
    if (!link->introduction) {
        if (message->type != MESSAGE_HELLO || message->epoch > link->hub->epoch)
            return false;
        link->introduction = g_steal_pointer(&message->gateways);
        link->hub->status_due_ms = 0;
        g_message("the follower at %s has joined", follower_of(link)->url);
    } else if (message->type == MESSAGE_LEAVING) {
        link->leaving = true;
    } else if (message->type == MESSAGE_PROGRESS) {
        follower_of(link)->zxid = message->position.zxid;
        follower_of(link)->tree_bytes_max = message->tree_bytes_max;
    } else if (message->type == MESSAGE_OFFER) {
        link->offer =
            (struct offer){follower_of(link)->id, message->trip_us, .made_ms = clock_steady_ms()};
        g_strlcpy(link->offer.address, message->address, sizeof link->offer.address);
    } else if (message->type == MESSAGE_REQUEST && leads(link->hub)) {
        return take_request(link, message);
    } else if (message->type == MESSAGE_WITHDRAWAL) {
        struct request *request =
            g_hash_table_lookup(link->requests, GSIZE_TO_POINTER(message->id));
        if (request)
            withdraw(NULL, request, link);
    } else {
        return false;
    }
    return true;
}

static void accept_callers(struct hub *hub)
{
    int socket;
    while ((socket = accept4(hub->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0) {
        int64_t id;
        bool knocks = knock_receive(socket, &id);
        if (knocks)
            legacy_note_knock(hub->legacy, id, clock_steady_ms());
        if (knocks || !hub->self || hub->links.length >= LINKS_MAX) {
            close(socket);
            continue;
        }
        struct link *link = g_new(struct link, 1);
        *link =
            (struct link){.hub = hub,
                          .channel = channel_new(socket, CHANNEL_OF_LEADER, &hub->key, hub->epoll),
                          .announced_zxid = -1,
                          .requests = g_hash_table_new(NULL, NULL),
                          .node.data = link};
        g_queue_push_tail_link(&hub->links, &link->node);
    }
}

static bool ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct message *message)
{
    return true;
}

/* Closing a socket that is still written to resets it, and the farewell might be lost with that. */
static void serve_parting(struct hub *hub)
{
    for (guint i = hub->parting->len; i-- > 0;) {
        struct channel *channel = hub->parting->pdata[i];
        if (!channel_flush(channel, NULL) || !channel_receive(channel, ignore, NULL, NULL) ||
            !channel_check_silence(channel, hub->lease_ms, NULL))
            g_ptr_array_remove_index_fast(hub->parting, i);
    }
}

void hub_receive(struct hub *hub)
{
    accept_callers(hub);
    for (GList *node = hub->links.head, *next; node; node = next) {
        next = node->next;
        struct link *link = node->data;
        g_autoptr(GError) error = NULL;
        if (channel_receive(link->channel, handle, link, &error))
            continue;
        if (link->introduction)
            legacy_note_follower(hub->legacy, follower_of(link)->id, true, clock_steady_ms());
        drop(link, error);
    }
}

static void broadcast(struct hub *hub, const struct message *message)
{
    for (GList *node = hub->links.head; node; node = node->next) {
        struct link *link = node->data;
        if (link->introduction)
            channel_send(link->channel, message);
    }
}

static void tell_of_move(struct followers *followers, int64_t session_id, int64_t attachment)
{
    broadcast(CONTAINER_OF(followers, struct hub, followers),
              &(struct message){.type = MESSAGE_MOVED, .id = session_id, .attachment = attachment});
}

static void send_status(struct hub *hub, int64_t zxid)
{
    struct cluster_view *view = pipeline_cluster_view(hub->pipeline);
    GArray *gateways = g_array_set_size(view->gateways, 0);
    struct gateway self = *hub->self;
    self.leader = true;
    self.zxid = zxid;
    self.tree_bytes_max = pipeline_service(hub->pipeline)->tree_bytes_max;
    gateways_add(gateways, &self);
    for (GList *node = hub->links.head; node; node = node->next) {
        if (!((struct link *)node->data)->introduction)
            continue;
        gateways_add(gateways, follower_of(node->data));
        legacy_note_follower(hub->legacy, follower_of(node->data)->id, false, clock_steady_ms());
    }
    roster_update(view->roster, gateways, g_get_real_time() / US_PER_MS);
    broadcast(hub, &(struct message){.type = MESSAGE_STATUS,
                                     .gateways = gateways,
                                     .roster = view->roster,
                                     .stalled = pipeline_unready_reason(hub->pipeline) != NULL});
    hub->status_due_ms = clock_steady_ms() + HEARTBEAT_MS;
}

static void announce(struct link *link, struct log_position end, struct stored_row *row)
{
    if (!link->introduction || link->announced_zxid == end.zxid)
        return;
    if (row && channel_unsent_bytes(link->channel) + row->bytes <= UNSENT_BYTES_MAX)
        channel_send(link->channel, &(struct message){.type = MESSAGE_ROW, .row = row});
    link->announced_zxid = end.zxid;
    channel_send(link->channel, &(struct message){.type = MESSAGE_COMMITTED, .position = end});
}

void hub_flush(struct hub *hub, struct log_position end, struct stored_row *row)
{
    serve_parting(hub);
    if (!leads(hub))
        return;
    if (clock_steady_ms() >= hub->status_due_ms)
        send_status(hub, end.zxid);
    for (GList *node = hub->links.head, *next; node; node = next) {
        next = node->next;
        struct link *link = node->data;
        announce(link, end, row);
        g_autoptr(GError) error = NULL;
        if (!channel_flush(link->channel, &error) ||
            !channel_check_silence(link->channel, hub->lease_ms, &error))
            drop(link, error);
    }
}

void hub_open(struct hub *hub, const struct gateway *self, const struct digest *key,
              const struct lease *lease)
{
    hub->self = self;
    hub->key = *key;
    hub->epoch = lease->epoch;
    hub->lease_ms = lease->length_ms;
    hub->status_due_ms = 0;
}

const struct offer *hub_best_offer(const struct hub *hub, int64_t zxid)
{
    const struct offer *best = NULL;
    for (const GList *node = hub->links.head; node; node = node->next) {
        const struct link *link = node->data;
        const struct offer *offer = &link->offer;
        if (offer->gateway && clock_steady_ms() - offer->made_ms < OFFER_GOOD_MS &&
            follower_of(link)->zxid >= zxid && (!best || offer->trip_us < best->trip_us))
            best = offer;
    }
    return best;
}

void hub_close(struct hub *hub, struct log_position end, int64_t heir)
{
    for (struct link *link; (link = g_queue_peek_head(&hub->links));) {
        if (link->announced_zxid >= 0)
            announce(link, end, NULL);
        if (pipeline_service(hub->pipeline)->stopping)
            channel_send(link->channel,
                         &(struct message){.type = MESSAGE_LEAVING, .id = hub->self->id});
        if (g_hash_table_size(link->requests) == 0)
            channel_send(link->channel, &(struct message){.type = MESSAGE_FAREWELL, .id = heir});
        if (channel_flush(link->channel, NULL) && g_hash_table_size(link->requests) == 0)
            g_ptr_array_add(hub->parting, g_steal_pointer(&link->channel));
        drop(link, NULL);
    }
    hub->self = NULL;
}

void hub_init(struct hub *hub, struct pipeline *pipeline, struct legacy *legacy, int listener,
              int epoll)
{
    *hub = (struct hub){.followers = {tell_of_move},
                        .pipeline = pipeline,
                        .legacy = legacy,
                        .parting = g_ptr_array_new_with_free_func((GDestroyNotify)channel_free),
                        .listener = listener,
                        .epoll = epoll};
    if (listener < 0)
        return;
    knock_expect(listener);
    epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){.events = EPOLLIN});
}

void hub_clear(struct hub *hub)
{
    g_ptr_array_unref(hub->parting);
    if (hub->listener >= 0)
        close(hub->listener);
}
