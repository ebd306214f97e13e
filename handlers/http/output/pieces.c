#include "handlers/http/output/pieces.h"

enum { INLINE_VALUE_BYTES_MAX = 4096 };

static void write_piece(struct pieces *pieces)
{
    pieces->ended = !pieces->write(pieces);
    if (pieces->ended)
        put_text(pieces->out, "\n");
    if (pieces->value_offset) {
        pieces->after_value = g_strdup(pieces->out->str + pieces->value_offset);
        g_string_truncate(pieces->out, pieces->value_offset);
        pieces->value_offset = 0;
    }
}

static void write_value(struct pieces *pieces)
{
    if (json_continue_value(pieces->out, &pieces->value))
        return;
    put_text(pieces->out, pieces->after_value);
    g_clear_pointer(&pieces->after_value, g_free);
}

bool pieces_write(struct pieces *pieces, size_t bytes)
{
    pieces->examined_bytes = 0;
    while (!pieces->ended || pieces->after_value) {
        if (pieces->out->len + pieces->examined_bytes >= bytes)
            return true;
        (pieces->after_value ? write_value : write_piece)(pieces);
    }
    return false;
}

void pieces_rewind(struct pieces *pieces)
{
    g_free(pieces->after_value);
    *pieces = (struct pieces){.write = pieces->write,
                              .request = pieces->request,
                              .out = g_string_truncate(pieces->out, 0)};
}

void pieces_value(struct pieces *pieces, const struct value *value)
{
    if (value_size(value) <= INLINE_VALUE_BYTES_MAX) {
        json_value(pieces->out, value);
        return;
    }
    g_assert(!pieces->value_offset);
    pieces->value = json_begin_value(pieces->out, value);
    pieces->value_offset = pieces->out->len;
}

bool pieces_next_item(struct pieces *pieces, const char *name, size_t count, size_t *index)
{
    if (pieces->item == 0)
        json_begin_array(pieces->out, name);
    *index = pieces->item++;
    if (*index < count)
        return true;
    json_end_array(pieces->out);
    pieces->item = 0;
    return false;
}
