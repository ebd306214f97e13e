#include "pipeline/base/memory.h"

#include <glib.h>
#include <mimalloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

/* The sanitizers' builds and the unit tests have another allocator, and then these are NULL. */
#pragma weak mi_collect
#pragma weak mi_option_disable
#pragma weak mi_option_set
#pragma weak mi_thread_done

enum {
    SCALE_DIVISOR_MAX = 16,
    /* By default, the budget for clients is this part of the memory. */
    PARTS_FOR_CLIENTS = 16,
    STACK_BYTES = 1 << 20,
    /* What a gateway maps as it starts: its threads' stacks, and what libraries set up. */
    START_BYTES = 32 << 20,
    /* The same with the addresses that the allocator reserves for each thread. */
    START_ADDRESS_BYTES = 384 << 20,
    /* PostgreSQL's default shared buffers, and its processes. */
    POSTGRES_BYTES = 256 << 20,
};

static size_t discovered_limit = SIZE_MAX, client_budget;

/* SIZE_MAX if the file is missing, or says "max". */
static size_t read_limit(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    bool found = g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text);
    return found ? g_ascii_strtoull(text, NULL, 10) : SIZE_MAX;
}

/* A container may see its own group as the root, under the host's name for it. Climbing finds it.
 */
static size_t least_limit(const char *root, const char *mount, const char *group, const char *name)
{
    g_autofree char *folder = g_strconcat(root, mount, group, NULL);
    char *below_mount = folder + strlen(root) + strlen(mount);
    size_t least = read_limit(folder, name);
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        size_t limit = read_limit(folder, name);
        least = MIN(least, limit);
    }
    return least;
}

size_t memory_cgroup_limit(const char *root)
{
    g_autofree char *path = g_strconcat(root, "/proc/self/cgroup", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return SIZE_MAX;
    size_t least = SIZE_MAX;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *version_1 = strstr(*line, ":memory:");
        size_t limit = SIZE_MAX;
        if (g_str_has_prefix(*line, "0::"))
            limit = least_limit(root, "/sys/fs/cgroup", *line + strlen("0::"), "memory.max");
        else if (version_1)
            limit = least_limit(root, "/sys/fs/cgroup/memory", version_1 + strlen(":memory:"),
                                "memory.limit_in_bytes");
        least = MIN(least, limit);
    }
    return least;
}

enum statm_field { STATM_SIZE = 0, STATM_RESIDENT = 1, STATM_DATA = 5 };

static size_t read_statm(enum statm_field field)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/self/statm", &text, NULL, NULL))
        return 0;
    char *at = text;
    size_t pages = 0;
    for (enum statm_field i = 0; i <= field; i++)
        pages = g_ascii_strtoull(at, &at, 10);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

/* These limits also count what is mapped and never touched, such as most of the libraries. */
static size_t process_limit(int resource, enum statm_field counted, size_t to_come)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    size_t mapped = read_statm(counted) + to_come;
    return limit.rlim_cur - MIN(mapped, limit.rlim_cur);
}

/* By default each thread maps 8 MiB of stack, and the allocator makes 32 MiB writable for it. */
static void make_threads_frugal(void)
{
    if (mi_option_disable)
        mi_option_disable(mi_option_eager_commit);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

void memory_discover(bool beside_postgres)
{
    size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t cgroup = memory_cgroup_limit("");
    size_t shared = MIN(machine, cgroup);
    if (beside_postgres)
        shared -= MIN(POSTGRES_BYTES, shared / 2);
    size_t data = process_limit(RLIMIT_DATA, STATM_DATA, START_BYTES);
    size_t addresses = process_limit(RLIMIT_AS, STATM_SIZE, START_ADDRESS_BYTES);
    discovered_limit = MIN(shared, MIN(data, addresses));
    if (discovered_limit < MEMORY_AMPLE_BYTES)
        make_threads_frugal();
}

size_t memory_limit(void)
{
    return discovered_limit;
}

size_t memory_scale_to(size_t full_size, size_t memory)
{
    double part = CLAMP((double)memory / MEMORY_AMPLE_BYTES, 1.0 / SCALE_DIVISOR_MAX, 1.0);
    return (size_t)(part * (double)full_size);
}

size_t memory_scale(size_t full_size)
{
    return memory_scale_to(full_size, memory_limit());
}

void memory_note_client_budget(size_t bytes)
{
    client_budget = MIN(bytes, MEMORY_AMPLE_BYTES);
}

size_t memory_scale_reply(size_t full_size)
{
    return memory_scale_to(full_size, MAX(memory_limit(), PARTS_FOR_CLIENTS * client_budget));
}

size_t memory_resident(void)
{
    return read_statm(STATM_RESIDENT);
}

size_t memory_headroom(void)
{
    size_t most = discovered_limit - discovered_limit / 4;
    size_t resident = discovered_limit == SIZE_MAX ? 0 : memory_resident();
    size_t room = most - MIN(resident, most);
    /* The process's own limits also count pages that have gone back. While few are in use, the
     * allocator can use those again. */
    if (resident < discovered_limit / 2)
        return room;
    size_t data = process_limit(RLIMIT_DATA, STATM_DATA, discovered_limit / 8);
    size_t addresses = process_limit(RLIMIT_AS, STATM_SIZE, discovered_limit / 8);
    return MIN(room, MIN(data, addresses));
}

void memory_give_back(void)
{
    if (mi_collect)
        mi_collect(true);
}

void memory_keep_nothing_spare(void)
{
    if (mi_option_set)
        mi_option_set(mi_option_decommit_delay, 0);
}

void memory_hand_over(void)
{
    if (mi_thread_done)
        mi_thread_done();
}
