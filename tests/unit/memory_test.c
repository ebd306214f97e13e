/* Finding the memory that the process may use, and dividing it. */
#include "pipeline/base/memory.h"
#include "pipeline/model/limits.h"
#include "pipeline/state/idempotency_records.h"
#include "tests/unit/support/check.h"

#include <ftw.h>
#include <stdio.h>

static char *root;

static void start(void)
{
    root = g_dir_make_tmp("pgkeeper-XXXXXX", NULL);
}

static int remove_entry(const char *path, const struct stat *stat G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static void stop(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(root);
}

static void write_file(const char *name, const char *text)
{
    g_autofree char *path = g_strconcat(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    CHECK(g_file_set_contents(path, text, -1, NULL));
}

static void test_the_least_limit_above_the_process_counts(void)
{
    CHECK(memory_cgroup_limit(root) == SIZE_MAX);
    write_file("/proc/self/cgroup", "0::/pods/pod/container\n");
    write_file("/sys/fs/cgroup/pods/pod/container/memory.max", "max\n");
    CHECK(memory_cgroup_limit(root) == SIZE_MAX);
    write_file("/sys/fs/cgroup/pods/pod/memory.max", "2000\n");
    write_file("/sys/fs/cgroup/pods/memory.max", "3000\n");
    CHECK_INT(memory_cgroup_limit(root), 2000);
}

static void test_a_container_of_version_1_sees_its_limit_at_the_root(void)
{
    write_file("/proc/self/cgroup", "5:pids:/docker/1f\n4:memory:/docker/1f\n0::/\n");
    write_file("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
    CHECK_INT(memory_cgroup_limit(root), 4000);
}

static void test_buffers_shrink_with_the_memory_within_bounds(void)
{
    CHECK_INT(memory_scale_to(MIB, 2 * MEMORY_AMPLE_BYTES), MIB);
    CHECK_INT(memory_scale_to(MIB, MEMORY_AMPLE_BYTES / 4), MIB / 4);
    CHECK_INT(memory_scale_to(MIB, 1), MIB / 16);
}

static void test_keys_that_are_used_again_cannot_outgrow_their_room(void)
{
    static const char answer[2 * IDEMPOTENCY_SMALL_ANSWER_BYTES_MAX];
    static const size_t sizes[] = {1, IDEMPOTENCY_SMALL_ANSWER_BYTES_MAX, sizeof answer,
                                   IDEMPOTENCY_SMALL_ANSWER_BYTES_MAX};
    struct idempotency_records records;
    idempotency_records_init(&records);
    records.small.limit = 100 * (size_t)KIB;
    int added[G_N_ELEMENTS(sizes)] = {0};
    for (size_t round = 0; round < G_N_ELEMENTS(sizes); round++) {
        struct idempotency_record_change change = {.results = value_new(answer, sizes[round])};
        for (int key = 0; key < 1000; key++) {
            memcpy(&change.idempotency.key, &key, sizeof key);
            if (idempotency_records_have_room(&records, &change)) {
                idempotency_records_add(&records, &change, 1, 0);
                added[round]++;
            }
        }
        value_unref(change.results);
        CHECK(records.small.total < 130 * (size_t)KIB);
    }
    CHECK(added[1] > 0 && added[1] < added[0]);
    idempotency_records_clear(&records);
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_the_least_limit_above_the_process_counts),
        TEST(test_a_container_of_version_1_sees_its_limit_at_the_root),
        TEST(test_buffers_shrink_with_the_memory_within_bounds),
        TEST(test_keys_that_are_used_again_cannot_outgrow_their_room),
    };
    return RUN_TESTS(tests, start, stop);
}
