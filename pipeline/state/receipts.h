/* The first answers to requests that had an idempotency key, by key and by age. */
#pragma once

#include "pipeline/model/txn.h"

struct receipt {
    struct receipt_change change; /* Owns a reference to its results. */
    int64_t zxid;
    int64_t time_ms; /* Once it is committed, a steady time. */
    GList link;
};

struct receipts {
    GHashTable *by_key;
    GQueue by_age;
    size_t bytes;
};

void receipts_init(struct receipts *receipts);
void receipts_clear(struct receipts *receipts);

const struct receipt *receipts_find(const struct receipts *receipts, const struct digest *key);

/* Replaces any with the same key. */
void receipts_add(struct receipts *receipts, const struct receipt_change *change, int64_t zxid,
                  int64_t time_ms);

/* NULL if there is none. */
const struct receipt *receipts_oldest(const struct receipts *receipts);
void receipts_drop_oldest(struct receipts *receipts);
