/* From a frame's bytes to a pipeline request. Nothing here touches a socket or the pipeline. */
#pragma once

#include "handlers/zookeeper/call.h"

struct zk_handshake {
    int64_t last_zxid, session_id;
    int32_t timeout_ms;
    struct span password;
    bool knows_read_only; /* It sent the optional last byte, and so expects one. */
};

struct zk_message {
    int32_t xid, opcode;
    /* The caller's, to free with zk_call_free(). NULL for auth, sasl, whoAmI and any opcode that
     * is not served, whose answers depend on the connection. */
    struct request *request;
    struct span scheme, credential; /* Of an auth. A SASL token is a credential. */
    const char *refusal;            /* Static words for the log, where an error code says little. */
};

/* Each takes a frame without its length, borrows spans from it, and is false if it is malformed.
 * Bytes after the last field are ignored, as ZooKeeper ignores them. */
bool zk_decode_handshake(struct span frame, struct zk_handshake *handshake);
bool zk_decode_message(struct span frame, struct zk_message *message);

/* 0 if the frame is too short to have one. */
int32_t zk_peek_opcode(struct span frame);
