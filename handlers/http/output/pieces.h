/* A JSON body that is written one piece at a time, such as one item of a list, so that neither the
 * time to write it nor the buffer for it grows with its length. */
#pragma once

#include "handlers/http/output/json_writer.h"
#include "pipeline/model/request.h"

struct pieces;

/* Appends the next piece to `out`, and returns whether another follows. It may depend only on the
 * request, because a long body is written twice. */
typedef bool piece_writer(struct pieces *pieces);

struct pieces {
    /* The caller sets these three, and leaves the rest zero. */
    piece_writer *write;
    const struct request *request;
    GString *out;

    /* Where the writer is. */
    size_t op, list, item;
    bool begun;
    /* What it has read to write this slice, if that is more than it shows. */
    size_t examined_bytes;

    bool ended;
    size_t value_offset; /* In `out`, of a large value that the current piece has left out. */
    struct value_slices value;
    char *after_value; /* The rest of that piece, while the value is being written. */
};

/* Appends pieces until the buffer has about `bytes`. Returns whether more follow. The caller may
 * then empty the buffer of all but its last byte, which tells where a comma belongs. */
bool pieces_write(struct pieces *pieces, size_t bytes);

/* Goes back to the beginning, with an empty buffer and nothing to free. */
void pieces_rewind(struct pieces *pieces);

/* For a writer: json_value(), at most once in a piece. */
void pieces_value(struct pieces *pieces, const struct value *value);

/* For a writer: steps through an array of `count` items, which it opens and closes. Returns whether
 * there is one more, which is then the one at `index`. */
bool pieces_next_item(struct pieces *pieces, const char *name, size_t count, size_t *index);
