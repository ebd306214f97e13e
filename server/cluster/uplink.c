#include "server/cluster/uplink.h"

#include "pipeline/base/container_of.h"
#include "pipeline/dispatch.h"
#include "server/address.h"

#include <unistd.h>

/* A follower that is further behind than this reads PostgreSQL. */
enum { ROW_BYTES_MAX = 8 * MIB };

struct dial_job {
    struct job job;
    struct uplink *uplink;
    struct lease lease;
    struct digest key;
    int socket;
};

/* A request's id has its lowest bit set if only a ping went in its place. */
static bool is_ping(int64_t id)
{
    return id & 1;
}

static void send_request(struct leader_link *link, struct request *request, bool ping_only)
{
    struct uplink *uplink = CONTAINER_OF(link, struct uplink, link);
    int64_t id = 2 * ++uplink->last_id + ping_only;
    g_hash_table_insert(uplink->unanswered, GSIZE_TO_POINTER(id), request);
    channel_send(uplink->channel, &(struct message){.type = MESSAGE_REQUEST,
                                                    .id = id,
                                                    .gaps = uplink->gaps,
                                                    .request = request,
                                                    .ping_only = ping_only});
}

static bool take_reply(struct uplink *uplink, int64_t id, struct request *answer)
{
    struct request *request = g_hash_table_lookup(uplink->unanswered, GSIZE_TO_POINTER(id));
    if (!request || answer->op_count != (is_ping(id) ? 0 : request->op_count))
        return false;
    for (size_t i = 0; i < answer->op_count; i++) {
        if (answer->ops[i].type != request->ops[i].type)
            return false;
    }
    g_hash_table_remove(uplink->unanswered, GSIZE_TO_POINTER(id));
    if (answer->status == STATUS_OUTCOME_UNKNOWN) { /* The leader is standing down. */
        pipeline_forwarded(uplink->pipeline, request, FORWARDING_UNKNOWN);
        return true;
    }
    if (answer->status != STATUS_OK)
        request_fail(request, answer->status, answer->failed_path, "%s", answer->detail);
    request->barrier_zxid = answer->barrier_zxid;
    if (!is_ping(id)) {
        request->zxid = answer->zxid;
        request->failed_index = answer->failed_index;
        request->leader_time_ms = answer->leader_time_ms;
        request->replayed = answer->replayed;
        request->closes_connection = answer->closes_connection;
    }
    for (size_t i = 0; i < answer->op_count; i++) {
        result_clear(&request->results[i], request->ops[i].type);
        request->results[i] = answer->results[i];
        answer->results[i] = (struct result){0};
    }
    pipeline_forwarded(uplink->pipeline, request, FORWARDING_ANSWERED);
    return true;
}

static bool take_doubt(struct uplink *uplink, const struct message *doubt)
{
    struct request *request = g_hash_table_lookup(uplink->unanswered, GSIZE_TO_POINTER(doubt->id));
    if (!request || is_ping(doubt->id))
        return false;
    g_hash_table_remove(uplink->unanswered, GSIZE_TO_POINTER(doubt->id));
    uplink->gaps = doubt->gaps;
    if (clock_steady_ms() - instant_ms(request->arrived) < WRITE_WAIT_MS_MAX &&
        !dispatch_is_given_up(request)) {
        send_request(&uplink->link, request, false);
    } else {
        request_fail(request, STATUS_UNAVAILABLE, NULL,
                     "the write was delayed on its way to the leader: send it again");
        pipeline_forwarded(uplink->pipeline, request, FORWARDING_ANSWERED);
    }
    return true;
}

/* It may be waiting for its turn at the leader. */
static void withdraw_if_abandoned(void *id, void *request, void *channel)
{
    if (((struct request *)request)->abandoned && request_is_write(request))
        channel_send(channel, &(struct message){.type = MESSAGE_WITHDRAWAL,
                                                .id = (int64_t)GPOINTER_TO_SIZE(id)});
}

static void keep_row(struct uplink *uplink, struct stored_row *row)
{
    if (uplink->row_bytes > ROW_BYTES_MAX)
        g_clear_pointer(&uplink->rows, g_ptr_array_unref);
    if (!uplink->rows) {
        uplink->rows = g_ptr_array_new_with_free_func((GDestroyNotify)stored_row_unref);
        uplink->row_bytes = 0;
    }
    g_ptr_array_add(uplink->rows, row);
    uplink->row_bytes += sizeof *row + row->bytes;
}

GPtrArray *uplink_take_rows(struct uplink *uplink)
{
    return g_steal_pointer(&uplink->rows);
}

static bool handle(void *context, struct message *message)
{
    struct uplink *uplink = context;
    struct cluster_view *view = pipeline_cluster_view(uplink->pipeline);
    uplink->has_news = true;
    switch (message->type) {
    case MESSAGE_REPLY:
        return take_reply(uplink, message->id, message->request);
    case MESSAGE_DOUBT:
        return take_doubt(uplink, message);
    case MESSAGE_ROW:
        keep_row(uplink, g_steal_pointer(&message->row));
        return true;
    case MESSAGE_COMMITTED:
        uplink->announced = message->position;
        view->leader_zxid = message->position.zxid;
        view->current_until_ms =
            channel_is_current(uplink->channel) ? clock_steady_ms() + HEARTBEAT_MS : 0;
        return true;
    case MESSAGE_MOVED:
        pipeline_session_moved(uplink->pipeline, message->id, message->attachment);
        return true;
    case MESSAGE_STATUS:
        view->leader_stalled = message->stalled;
        if (!message->stalled)
            view->leader_writable_ms = clock_steady_ms();
        g_array_unref(view->gateways);
        view->gateways = g_steal_pointer(&message->gateways);
        g_array_unref(view->roster);
        view->roster = g_steal_pointer(&message->roster);
        return true;
    case MESSAGE_LEAVING:
        roster_remove(view->roster, message->id);
        return true;
    case MESSAGE_FAREWELL:
        uplink->told_farewell = true;
        uplink->heir = message->id;
        return true;
    default:
        return false;
    }
}

void uplink_receive(struct uplink *uplink)
{
    if (uplink->channel && !uplink->error)
        channel_receive(uplink->channel, handle, uplink, &uplink->error);
    if (uplink->channel && !uplink->error && uplink->told_farewell)
        g_set_error_literal(&uplink->error, LINK_ERROR, LINK_ERROR_LOST,
                            uplink->heir ? "it is handing over" : "it has stood down");
}

void uplink_offer(struct uplink *uplink, int64_t trip_us, char *peer_address)
{
    channel_send(
        uplink->channel,
        &(struct message){.type = MESSAGE_OFFER, .trip_us = trip_us, .address = peer_address});
}

bool uplink_take_news(struct uplink *uplink, struct log_position *announced)
{
    bool has_news = uplink->has_news && uplink->announced.zxid >= 0;
    uplink->has_news = false;
    *announced = uplink->announced;
    return has_news;
}

void uplink_flush(struct uplink *uplink, struct log_position applied)
{
    if (!uplink->channel || uplink->error)
        return;
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= uplink->progress_due_ms) {
        uplink->progress_due_ms = now_ms + HEARTBEAT_MS;
        g_hash_table_foreach(uplink->unanswered, withdraw_if_abandoned, uplink->channel);
        channel_send(uplink->channel,
                     &(struct message){.type = MESSAGE_PROGRESS,
                                       .position = applied,
                                       .tree_bytes_max =
                                           pipeline_service(uplink->pipeline)->tree_bytes_max});
    }
    if (!channel_flush(uplink->channel, &uplink->error))
        channel_receive(uplink->channel, handle, uplink, NULL); /* The leader's last words. */
    else
        channel_check_silence(uplink->channel, uplink->silence_ms_max, &uplink->error);
}

static bool dial(struct job *job, struct db *db G_GNUC_UNUSED, GError **error)
{
    struct dial_job *dial = CONTAINER_OF(job, struct dial_job, job);
    struct address address = {0};
    if (!*dial->lease.address)
        g_set_error_literal(error, LINK_ERROR, LINK_ERROR_REFUSED, "it has no --peer-listen");
    else if (address_parse(dial->lease.address, &address, error))
        dial->socket = address_connect(&address, error);
    g_free(address.host);
    return dial->socket >= 0;
}

static void dialled(struct job *job, const GError *error)
{
    g_autofree struct dial_job *dial = CONTAINER_OF(job, struct dial_job, job);
    struct uplink *uplink = dial->uplink;
    if (uplink->dial != dial) {
        if (!error)
            close(dial->socket);
        return;
    }
    uplink->dial = NULL;
    if (error) {
        uplink->error = g_error_copy(error);
        return;
    }
    uplink->channel = channel_new(dial->socket, CHANNEL_OF_FOLLOWER, &dial->key, uplink->epoll);
    g_autoptr(GArray) self = gateways_new();
    gateways_add(self, uplink->self);
    channel_send(
        uplink->channel,
        &(struct message){.type = MESSAGE_HELLO, .epoch = dial->lease.epoch, .gateways = self});
}

void uplink_open(struct uplink *uplink, const struct lease *lease, const struct digest *key)
{
    uplink->silence_ms_max = lease->length_ms;
    uplink->announced.zxid = -1;
    uplink->progress_due_ms = uplink->gaps = uplink->heir = 0;
    uplink->told_farewell = false;
    uplink->dial = g_new(struct dial_job, 1);
    *uplink->dial = (struct dial_job){{.work = dial, .done = dialled}, uplink, *lease, *key, -1};
    worker_submit(uplink->dialler, &uplink->dial->job);
}

void uplink_close(struct uplink *uplink)
{
    uplink_receive(uplink); /* A farewell may be waiting. */
    if (uplink->channel && pipeline_service(uplink->pipeline)->stopping) {
        channel_send(uplink->channel,
                     &(struct message){.type = MESSAGE_LEAVING, .id = uplink->self->id});
        channel_flush(uplink->channel, NULL);
    }
    uplink->dial = NULL;
    uplink->has_news = false;
    g_clear_pointer(&uplink->channel, channel_free);
    g_clear_error(&uplink->error);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, uplink->unanswered);
    for (void *id, *request; g_hash_table_iter_next(&iterator, &id, &request);) {
        g_hash_table_iter_remove(&iterator);
        bool attempted = !is_ping((int64_t)GPOINTER_TO_SIZE(id)) && !uplink->told_farewell;
        pipeline_forwarded(uplink->pipeline, request,
                           attempted ? FORWARDING_UNKNOWN : FORWARDING_NOT_TRIED);
    }
}

void uplink_init(struct uplink *uplink, struct pipeline *pipeline, const struct gateway *self,
                 struct mailbox *mailbox, int epoll)
{
    link_error_quark(); /* Its first call takes no lock, so it must precede the dialler's. */
    *uplink = (struct uplink){.link = {.send = send_request},
                              .pipeline = pipeline,
                              .self = self,
                              .dialler = worker_start(mailbox, NULL),
                              .epoll = epoll,
                              .unanswered = g_hash_table_new(NULL, NULL)};
}

void uplink_stop(struct uplink *uplink)
{
    g_clear_pointer(&uplink->dialler, worker_stop);
    g_clear_pointer(&uplink->rows, g_ptr_array_unref);
    g_clear_pointer(&uplink->unanswered, g_hash_table_unref);
}
