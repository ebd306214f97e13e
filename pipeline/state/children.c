#include "pipeline/state/children.h"

#include "pipeline/base/hash.h"

enum { CHUNK_NODES_MAX = 256 };

/* Never empty. A tag for each node follows the pointers. */
struct chunk {
    uint32_t count, capacity;
    struct node *nodes[];
};

/* A byte of the name's hash, so that a search need look at few of a chunk's nodes. */
static uint8_t tag_of(struct span name)
{
    return (uint8_t)hash_bytes(name.data, name.size);
}

static uint8_t *tags(const struct chunk *chunk)
{
    return (uint8_t *)(chunk->nodes + chunk->capacity);
}

static int compare(const struct node *node, struct span name)
{
    int order = strncmp(node->name, name.data, name.size);
    return order ? order : node->name[name.size] != '\0';
}

static struct span name_of(const struct node *node)
{
    return (struct span){node->name, strlen(node->name)};
}

/* The last chunk that begins at or before `name`, or else the first. */
static size_t locate_chunk(const struct children *children, struct span name)
{
    size_t low = 1;
    for (size_t high = children->chunk_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare(children->chunks[middle]->nodes[0], name) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low - 1;
}

/* The place behind the last name that is at most `name`. Its index is 0 if there is none. */
static struct child_cursor locate(const struct children *children, struct span name)
{
    struct child_cursor place = {children, locate_chunk(children, name), 0};
    const struct chunk *chunk = children->chunks[place.chunk];
    /* Names mostly come in rising order, so the last is tried first. */
    for (size_t high = chunk->count, middle = high - 1; place.index < high;
         middle = (place.index + high) / 2) {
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
    const struct chunk *chunk = children->chunks[locate_chunk(children, name)];
    const uint8_t *first = tags(chunk), *end = first + chunk->count;
    uint8_t tag = tag_of(name);
    for (const uint8_t *at = first; (at = memchr(at, tag, (size_t)(end - at))); at++) {
        if (compare(chunk->nodes[at - first], name) == 0)
            return chunk->nodes[at - first];
    }
    return NULL;
}

static void move_nodes(struct chunk *to, size_t to_index, const struct chunk *from,
                       size_t from_index, size_t count)
{
    memmove(to->nodes + to_index, from->nodes + from_index, count * sizeof(void *));
    memmove(tags(to) + to_index, tags(from) + from_index, count);
}

static struct chunk *chunk_new(uint32_t capacity)
{
    struct chunk *chunk = g_malloc(sizeof *chunk + capacity * (sizeof(void *) + 1));
    *chunk = (struct chunk){.capacity = capacity};
    return chunk;
}

/* Takes the nodes from `first` on out of the chunk, and returns a new one with them. */
static struct chunk *chunk_split(struct chunk *chunk, uint32_t first, uint32_t capacity)
{
    struct chunk *rest = chunk_new(capacity);
    rest->count = chunk->count - first;
    move_nodes(rest, 0, chunk, first, rest->count);
    chunk->count = first;
    return rest;
}

static void chunk_resize(struct chunk **slot, uint32_t capacity)
{
    g_autofree struct chunk *old = *slot;
    *slot = chunk_split(old, 0, capacity);
}

static void add_chunk(struct children **set, size_t position, struct chunk *chunk)
{
    struct children *children = *set =
        g_realloc(*set, sizeof **set + ((*set)->chunk_count + 1) * sizeof(void *));
    memmove(children->chunks + position + 1, children->chunks + position,
            (children->chunk_count++ - position) * sizeof(void *));
    children->chunks[position] = chunk;
}

/* Where the name belongs, in a chunk that is not at its limit. */
static struct child_cursor make_room(struct children **children, struct span name)
{
    if (!*children) {
        *children = g_new0(struct children, 1);
        add_chunk(children, 0, chunk_new(1));
        return (struct child_cursor){*children, 0, 0};
    }
    struct child_cursor place = locate(*children, name);
    struct chunk *chunk = (*children)->chunks[place.chunk];
    if (chunk->count < CHUNK_NODES_MAX)
        return place;
    if (place.index == CHUNK_NODES_MAX && place.chunk + 1 == (*children)->chunk_count) {
        /* Rising names, as sequential ones are, leave full chunks behind them. */
        add_chunk(children, place.chunk + 1, chunk_new(1));
        return (struct child_cursor){*children, place.chunk + 1, 0};
    }
    add_chunk(children, place.chunk + 1, chunk_split(chunk, chunk->count / 2, chunk->count / 2));
    return locate(*children, name);
}

void children_insert(struct children **children, struct node *node)
{
    struct span name = name_of(node);
    struct child_cursor place = make_room(children, name);
    struct chunk **slot = &(*children)->chunks[place.chunk];
    if ((*slot)->count == (*slot)->capacity)
        chunk_resize(slot, MIN(2 * (*slot)->count, CHUNK_NODES_MAX));
    struct chunk *chunk = *slot;
    move_nodes(chunk, place.index + 1, chunk, place.index, chunk->count++ - place.index);
    chunk->nodes[place.index] = node;
    tags(chunk)[place.index] = tag_of(name);
}

void children_remove(struct children **children, const struct node *node)
{
    struct child_cursor place = locate(*children, name_of(node));
    struct chunk **slot = &(*children)->chunks[place.chunk];
    struct chunk *chunk = *slot;
    move_nodes(chunk, place.index - 1, chunk, place.index, chunk->count-- - place.index);
    if (chunk->count > 0) {
        if (chunk->count < chunk->capacity / 4)
            chunk_resize(slot, 2 * chunk->count);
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
