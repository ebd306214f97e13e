#include "pipeline/state/idempotency_records.h"

#include "pipeline/base/hash.h"
#include "pipeline/base/memory.h"
#include "pipeline/model/limits.h"

enum {
    /* A result begins with 0 or 1. */
    HEAD_MARK = 0xff,
    /* A key that is used again may get a longer answer, until the room is so much over its limit.
     */
    LEEWAY_DIVISOR = 4,
    /* The record, its place in the table, and the allocations' own bytes. */
    RECORD_OVERHEAD_BYTES = sizeof(struct idempotency_record) + 64,
};

void answer_head_encode(GString *out, const struct answer_head *head)
{
    wire_put_u8(out, HEAD_MARK);
    wire_put_bytes(out, head->owner.data, head->owner.size);
    wire_put_varint(out, head->sequence);
    wire_put_u8(out, head->status);
}

struct answer_head answer_head_decode(struct wire_reader *in)
{
    struct answer_head head = {0};
    if (in->left > 0 && *in->at == HEAD_MARK) {
        wire_get_u8(in);
        head.owner = wire_get_bytes(in);
        head.sequence = wire_get_varint(in);
        head.status = wire_get_choice(in, STATUS_COUNT);
    }
    return head;
}

static unsigned user_of(const struct value *answer)
{
    struct wire_reader in = wire_reader_of(answer->bytes, answer->size);
    struct span owner = answer_head_decode(&in).owner;
    return owner.size ? hash_bytes(owner.data, owner.size) : 0;
}

static bool is_small(const struct value *answer)
{
    return answer->size <= IDEMPOTENCY_SMALL_ANSWER_BYTES_MAX;
}

static size_t cost_of(const struct value *answer)
{
    return RECORD_OVERHEAD_BYTES + answer->size;
}

void idempotency_records_init(struct idempotency_records *records)
{
    *records = (struct idempotency_records){.by_key = g_hash_table_new(digest_hash, digest_equal)};
    shares_init(&records->small, IDEMPOTENCY_SMALL_ROOM_BYTES);
    shares_init(&records->large, IDEMPOTENCY_LARGE_ROOM_BYTES);
}

void idempotency_records_fit(struct idempotency_records *records, size_t memory)
{
    records->small.limit = memory_scale_to(IDEMPOTENCY_SMALL_ROOM_BYTES, memory);
    records->large.limit = memory_scale_to(IDEMPOTENCY_LARGE_ROOM_BYTES, memory);
}

static void drop(struct idempotency_records *records, struct idempotency_record *record)
{
    struct value *answer = record->change.results;
    g_hash_table_remove(records->by_key, &record->change.idempotency.key);
    g_queue_unlink(&records->by_age, &record->link);
    records->bytes -= cost_of(answer);
    shares_give_back(is_small(answer) ? &records->small : &records->large, user_of(answer),
                     cost_of(answer));
    value_unref(answer);
    g_free(record);
}

void idempotency_records_clear(struct idempotency_records *records)
{
    while (idempotency_records_oldest(records))
        idempotency_records_drop_oldest(records);
    g_hash_table_unref(records->by_key);
    shares_clear(&records->small);
    shares_clear(&records->large);
}

const struct idempotency_record *idempotency_records_find(const struct idempotency_records *records,
                                                          const struct digest *key)
{
    return g_hash_table_lookup(records->by_key, key);
}

bool idempotency_records_have_room(const struct idempotency_records *records,
                                   const struct idempotency_record_change *change)
{
    const struct value *answer = change->results;
    if (!shares_are_spent(is_small(answer) ? &records->small : &records->large, user_of(answer)))
        return true;
    const struct idempotency_record *replaced =
        idempotency_records_find(records, &change->idempotency.key);
    if (!replaced)
        return false;
    const struct value *old = replaced->change.results;
    return (is_small(answer) == is_small(old) && answer->size <= old->size) ||
           (is_small(answer) &&
            records->small.total < records->small.limit + records->small.limit / LEEWAY_DIVISOR);
}

void idempotency_records_add(struct idempotency_records *records,
                             const struct idempotency_record_change *change, int64_t zxid,
                             int64_t time_ms)
{
    struct idempotency_record *record =
        g_hash_table_lookup(records->by_key, &change->idempotency.key);
    if (record)
        drop(records, record);
    record = g_new(struct idempotency_record, 1);
    *record = (struct idempotency_record){*change, zxid, time_ms, {.data = record}};
    const struct value *answer = value_ref(change->results);
    records->bytes += cost_of(answer);
    shares_take(is_small(answer) ? &records->small : &records->large, user_of(answer),
                cost_of(answer));
    g_hash_table_insert(records->by_key, &record->change.idempotency.key, record);
    g_queue_push_tail_link(&records->by_age, &record->link);
}

const struct idempotency_record *
idempotency_records_oldest(const struct idempotency_records *records)
{
    return records->by_age.head ? records->by_age.head->data : NULL;
}

void idempotency_records_drop_oldest(struct idempotency_records *records)
{
    drop(records, records->by_age.head->data);
}
