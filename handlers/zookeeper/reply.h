/* From answers to frames. Nothing here touches a socket or the pipeline. */
#pragma once

#include "handlers/zookeeper/call.h"
#include "handlers/zookeeper/outbox.h"
#include "pipeline/model/client.h"

/* All zero, but for `knows_read_only`, tells a client that its session has expired. */
struct zk_grant {
    int32_t timeout_ms;
    int64_t session_id;
    uint8_t password[SESSION_SECRET_BYTES];
    bool knows_read_only;
};

void zk_put_grant(struct outbox *outbox, const struct zk_grant *grant);

/* The request must be tagged and done. Returns the size of the frame's contents. */
size_t zk_put_reply(struct outbox *outbox, const struct request *request);

void zk_put_notice(GString *out, const struct notice *notice);

/* What ends the results of a multi. */
void zk_put_multi_end(GString *out);
