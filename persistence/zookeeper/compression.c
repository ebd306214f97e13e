#include "persistence/zookeeper/compression.h"

#include "pipeline/base/wire.h"

#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>

static const char GZIP_MAGIC[] = "\x1f\x8b";
static const char SNAPPY_MAGIC[] = "\x82SNAPPY";

enum { GZIP_FRAMING = 16, GZIP_STEP_BYTES = 64 * 1024, SNAPPY_HEADER_BYTES = 16 };

static void undo_gzip(struct wire_reader in, GString *out)
{
    z_stream stream = {.next_in = in.at};
    int status = inflateInit2(&stream, GZIP_FRAMING + MAX_WBITS);
    while (status == Z_OK) {
        size_t before = out->len;
        g_string_set_size(out, before + GZIP_STEP_BYTES);
        stream.avail_in = (uInt)MIN(in.left - stream.total_in, GZIP_STEP_BYTES);
        stream.next_out = (Bytef *)out->str + before;
        stream.avail_out = GZIP_STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_truncate(out, stream.total_out);
    }
    inflateEnd(&stream);
}

/* A header, and then blocks behind their lengths. */
static void undo_snappy(struct wire_reader in, GString *out)
{
    wire_get_raw(&in, SNAPPY_HEADER_BYTES);
    for (struct span block; (block = wire_get_bytes(&in)).data;) {
        size_t size, before = out->len;
        /* Before any memory is taken for the size that it claims. */
        if (snappy_validate_compressed_buffer(block.data, block.size) != SNAPPY_OK)
            return;
        snappy_uncompressed_length(block.data, block.size, &size);
        g_string_set_size(out, before + size);
        snappy_uncompress(block.data, block.size, out->str + before, &size);
    }
}

static bool begins_with(struct wire_reader in, const char *magic)
{
    return in.left >= strlen(magic) && memcmp(in.at, magic, strlen(magic)) == 0;
}

GBytes *compression_undo(GBytes *file)
{
    struct wire_reader in = wire_reader_of(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    bool gzip = begins_with(in, GZIP_MAGIC);
    if (!gzip && !begins_with(in, SNAPPY_MAGIC))
        return g_bytes_ref(file);
    GString *out = g_string_new(NULL);
    (gzip ? undo_gzip : undo_snappy)(in, out);
    return g_string_free_to_bytes(out);
}
