#include "pipeline/state/receipts.h"

void receipts_init(struct receipts *receipts)
{
    *receipts = (struct receipts){.by_key = g_hash_table_new(digest_hash, digest_equal)};
}

static void drop(struct receipts *receipts, struct receipt *receipt)
{
    g_hash_table_remove(receipts->by_key, &receipt->change.idempotency.key);
    g_queue_unlink(&receipts->by_age, &receipt->link);
    receipts->bytes -= value_size(receipt->change.results);
    value_unref(receipt->change.results);
    g_free(receipt);
}

void receipts_clear(struct receipts *receipts)
{
    while (receipts_oldest(receipts))
        receipts_drop_oldest(receipts);
    g_hash_table_unref(receipts->by_key);
}

const struct receipt *receipts_find(const struct receipts *receipts, const struct digest *key)
{
    return g_hash_table_lookup(receipts->by_key, key);
}

void receipts_add(struct receipts *receipts, const struct receipt_change *change, int64_t zxid,
                  int64_t time_ms)
{
    struct receipt *receipt = g_hash_table_lookup(receipts->by_key, &change->idempotency.key);
    if (receipt)
        drop(receipts, receipt);
    receipt = g_new(struct receipt, 1);
    *receipt = (struct receipt){*change, zxid, time_ms, {.data = receipt}};
    receipts->bytes += value_size(value_ref(change->results));
    g_hash_table_insert(receipts->by_key, &receipt->change.idempotency.key, receipt);
    g_queue_push_tail_link(&receipts->by_age, &receipt->link);
}

const struct receipt *receipts_oldest(const struct receipts *receipts)
{
    return receipts->by_age.head ? receipts->by_age.head->data : NULL;
}

void receipts_drop_oldest(struct receipts *receipts)
{
    drop(receipts, receipts->by_age.head->data);
}
