/* Makes `ulimit -d` count only the memory that is in use.
 *
 * mimalloc 2.0 gives pages back with madvise() and leaves them writable, and that limit counts
 * every writable page. A gateway would thus run out with half of its memory unused. So this stands
 * in for the C library's madvise(), and takes the right to write away too, as mimalloc's secure
 * build does. mimalloc 2.0 asks for that right again before it reuses a page. Later releases do
 * not. */
#include <dlfcn.h>
#include <mimalloc.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_VERSION_WITHOUT_RECOMMIT = 210 };

static bool is_in_mimalloc(const void *code)
{
    Dl_info caller, allocator;
    return dladdr(code, &caller) && dladdr(mi_malloc, &allocator) &&
           caller.dli_fbase == allocator.dli_fbase;
}

static bool has_data_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

int madvise(void *addr, size_t len, int advice)
{
    int result = (int)syscall(SYS_madvise, addr, len, advice);
    if (result == 0 && advice == MADV_DONTNEED && mi_version() < FIRST_VERSION_WITHOUT_RECOMMIT &&
        has_data_limit() && is_in_mimalloc(__builtin_return_address(0)))
        mprotect(addr, len, PROT_NONE);
    return result;
}
