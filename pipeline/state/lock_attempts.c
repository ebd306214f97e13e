#include "pipeline/state/lock_attempts.h"

#include "pipeline/base/hash.h"

void lock_attempts_init(struct lock_attempts *attempts)
{
    attempts->by_place = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_free);
}

void lock_attempts_clear(struct lock_attempts *attempts)
{
    g_hash_table_unref(attempts->by_place);
}

void lock_attempts_note(struct lock_attempts *attempts, const char *place, int64_t attempt)
{
    g_hash_table_insert(attempts->by_place, g_strdup(place), g_memdup2(&attempt, sizeof attempt));
}

bool lock_attempts_superseded(const struct lock_attempts *attempts, const char *place,
                              int64_t attempt)
{
    const int64_t *newest = g_hash_table_lookup(attempts->by_place, place);
    return newest && *newest != attempt;
}

void lock_attempts_forget(struct lock_attempts *attempts, const char *place)
{
    g_hash_table_remove(attempts->by_place, place);
}

void lock_attempts_forget_all(struct lock_attempts *attempts)
{
    g_hash_table_remove_all(attempts->by_place);
}
