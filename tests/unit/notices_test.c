/* Many notices, many watchers, and tables that a client's names cannot clog. */
#include "pipeline/base/hash.h"
#include "tests/unit/support/crowd.h"

static GQueue feeds;

static void keep_feed(struct client *client G_GNUC_UNUSED, struct notice_feed *feed)
{
    g_queue_push_tail(&feeds, feed);
}

static void test_a_large_transaction_gives_each_watcher_one_shared_feed(void)
{
    enum { NODES = 1000, WATCHERS = 20 };
    create_crowd(NULL, "/p", NODES, OP(OP_CREATE, NULL));
    struct caller *watcher = NULL;
    for (int i = 0; i < WATCHERS; i++) {
        watcher = caller_new(NULL);
        watcher->client->notify_many = keep_feed;
        MUST(watcher, OP(OP_ADD_WATCH, "/p", .read.watch = WATCH_RECURSIVE));
    }
    MUST(NULL, OP(OP_DELETE, "/p", .write.recursive = true));
    CHECK_TEXT(watcher->notices->str, "");
    CHECK_INT(feeds.length, WATCHERS);

    const struct notice *shared = NULL;
    for (struct notice_feed *feed; (feed = g_queue_pop_head(&feeds)); notice_feed_free(feed)) {
        const struct notice *first = notice_feed_next(feed);
        CHECK_TEXT(first->path, "/p/000000");
        CHECK(!shared || first == shared);
        shared = first;
        int rest = 0;
        while (notice_feed_next(feed))
            rest++;
        CHECK_INT(rest, NODES);
    }
}

static void test_the_watches_of_one_client_merge_in_the_order_of_the_changes(void)
{
    struct caller *watcher = caller_new(NULL);
    create_crowd(NULL, "/p", 5, OP(OP_CREATE, NULL));
    MUST(NULL, OP(OP_SET_ACL, "/p/000002", .write.acl = acl_of("user:ann:r")));
    MUST(watcher, OP(OP_GET, "/p/000004", .read.watch = WATCH_DATA));
    MUST(watcher, OP(OP_ADD_WATCH, "/", .read.watch = WATCH_RECURSIVE));
    MUST(watcher, OP(OP_GET, "/p/000001", .read.watch = WATCH_DATA));
    MUST(watcher, OP(OP_CHILDREN, "/p", .read.watch = WATCH_CHILDREN));
    MUST(watcher, OP(OP_ADD_WATCH, "/p", .read.watch = WATCH_RECURSIVE));
    MUST(NULL, OP(OP_DELETE, "/p", .write.recursive = true));
    CHECK_TEXT(watcher->notices->str, "deleted /p/000000;children /p;deleted /p/000001;deleted "
                                      "/p/000003;deleted /p/000004;deleted /p;");
    CHECK_INT(overview().watches, 2);
}

static void test_the_watches_of_a_client_that_has_gone_go_over_several_turns_and_tell_nothing(void)
{
    enum { WATCHES = 20000 };
    struct caller *watcher = caller_new(NULL);
    MUST(watcher, OP(OP_ADD_WATCH, "/", .read.watch = WATCH_RECURSIVE));
    for (int i = 0; i < WATCHES; i++)
        submit(watcher,
               OP(OP_EXISTS, keep(g_strdup_printf("/p/%06d", i)), .read.watch = WATCH_DATA));
    tick();
    pipeline_disconnect(rig.pipeline, watcher->client);
    CHECK(overview().watches > WATCHES / 2);
    CHECK_INT(pipeline_wait_ms(rig.pipeline), 0);
    create_crowd(NULL, "/p", 100, OP(OP_CREATE, NULL));
    CHECK_TEXT(watcher->notices->str, "");
    for (int turn = 0; turn < 4; turn++)
        tick();
    CHECK_INT(overview().watches, 0);
    CHECK_INT(overview().watched_paths, 0);
}

static void test_a_recursive_watch_ends_at_a_slash(void)
{
    struct caller *watcher = caller_new(NULL);
    MUST(watcher, OP(OP_ADD_WATCH, "/a/b", .read.watch = WATCH_RECURSIVE));
    MUST(NULL, OP(OP_CREATE, "/a/bc/d", .write.parents = true));
    MUST(NULL, OP(OP_CREATE, "/a/b/c", .write.parents = true));
    CHECK_TEXT(watcher->notices->str, "created /a/b;created /a/b/c;");
}

static void test_names_that_collide_in_glib_are_spread(void)
{
    enum { BLOCKS = 10, NAMES = 1 << BLOCKS };
    g_autoptr(GHashTable) hashes = g_hash_table_new(NULL, NULL);
    for (int number = 0; number < NAMES; number++) {
        g_autoptr(GString) name = g_string_new(NULL);
        for (int block = 0; block < BLOCKS; block++)
            g_string_append(name, number >> block & 1 ? "Aa" : "B@");
        g_hash_table_add(hashes, GUINT_TO_POINTER(hash_text(name->str)));
    }
    CHECK(g_hash_table_size(hashes) > NAMES / 2);
}

static void test_a_recursive_watch_has_a_greatest_depth(void)
{
    struct caller *watcher = caller_new(NULL);
    g_autoptr(GString) path = g_string_new(NULL);
    for (int depth = 0; depth < WATCH_DEPTH_MAX; depth++)
        g_string_append(path, "/a");
    MUST(watcher, OP(OP_ADD_WATCH, path->str, .read.watch = WATCH_RECURSIVE));
    g_string_append(path, "/last");
    CHECK_OUTCOME(perform(watcher, OP(OP_ADD_WATCH, path->str, .read.watch = WATCH_RECURSIVE)),
                  "too_large");
    MUST(NULL, OP(OP_CREATE, path->str, .write.parents = true));
    CHECK(g_str_has_suffix(watcher->notices->str, "/a/last;"));
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_a_large_transaction_gives_each_watcher_one_shared_feed),
        TEST(test_the_watches_of_one_client_merge_in_the_order_of_the_changes),
        TEST(test_the_watches_of_a_client_that_has_gone_go_over_several_turns_and_tell_nothing),
        TEST(test_a_recursive_watch_ends_at_a_slash),
        TEST(test_names_that_collide_in_glib_are_spread),
        TEST(test_a_recursive_watch_has_a_greatest_depth),
    };
    return RUN_TESTS(tests, rig_start, rig_stop);
}
