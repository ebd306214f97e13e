#include "pipeline/base/plain.h"

#include <stdbool.h>

/* The compiler tests a block with a few vector instructions, as long as nothing branches. */
enum { BLOCK_BYTES = 16 };

static unsigned char is_special(unsigned char byte)
{
    return (byte < ' ') | (byte > '~') | (byte == '"') | (byte == '\\');
}

static bool is_plain_block(const char *block)
{
    unsigned char special = 0;
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        special |= is_special((unsigned char)block[i]);
    return !special;
}

size_t plain_length(const char *text, size_t size)
{
    size_t length = 0;
    while (size - length >= BLOCK_BYTES && is_plain_block(text + length))
        length += BLOCK_BYTES;
    while (length < size && !is_special((unsigned char)text[length]))
        length++;
    return length;
}
