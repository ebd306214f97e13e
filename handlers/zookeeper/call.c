#include "handlers/zookeeper/call.h"

#include "pipeline/model/limits.h"

enum {
    OPCODE_BITS = 8,
    /* Well above what a small request holds, so that the limit on weight also bounds their number.
     */
    REQUEST_WEIGHT = 8 * KIB,
    OP_WEIGHT = sizeof(struct op) + sizeof(struct result),
    /* Names are copied into a reply, where a large value is only referred to. */
    LISTING_WEIGHT = MIB,
    WEIGHT_MAX = 1024 * MIB,
};

struct request *zk_call_answered(enum zk_error error, const GString *body)
{
    size_t size = body ? body->len : 0;
    struct zk_answer *answer = g_malloc(sizeof *answer + size);
    answer->error = error;
    answer->size = size;
    if (body)
        memcpy(answer->body, body->str, size);

    struct request *request = request_new(OP_PING);
    request->consistency = CONSISTENCY_SEQUENTIAL;
    request->context = answer;
    return request;
}

static size_t op_weight(const struct op *op)
{
    return op->type == OP_CHILDREN || op->type == OP_EPHEMERALS ? LISTING_WEIGHT : OP_WEIGHT;
}

void zk_call_tag(struct request *request, int32_t opcode, size_t frame_bytes)
{
    size_t weight = REQUEST_WEIGHT + frame_bytes;
    for (size_t i = 0; i < request->op_count; i++)
        weight += op_weight(&request->ops[i]);
    request->tag = (int)(MIN(weight, WEIGHT_MAX) / KIB << OPCODE_BITS | (uint8_t)opcode);
}

int32_t zk_call_opcode(const struct request *request)
{
    return (int8_t)request->tag;
}

size_t zk_call_weight(const struct request *request)
{
    return (size_t)(request->tag >> OPCODE_BITS) * KIB;
}

size_t zk_call_held_bytes(const struct request *request)
{
    if (zk_opcode_is_write(zk_call_opcode(request)))
        return 0;
    size_t frame_bytes = zk_call_weight(request) - REQUEST_WEIGHT;
    for (size_t i = 0; i < request->op_count; i++)
        frame_bytes -= MIN(frame_bytes, op_weight(&request->ops[i]));
    return sizeof *request + request->op_count * OP_WEIGHT + frame_bytes;
}

void zk_call_free(struct request *request)
{
    g_free(request->context);
    request_free(request);
}
