#include "pipeline/state/children.h"

enum { CHUNK_NODES_MAX = 256 };

/* Never empty. */
struct chunk {
    uint32_t count, capacity;
    struct node *nodes[];
};

static int compare(const struct node *node, struct span name)
{
    int order = strncmp(node->name, name.data, name.size);
    return order ? order : node->name[name.size] != '\0';
}

static struct span name_of(const struct node *node)
{
    return (struct span){node->name, strlen(node->name)};
}

/* The place behind the last name that is at most `name`. Its index is 0 if there is none. */
static struct child_cursor locate(const struct children *children, struct span name)
{
    size_t low = 1;
    for (size_t high = children->chunk_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare(children->chunks[middle]->nodes[0], name) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct child_cursor place = {children, low - 1, 0};
    const struct chunk *chunk = children->chunks[place.chunk];
    for (size_t high = chunk->count; place.index < high;) {
        size_t middle = (place.index + high) / 2;
        if (compare(chunk->nodes[middle], name) <= 0)
            place.index = middle + 1;
        else
            high = middle;
    }
    return place;
}

struct node *children_find(const struct children *children, struct span name)
{
    if (!children)
        return NULL;
    struct child_cursor place = locate(children, name);
    struct node *node = place.index ? children->chunks[place.chunk]->nodes[place.index - 1] : NULL;
    return node && compare(node, name) == 0 ? node : NULL;
}

static struct chunk *chunk_resize(struct chunk *chunk, uint32_t capacity)
{
    chunk = g_realloc(chunk, sizeof *chunk + capacity * sizeof(void *));
    chunk->capacity = capacity;
    return chunk;
}

/* Adds a chunk at `position` that holds copies of `count` pointers. */
static struct children *add_chunk(struct children *children, size_t position,
                                  struct node *const *nodes, uint32_t count)
{
    struct chunk *chunk = chunk_resize(NULL, count);
    chunk->count = count;
    memcpy(chunk->nodes, nodes, count * sizeof(void *));

    children = g_realloc(children, sizeof *children + (children->chunk_count + 1) * sizeof(void *));
    memmove(children->chunks + position + 1, children->chunks + position,
            (children->chunk_count++ - position) * sizeof(void *));
    children->chunks[position] = chunk;
    return children;
}

void children_insert(struct children **children, struct node *node)
{
    if (!*children) {
        *children = add_chunk(g_new0(struct children, 1), 0, &node, 1);
        return;
    }
    struct child_cursor place = locate(*children, name_of(node));
    struct chunk *chunk = (*children)->chunks[place.chunk];
    if (place.index == CHUNK_NODES_MAX && place.chunk + 1 == (*children)->chunk_count) {
        /* Rising names, as sequential ones are, leave full chunks behind them. */
        *children = add_chunk(*children, place.chunk + 1, &node, 1);
        return;
    }
    if (chunk->count == CHUNK_NODES_MAX) {
        chunk->count /= 2;
        *children =
            add_chunk(*children, place.chunk + 1, chunk->nodes + chunk->count, chunk->count);
        place = locate(*children, name_of(node));
        chunk = (*children)->chunks[place.chunk];
    }
    if (chunk->count == chunk->capacity) {
        chunk = chunk_resize(chunk, MIN(2 * chunk->count, CHUNK_NODES_MAX));
        (*children)->chunks[place.chunk] = chunk;
    }
    memmove(chunk->nodes + place.index + 1, chunk->nodes + place.index,
            (chunk->count++ - place.index) * sizeof(void *));
    chunk->nodes[place.index] = node;
}

void children_remove(struct children **children, const struct node *node)
{
    struct child_cursor place = locate(*children, name_of(node));
    struct chunk **slot = &(*children)->chunks[place.chunk];
    struct chunk *chunk = *slot;
    memmove(chunk->nodes + place.index - 1, chunk->nodes + place.index,
            (chunk->count-- - place.index) * sizeof(void *));
    if (chunk->count > 0) {
        if (chunk->count < chunk->capacity / 4)
            *slot = chunk_resize(chunk, 2 * chunk->count);
        return;
    }
    g_free(chunk);
    memmove(slot, slot + 1, (--(*children)->chunk_count - place.chunk) * sizeof(void *));
    if ((*children)->chunk_count == 0)
        g_clear_pointer(children, g_free);
}

void children_free(struct children *children)
{
    for (size_t i = 0; children && i < children->chunk_count; i++)
        g_free(children->chunks[i]);
    g_free(children);
}

struct child_cursor children_after(const struct children *children, struct span name)
{
    return children && name.data ? locate(children, name) : (struct child_cursor){children, 0, 0};
}

struct node *child_cursor_next(struct child_cursor *cursor)
{
    while (cursor->children && cursor->chunk < cursor->children->chunk_count) {
        const struct chunk *chunk = cursor->children->chunks[cursor->chunk];
        if (cursor->index < chunk->count)
            return chunk->nodes[cursor->index++];
        cursor->chunk++;
        cursor->index = 0;
    }
    return NULL;
}

struct child_cursor children_before(const struct children *children, struct span name)
{
    if (!children || !name.data)
        return (struct child_cursor){children, children ? children->chunk_count : 0, 0};
    struct child_cursor place = locate(children, name);
    place.index -= children_find(children, name) != NULL;
    return place;
}

struct node *child_cursor_previous(struct child_cursor *cursor)
{
    if (cursor->index == 0) {
        if (cursor->chunk == 0)
            return NULL;
        cursor->index = cursor->children->chunks[--cursor->chunk]->count;
    }
    return cursor->children->chunks[cursor->chunk]->nodes[--cursor->index];
}
