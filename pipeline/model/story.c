#include "pipeline/model/story.h"

struct story *story_new(const struct story *earlier)
{
    struct story *story = g_atomic_rc_box_new(struct story);
    *story = earlier ? *earlier : (struct story){0};
    char **texts[] = STORY_TEXTS(story);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(*texts[i]);
    return story;
}

struct story *story_ref(struct story *story)
{
    return story ? g_atomic_rc_box_acquire(story) : NULL;
}

static void story_clear(void *story)
{
    char **texts[] = STORY_TEXTS((struct story *)story);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(*texts[i]);
}

void story_unref(struct story *story)
{
    if (story)
        g_atomic_rc_box_release_full(story, story_clear);
}

size_t story_bytes(const struct story *story)
{
    if (!story)
        return 0;
    size_t bytes = sizeof *story;
    char *const *texts[] = STORY_TEXTS(story);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        bytes += *texts[i] ? strlen(*texts[i]) : 0;
    return bytes;
}

const char *story_state(const struct story *story)
{
    static const char *const words[ENDING_COUNT] = {"open", "expired", "closed", "ended"};
    return words[story->ending];
}

void story_encode(GString *out, const struct story *story)
{
    char *const *texts[] = STORY_TEXTS(story);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        wire_put_text(out, *texts[i]);
    const int64_t *numbers[] = STORY_NUMBERS(story);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        wire_put_varint(out, *numbers[i]);
}

struct story *story_decode(struct span bytes)
{
    struct wire_reader in = wire_reader_of(bytes.data, bytes.size);
    struct story *story = story_new(NULL);
    char **texts[] = STORY_TEXTS(story);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        *texts[i] = wire_get_text(&in);
        in.failed |= *texts[i] && !g_utf8_validate(*texts[i], -1, NULL);
    }
    int64_t *numbers[] = STORY_NUMBERS(story);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        *numbers[i] = wire_get_varint(&in);
    if (in.failed || (uint64_t)story->ending >= ENDING_COUNT)
        g_clear_pointer(&story, story_unref);
    return story;
}
