/* ZooKeeper's log while its server still writes to it, as in a dry run. */
#include "persistence/zookeeper/log_file.h"
#include "tests/unit/support/check.h"

#include <zlib.h>

enum { FILE_BYTES = 20000 };

static void put_record(GString *out, uint8_t zxid)
{
    const uint8_t txn[40] = {[19] = zxid};
    wire_put_i64(out, (int64_t)adler32_z(1, txn, sizeof txn));
    wire_put_bytes(out, txn, sizeof txn);
    wire_put_u8(out, 'B');
}

/* Else the end that was seen a moment ago would look like a hole before later records. */
static void test_a_log_ends_where_it_did_when_it_was_opened(void)
{
    GString *log = g_string_new("ZKLG");
    wire_put_i32(log, FILE_VERSION);
    wire_put_i64(log, 0);
    put_record(log, 1);
    size_t first_end = log->len;
    put_record(log, 2);
    size_t second_end = log->len;
    put_record(log, 3);
    size_t size = log->len;
    const char *whole = keep(g_string_free(log, false));

    for (size_t written = first_end; written < second_end; written++) {
        char *mapped = memcpy(keep(g_malloc0(FILE_BYTES)), whole, written);
        g_autoptr(GBytes) bytes = g_bytes_new_static(mapped, FILE_BYTES);
        struct log_file file;
        struct span txn;
        CHECK(log_file_open(&file, bytes, 1, NULL));
        memcpy(mapped, whole, size);
        CHECK_INT(log_file_next(&file, &txn, NULL), RECORD_READ);
        enum log_record end = log_file_next(&file, &txn, NULL);
        CHECK(end == RECORD_NONE || end == RECORD_TORN);
    }
}

int main(void)
{
    const CU_TestInfo tests[] = {TEST(test_a_log_ends_where_it_did_when_it_was_opened)};
    return RUN_TESTS(tests, NULL, NULL);
}
