#include "handlers/http/output/json_writer.h"

#include "pipeline/base/wire.h"

#include <inttypes.h>

/* A multiple of 3, so that only the last slice of base64 is padded. */
enum { SLICE_BYTES = 3 * 2048 };
enum { CHUNK_BYTES = 256, ESCAPE_BYTES_MAX = 6 };

char *int_digits(char *end, int64_t number)
{
    uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--end = (char)('0' + left % 10);
        left /= 10;
    } while (left);
    if (number < 0)
        *--end = '-';
    return end;
}

void put_int(GString *out, int64_t number)
{
    char text[INT_TEXT_SIZE];
    char *end = text + sizeof text;
    const char *digits = int_digits(end, number);
    wire_put_raw(out, digits, (size_t)(end - digits));
}

static char *copy_escaped(char *to, unsigned char byte)
{
    static const char hex[] = "0123456789abcdef";
    static const char letters[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    if (byte >= ' ' && byte != '"' && byte != '\\')
        return mempcpy(to, &byte, 1);
    if (letters[byte])
        return mempcpy(to, (char[]){'\\', letters[byte]}, 2);
    to = mempcpy(to, "\\u00", 4);
    *to++ = hex[byte / 16];
    *to++ = hex[byte % 16];
    return to;
}

static void put_escaped(GString *out, const char *text, size_t size)
{
    size_t done = plain_length(text, size);
    wire_put_raw(out, text, done);
    while (done < size) {
        char chunk[CHUNK_BYTES * ESCAPE_BYTES_MAX], *end = chunk;
        for (size_t stop = MIN(size, done + CHUNK_BYTES); done < stop; done++)
            end = copy_escaped(end, (unsigned char)text[done]);
        wire_put_raw(out, chunk, (size_t)(end - chunk));
    }
}

static bool is_utf8(const char *text, size_t size)
{
    size_t plain = plain_length(text, size);
    return plain == size || g_utf8_validate_len(text + plain, size - plain, NULL);
}

static void put_base64(GString *out, const char *bytes, size_t size)
{
    g_autofree char *text = g_base64_encode((const guchar *)bytes, size);
    put_text(out, text);
}

void json_null(GString *out, const char *name)
{
    json_name(out, name);
    put_text(out, "null");
}

void json_bool(GString *out, const char *name, bool truth)
{
    json_name(out, name);
    put_text(out, truth ? "true" : "false");
}

void json_text(GString *out, const char *name, const char *text)
{
    if (!text) {
        json_null(out, name);
        return;
    }
    g_autofree char *mended = NULL;
    if (!is_utf8(text, strlen(text)))
        text = mended = g_utf8_make_valid(text, -1);
    json_name(out, name);
    put_text(out, "\"");
    put_escaped(out, text, strlen(text));
    put_text(out, "\"");
}

void json_texts(GString *out, const char *name, const GPtrArray *texts)
{
    json_begin_array(out, name);
    for (guint i = 0; i < texts->len; i++)
        json_text(out, NULL, texts->pdata[i]);
    json_end_array(out);
}

void json_id(GString *out, const char *name, int64_t id)
{
    if (!id) {
        json_null(out, name);
        return;
    }
    json_name(out, name);
    g_string_append_printf(out, "\"%016" PRIx64 "\"", (uint64_t)id);
}

void json_milliseconds(GString *out, const char *name, double milliseconds)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    json_name(out, name);
    put_text(out, g_ascii_formatd(text, sizeof text, "%.3f", milliseconds));
}

void json_value(GString *out, const struct value *value)
{
    struct value_slices slices = json_begin_value(out, value);
    while (json_continue_value(out, &slices))
        continue;
}

struct value_slices json_begin_value(GString *out, const struct value *value)
{
    struct span bytes = {value ? value->bytes : "", value_size(value)};
    json_name(out, "data");
    put_text(out, "\"");
    return (struct value_slices){bytes, !is_utf8(bytes.data, bytes.size)};
}

bool json_continue_value(GString *out, struct value_slices *slices)
{
    size_t size = MIN(slices->rest.size, SLICE_BYTES);
    (slices->base64 ? put_base64 : put_escaped)(out, slices->rest.data, size);
    slices->rest.data += size;
    slices->rest.size -= size;
    if (slices->rest.size)
        return true;
    put_text(out, slices->base64 ? "\",\"encoding\":\"base64\"" : "\",\"encoding\":\"utf8\"");
    return false;
}
