#include "server/cluster/message.h"

/* A leader turns away a follower that speaks another version. */
enum { LINK_VERSION = 3 };

static void put_gateways(GString *out, const GArray *gateways)
{
    wire_put_varint(out, gateways->len);
    for (size_t i = 0; i < gateways->len; i++) {
        const struct gateway *gateway = &g_array_index(gateways, struct gateway, i);
        wire_put_i64(out, gateway->id);
        wire_put_text(out, gateway->name);
        wire_put_text(out, gateway->url);
        wire_put_text(out, gateway->zk_address);
        wire_put_u8(out, gateway->leader);
        wire_put_varint(out, gateway->zxid);
        wire_put_varint(out, gateway->seen_ms);
        wire_put_varint(out, gateway->tree_bytes_max);
    }
}

static GArray *get_gateways(struct wire_reader *in)
{
    GArray *gateways = gateways_new();
    for (int64_t left = wire_get_varint(in); left > 0 && !in->failed; left--) {
        struct gateway gateway;
        gateway.id = wire_get_i64(in);
        gateway.name = wire_get_text(in);
        gateway.url = wire_get_text(in);
        gateway.zk_address = wire_get_text(in);
        gateway.leader = wire_get_u8(in);
        gateway.zxid = wire_get_varint(in);
        gateway.seen_ms = wire_get_varint(in);
        gateway.tree_bytes_max = wire_get_varint(in);
        g_array_append_val(gateways, gateway);
        in->failed |= !gateway.url;
    }
    in->failed |= gateways->len == 0;
    return gateways;
}

static void put_request(GString *out, const struct request *request, bool ping_only)
{
    wire_put_u8(out, ping_only);
    if (!ping_only) {
        wire_put_u8(out, request->shape);
        wire_put_varint(out, (int64_t)request->op_count);
        for (size_t i = 0; i < request->op_count; i++)
            op_encode(out, &request->ops[i]);
        identity_encode(out, request->identity);
        wire_put_bytes(out, request->idempotency, sizeof *request->idempotency);
        wire_put_varint(out, request->key.time_ms);
        wire_put_varint(out, request->key.sequence);
        wire_put_varint(out, (int64_t)multi_read_bytes_max());
    }
    wire_put_u8(out, request->internal);
    wire_put_varint(out, request->session.id);
    if (request->session.id) {
        wire_put_raw(out, &request->session.secret, sizeof request->session.secret);
        wire_put_i64(out, request->session.attachment);
    }
}

/* Each op takes more bytes than this, so a count cannot ask for much more memory than was sent. */
enum { OP_BYTES_MIN = 12 };

static size_t get_op_count(struct wire_reader *in)
{
    uint64_t count = (uint64_t)wire_get_varint(in);
    in->failed |= count > in->left / OP_BYTES_MIN;
    return in->failed ? 0 : count;
}

static struct request *get_write(struct wire_reader *in)
{
    enum request_shape shape = wire_get_choice(in, SHAPE_COUNT);
    struct request *request = request_new_multi(shape, get_op_count(in));
    for (size_t i = 0; i < request->op_count; i++)
        op_decode(in, &request->ops[i]);
    request->identity = identity_decode(in);
    struct span idempotency = wire_get_bytes(in);
    request->idempotency = g_memdup2(idempotency.data, idempotency.size);
    request->key.time_ms = wire_get_varint(in);
    request->key.sequence = wire_get_varint(in);
    request->read_bytes_max = (size_t)wire_get_varint(in);
    in->failed |= (idempotency.data && idempotency.size != sizeof *request->idempotency) ||
                  (shape == SHAPE_SINGLE && request->op_count != 1) ||
                  !request_needs_leader(request);
    return request;
}

static struct request *get_request(struct wire_reader *in, bool *ping_only)
{
    *ping_only = wire_get_u8(in);
    struct request *request = *ping_only ? request_new(OP_PING) : get_write(in);
    request->internal = wire_get_u8(in);
    request->session.id = wire_get_varint(in);
    if (request->session.id) {
        wire_get_into(in, &request->session.secret, sizeof request->session.secret);
        request->session.attachment = wire_get_i64(in);
        /* Both go with an attachment, so the link does not carry them. */
        request->int32_versions = request->unthrottled = request->session.attachment != 0;
    }
    return request;
}

static void put_answer(GString *out, const struct request *request)
{
    size_t count = request_is(request, OP_PING) ? 0 : request->op_count;
    wire_put_varint(out, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        wire_put_u8(out, request->ops[i].type);
        result_encode(out, &request->results[i], request->ops[i].type);
    }
    wire_put_u8(out, request->status);
    wire_put_text(out, request->detail);
    wire_put_text(out, request->failed_path);
    wire_put_varint(out, request->failed_index + 1);
    wire_put_varint(out, request->zxid);
    wire_put_varint(out, request->barrier_zxid);
    wire_put_varint(out, request->leader_time_ms);
    wire_put_u8(out, request->replayed);
    wire_put_u8(out, request->closes_connection);
}

static struct request *get_answer(struct wire_reader *in)
{
    struct request *request = request_new_multi(SHAPE_MULTI, get_op_count(in));
    for (size_t i = 0; i < request->op_count; i++) {
        request->ops[i].type = wire_get_choice(in, OP_TYPE_COUNT);
        result_decode(in, &request->results[i], request->ops[i].type);
    }
    request->status = wire_get_choice(in, STATUS_COUNT);
    request->detail = wire_get_text(in);
    request->failed_path = wire_get_text(in);
    uint64_t failed_position = (uint64_t)wire_get_varint(in);
    in->failed |=
        failed_position > request->op_count || (request->status != STATUS_OK && !request->detail);
    request->failed_index = in->failed ? -1 : (int)failed_position - 1;
    request->zxid = wire_get_varint(in);
    request->barrier_zxid = wire_get_varint(in);
    request->leader_time_ms = wire_get_varint(in);
    request->replayed = wire_get_u8(in);
    request->closes_connection = wire_get_u8(in);
    return request;
}

void message_encode(GString *out, const struct message *message)
{
    wire_put_u8(out, message->type);
    switch (message->type) {
    case MESSAGE_HELLO:
        wire_put_varint(out, LINK_VERSION);
        wire_put_varint(out, message->epoch);
        put_gateways(out, message->gateways);
        break;
    case MESSAGE_REQUEST:
        wire_put_varint(out, message->id);
        wire_put_varint(out, message->gaps);
        put_request(out, message->request, message->ping_only);
        break;
    case MESSAGE_DOUBT:
    case MESSAGE_WITHDRAWAL:
        wire_put_varint(out, message->id);
        wire_put_varint(out, message->gaps);
        break;
    case MESSAGE_REPLY:
        wire_put_varint(out, message->id);
        put_answer(out, message->request);
        break;
    case MESSAGE_PROGRESS:
    case MESSAGE_COMMITTED:
        wire_put_varint(out, message->position.zxid);
        wire_put_i64(out, message->position.checksum);
        wire_put_varint(out, message->tree_bytes_max);
        break;
    case MESSAGE_ROW:
        stored_row_encode(out, message->row);
        break;
    case MESSAGE_MOVED:
        wire_put_i64(out, message->id);
        wire_put_i64(out, message->attachment);
        break;
    case MESSAGE_OFFER:
        wire_put_varint(out, message->trip_us);
        wire_put_text(out, message->address);
        break;
    case MESSAGE_FAREWELL:
    case MESSAGE_LEAVING:
        wire_put_i64(out, message->id);
        break;
    case MESSAGE_STATUS:
        put_gateways(out, message->gateways);
        put_gateways(out, message->roster);
        wire_put_u8(out, message->stalled);
        break;
    default:
        break;
    }
}

bool message_decode(struct span bytes, struct message *message)
{
    struct wire_reader reader = wire_reader_of(bytes.data, bytes.size);
    struct wire_reader *in = &reader;
    *message = (struct message){.type = wire_get_choice(in, MESSAGE_TYPE_COUNT)};
    switch (message->type) {
    case MESSAGE_HELLO:
        if (wire_get_varint(in) != LINK_VERSION)
            return false;
        message->epoch = wire_get_varint(in);
        message->gateways = get_gateways(in);
        break;
    case MESSAGE_REQUEST:
        message->id = wire_get_varint(in);
        message->gaps = wire_get_varint(in);
        message->request = get_request(in, &message->ping_only);
        break;
    case MESSAGE_DOUBT:
    case MESSAGE_WITHDRAWAL:
        message->id = wire_get_varint(in);
        message->gaps = wire_get_varint(in);
        break;
    case MESSAGE_REPLY:
        message->id = wire_get_varint(in);
        message->request = get_answer(in);
        break;
    case MESSAGE_PROGRESS:
    case MESSAGE_COMMITTED:
        message->position.zxid = wire_get_varint(in);
        message->position.checksum = wire_get_i64(in);
        message->tree_bytes_max = wire_get_varint(in);
        break;
    case MESSAGE_ROW:
        message->row = stored_row_decode(in);
        break;
    case MESSAGE_MOVED:
        message->id = wire_get_i64(in);
        message->attachment = wire_get_i64(in);
        break;
    case MESSAGE_OFFER:
        message->trip_us = wire_get_varint(in);
        message->address = wire_get_text(in);
        in->failed |= !message->address;
        break;
    case MESSAGE_FAREWELL:
    case MESSAGE_LEAVING:
        message->id = wire_get_i64(in);
        break;
    case MESSAGE_STATUS:
        message->gateways = get_gateways(in);
        message->roster = get_gateways(in);
        message->stalled = wire_get_u8(in);
        break;
    default:
        break;
    }
    return wire_finished(in);
}

void message_clear(struct message *message)
{
    g_clear_pointer(&message->request, request_free);
    g_clear_pointer(&message->address, g_free);
    g_clear_pointer(&message->row, stored_row_unref);
    g_clear_pointer(&message->gateways, g_array_unref);
    g_clear_pointer(&message->roster, g_array_unref);
}
