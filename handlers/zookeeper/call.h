/* What this port keeps on a pipeline request, so that it can reply when the request is done. */
#pragma once

#include "handlers/zookeeper/protocol.h"
#include "pipeline/model/request.h"

/* An answer that the port has worked out itself. It waits for its turn as the `context` of an
 * OP_PING. The `context` of a multi is its ops' opcodes, a byte each. */
struct zk_answer {
    enum zk_error error;
    size_t size;
    char body[];
};

/* A ping that carries an answer. `body` is copied, and may be NULL. */
struct request *zk_call_answered(enum zk_error error, const GString *body);

/* NULL unless it came from zk_call_answered(). */
static inline const struct zk_answer *zk_call_answer(const struct request *request)
{
    return request->shape == SHAPE_SINGLE ? request->context : NULL;
}

/* Notes the opcode, and an estimate of the memory that the request and its reply will hold. */
void zk_call_tag(struct request *request, int32_t opcode, size_t frame_bytes);
int32_t zk_call_opcode(const struct request *request);
size_t zk_call_weight(const struct request *request);

/* About what a waiting read takes. A write takes none, since --max-pending-bytes bounds those. */
size_t zk_call_held_bytes(const struct request *request);

void zk_call_free(struct request *request);
