#include "persistence/zookeeper/log_file.h"

#include <zlib.h>

static const char MAGIC[] = "ZKLG";

enum { RECORD_END = 'B', ZXID_OFFSET = 12, TXN_HEADER_BYTES = 32 };

struct record {
    uint64_t checksum;
    struct span txn;
    int64_t zxid;
};

/* Measured from the end, so that all before it is written even if the server still runs. */
static size_t size_without_padding(const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[4096];
    while (size >= sizeof zeros && memcmp(bytes + size - sizeof zeros, zeros, sizeof zeros) == 0)
        size -= sizeof zeros;
    while (size > 0 && bytes[size - 1] == 0)
        size--;
    return size;
}

bool log_file_open(struct log_file *file, GBytes *bytes, int64_t first_zxid, GError **error)
{
    size_t size;
    const uint8_t *start = g_bytes_get_data(bytes, &size);
    size_t used = size < FILE_HEADER_BYTES ? 0 : size_without_padding(start, size);
    size = used ? MAX(used, FILE_HEADER_BYTES) : 0;
    *file = (struct log_file){wire_reader_of(start, size), size, first_zxid - 1};
    /* The server was killed before the header reached the disk. */
    if (size == 0)
        return true;
    bool known = memcmp(wire_get_raw(&file->in, FILE_MAGIC_BYTES), MAGIC, FILE_MAGIC_BYTES) == 0 &&
                 wire_get_i32(&file->in) == FILE_VERSION;
    wire_get_i64(&file->in);
    return known || FILES_FAIL(error, "it does not begin as a log of ZooKeeper 3.4 to 3.9 does");
}

/* Whether it has a record's outline, up to the last byte. */
static bool get_record(struct wire_reader *in, struct record *record)
{
    record->checksum = (uint64_t)wire_get_i64(in);
    record->txn = wire_get_bytes(in);
    struct wire_reader header = wire_reader_of(record->txn.data, record->txn.size);
    if (record->txn.size < TXN_HEADER_BYTES || wire_get_u8(in) != RECORD_END)
        return false;
    wire_get_raw(&header, ZXID_OFFSET);
    record->zxid = wire_get_i64(&header);
    return true;
}

static bool is_sound(const struct record *record)
{
    return record->checksum ==
           adler32_z(adler32_z(0, NULL, 0), (const Bytef *)record->txn.data, record->txn.size);
}

/* Damage to a length looks like a torn record, but for the records after it. */
static bool has_later_record(const struct log_file *file)
{
    struct wire_reader rest = file->in;
    while (wire_get_raw(&rest, 1)) {
        struct wire_reader in = rest;
        struct record record;
        if (get_record(&in, &record) && record.checksum <= UINT32_MAX && record.zxid > file->zxid &&
            is_sound(&record))
            return true;
    }
    return false;
}

enum log_record log_file_next(struct log_file *file, struct span *txn, GError **error)
{
    struct wire_reader in = file->in;
    struct record record;
    bool whole = get_record(&in, &record);
    if (whole && is_sound(&record)) {
        file->in = in;
        file->zxid = record.zxid;
        *txn = record.txn;
        return RECORD_READ;
    }
    if (file->in.left == 0)
        return RECORD_NONE;
    if (!whole && !has_later_record(file))
        return RECORD_TORN;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                "the record at byte %zu, after zxid " ZXID_FORMAT ", %s",
                file->size - file->in.left, file->zxid,
                whole ? "does not match its checksum" : "is damaged, and others follow it");
    return RECORD_DAMAGED;
}
