/* The memory that this process has to live in, and how it is divided.
 *
 * A third is for the tree. Every buffer and cache has a full size, and together those take a little
 * over half of MEMORY_AMPLE_BYTES. With less memory than that, all of them shrink in proportion. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MEMORY_AMPLE_BYTES ((size_t)4 << 30)

enum { MEMORY_PARTS_FOR_A_TREE = 3 };

/* Reads the limits of the cgroup, the process and the machine. Call it before any thread starts;
 * until then, memory counts as ample. `beside_postgres` leaves room for a private PostgreSQL. */
void memory_discover(bool beside_postgres);

/* The least of those limits, less what stacks and libraries take of it. */
size_t memory_limit(void);

/* What becomes of a buffer's full size in that much memory, and in `memory` bytes. It is never less
 * than a sixteenth. */
size_t memory_scale(size_t full_size);
size_t memory_scale_to(size_t full_size, size_t memory);

/* The same for a reply, which also keeps its size where the budget for clients has been raised.
 * Note that budget before any thread starts. */
void memory_note_client_budget(size_t bytes);
size_t memory_scale_reply(size_t full_size);

/* What the process holds now. */
size_t memory_resident(void);

/* How much more it may hold before only a quarter of its memory is left. */
size_t memory_headroom(void);

/* Gives freed pages back to the system. It can take a while. */
void memory_give_back(void);

/* From now on, each page goes back as it is freed. That is slower, but otherwise pages beside
 * others that are in use may stay for good. */
void memory_keep_nothing_spare(void);

/* For a thread that has gone idle. Each thread allocates from pages of its own, so without this no
 * other could use the room that is freed in them, as in a tree that it has loaded. */
void memory_hand_over(void);

/* The least limit of the process's cgroup and its ancestors, or SIZE_MAX. `root` is where the
 * files of /proc and /sys are looked for, and is "" outside tests. */
size_t memory_cgroup_limit(const char *root);
