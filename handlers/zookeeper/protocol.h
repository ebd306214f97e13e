/* The numbers of ZooKeeper's client protocol, and the shape of each operation on the wire. */
#pragma once

#include "pipeline/model/op.h"

enum {
    ZK_FRAME_BYTES_MAX = 0xfffff, /* ZooKeeper's jute.maxbuffer. */
    ZK_XID_NOTICE = -1,
    ZK_XID_AUTH = -4,
    ZK_STATE_CONNECTED = 3,
};

enum zk_opcode {
    ZK_CLOSE_SESSION = -11,
    ZK_ERROR = -1, /* Only as a result inside a multi. */
    ZK_CREATE = 1,
    ZK_DELETE = 2,
    ZK_EXISTS = 3,
    ZK_GET_DATA = 4,
    ZK_SET_DATA = 5,
    ZK_GET_ACL = 6,
    ZK_SET_ACL = 7,
    ZK_GET_CHILDREN = 8,
    ZK_SYNC = 9,
    ZK_PING = 11,
    ZK_GET_CHILDREN2 = 12,
    ZK_CHECK = 13,
    ZK_MULTI = 14,
    ZK_CREATE2 = 15,
    ZK_RECONFIG = 16,
    ZK_CHECK_WATCHES = 17,
    ZK_REMOVE_WATCHES = 18,
    ZK_CREATE_CONTAINER = 19,
    ZK_CREATE_TTL = 21,
    ZK_MULTI_READ = 22,
    ZK_AUTH = 100,
    ZK_SET_WATCHES = 101,
    ZK_SASL = 102,
    ZK_GET_EPHEMERALS = 103,
    ZK_GET_ALL_CHILDREN_NUMBER = 104,
    ZK_SET_WATCHES2 = 105,
    ZK_ADD_WATCH = 106,
    ZK_WHO_AM_I = 107,
};

enum zk_error {
    ZK_OK = 0,
    ZK_SYSTEM_ERROR = -1,
    ZK_RUNTIME_INCONSISTENCY = -2,
    ZK_CONNECTION_LOSS = -4, /* Never sent: the connection is closed instead. */
    ZK_MARSHALLING_ERROR = -5,
    ZK_UNIMPLEMENTED = -6,
    ZK_BAD_ARGUMENTS = -8,
    ZK_NO_NODE = -101,
    ZK_NO_AUTH = -102,
    ZK_BAD_VERSION = -103,
    ZK_NO_CHILDREN_FOR_EPHEMERALS = -108,
    ZK_NODE_EXISTS = -110,
    ZK_NOT_EMPTY = -111,
    ZK_SESSION_EXPIRED = -112,
    ZK_INVALID_ACL = -114,
    ZK_AUTH_FAILED = -115,
    ZK_NO_WATCHER = -121,
    ZK_RECONFIG_DISABLED = -123,
    ZK_QUOTA_EXCEEDED = -125,
};

/* Whichever of these a request or a reply has, it has them in this order. */
enum zk_field {
    ZK_PATH = 1 << 0,
    ZK_DATA = 1 << 1,
    ZK_ACL = 1 << 2,
    ZK_VERSION = 1 << 3,
    ZK_CREATE_MODE = 1 << 4,
    ZK_TTL = 1 << 5,
    ZK_WATCH = 1 << 6,
    ZK_WATCH_MODE = 1 << 7,
    ZK_WATCHER_TYPE = 1 << 8,
    ZK_NAMES = 1 << 9,
    ZK_COUNT = 1 << 10,
    ZK_STAT = 1 << 11,
};

/* Where an operation may stand. */
enum zk_place { ZK_ALONE = 1, ZK_IN_MULTI = 2, ZK_IN_MULTI_READ = 4 };

struct zk_operation {
    const char *code; /* As `cons` shows it. */
    unsigned places;  /* enum zk_place */
    enum op_type type;
    unsigned request, reply; /* enum zk_field */
};

/* Never NULL: an internal or unknown opcode may stand nowhere. */
const struct zk_operation *zk_operation(int32_t opcode);

bool zk_opcode_is_write(int32_t opcode);

enum zk_error zk_error_of(enum status status);
