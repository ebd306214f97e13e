/* What PostgreSQL says about who leads, as plain data. Needs no database. */
#pragma once

#include "persistence/log_row.h"

enum { LEASE_ADDRESS_SIZE = 320 };

/* The leader's row. Any change to it changes the epoch or the beat. */
struct lease {
    int64_t epoch, beat;
    int64_t length_ms; /* 0 if it has been handed back. */
    int64_t holder;    /* 0 in a new tree, and after `pgkeeper restored`. */
    bool owns_database;
    char address[LEASE_ADDRESS_SIZE];
};

/* One state of all that decides a gateway's role. */
struct survey {
    int64_t tree_id, restored_zxid;
    struct lease lease;
    struct log_position end; /* Of the log. A synchronous standby may not have this much yet. */
    bool halted;
    bool continues; /* The log passes through the position asked about, or is trimmed past it. */
};
