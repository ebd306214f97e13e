/* Watches and history: cursors over the ring in memory and the stored log. */
#include "tests/unit/support/rig.h"

enum { WAIT_MS = 1000 };

static void put(char *path)
{
    MUST(NULL, OP(OP_PUT, path, .write.parents = true));
}

static struct request *watch(char *path, enum scope scope, int64_t after)
{
    return submit(
        NULL, OP(OP_WATCH, path, .scan.scope = scope, .scan.zxid = after, .scan.wait_ms = WAIT_MS));
}

/* /a changes at the odd zxids. Up to 6 they are only in the store, and 7 and 8 are in the ring. */
static void write_across_a_restart(void)
{
    for (int i = 0; i < 4; i++) {
        if (i == 3)
            rig_restart(NULL);
        put("/a");
        put("/other");
    }
}

static void test_a_scope_takes_in_only_its_own(void)
{
    struct request *node = watch("/p", SCOPE_NODE, ZXID_NOW);
    struct request *children = watch("/p", SCOPE_CHILDREN, ZXID_NOW);
    struct request *subtree = watch("/p", SCOPE_SUBTREE, ZXID_NOW);
    put("/pp");
    CHECK_INT(overview().watches, 3);
    put("/p/a/b");
    CHECK_TEXT(events_of(node), "2 create /p;");
    CHECK_TEXT(events_of(children), "2 create /p;2 create /p/a;");
    CHECK_TEXT(events_of(subtree), "2 create /p;2 create /p/a;2 create /p/a/b;");
}

static void test_a_crowd_finds_its_own_changes_in_a_large_transaction(void)
{
    enum { WATCHERS = 100 };
    for (int i = 0; i < WATCHERS; i++) {
        put(keep(g_strdup_printf("/p/%d/a", i)));
        put(keep(g_strdup_printf("/p/%d-b", i)));
    }
    int64_t zxid = overview().zxid + 1;
    struct request *nodes[WATCHERS], *subtrees[WATCHERS];
    for (int i = 0; i < WATCHERS; i++) {
        nodes[i] = watch(keep(g_strdup_printf("/p/%d", i)), SCOPE_NODE, ZXID_NOW);
        subtrees[i] = watch(keep(g_strdup_printf("/p/%d", i)), SCOPE_SUBTREE, ZXID_NOW);
    }
    MUST(NULL, OP(OP_DELETE, "/p", .write.recursive = true));
    for (int i = 0; i < WATCHERS; i++) {
        char *own = keep(g_strdup_printf("%" G_GINT64_FORMAT " delete /p/%d", zxid, i));
        CHECK_TEXT(events_of(nodes[i]), keep(g_strconcat(own, ";", NULL)));
        CHECK_TEXT(events_of(subtrees[i]), keep(g_strconcat(own, "/a;", own, ";", NULL)));
    }
}

static void test_an_empty_wait_reports_all_that_it_examined(void)
{
    struct request *quiet = watch("/a", SCOPE_NODE, ZXID_NOW);
    put("/b");
    pass_ms(WAIT_MS);
    CHECK_OUTCOME(quiet, "waiting");
    pass_ms(1);
    CHECK_TEXT(events_of(quiet), "");
    CHECK_INT(quiet->results[0].scan.zxid, 1);
}

static void test_a_limit_never_splits_a_transaction(void)
{
    put("/p/a/b");
    put("/p");
    struct request *page =
        submit(NULL, OP(OP_WATCH, "/p", .scan.scope = SCOPE_SUBTREE, .scan.zxid = 0, .limit = 1));
    CHECK_TEXT(events_of(page), "1 create /p;1 create /p/a;1 create /p/a/b;");
    CHECK_INT(page->results[0].scan.zxid, 1);
}

static void test_a_cursor_goes_from_scans_to_the_ring_without_gap_or_repeat(void)
{
    write_across_a_restart();
    rig.store.scan_zxids_max = 4;
    struct request *behind = watch("/a", SCOPE_NODE, 0);
    fake_store_end_scan(&rig.store, false);
    tick();
    const struct log_scan *second = g_queue_peek_head(&rig.store.scans);
    CHECK(second && second->after == 4 && second->until == 6);

    submit(NULL, OP(OP_DELETE, "/a"));
    tick();
    commit();
    fake_store_end_scan(&rig.store, false);
    tick();
    CHECK_TEXT(events_of(behind), "1 create /a;3 set /a;5 set /a;7 set /a;9 delete /a;");
    CHECK_INT(behind->results[0].scan.zxid, 9);
}

static void test_a_crowd_that_reads_the_old_log_keeps_no_pages_half_full(void)
{
    enum { CROWD = 40 };
    for (int i = 0; i < 3; i++)
        MUST(NULL, OP(OP_PUT, "/a", .value = text(keep(g_strnfill(VALUE_BYTES_MAX, 'x')))));
    rig_restart(NULL);
    rig.store.scan_zxids_max = 1;
    struct op ops[] = {OP(OP_WATCH, "/a", .limit = 10, .scan.zxid = ZXID_NOW),
                       OP(OP_HISTORY, "/a", .limit = 10, .scan.zxid = ZXID_NOW)};
    ops[0].scan.zxid = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        struct request *first = submit(NULL, ops[i]);
        for (int others = 0; others < CROWD; others++)
            submit(NULL, ops[i]);
        fake_store_end_scan(&rig.store, false);
        tick();
        CHECK_TEXT(events_of(first), i == 0 ? "1 create /a;" : "3 set /a;");
        CHECK(i == 0 || first->results[0].more);
        settle();
        CHECK_INT(perform(NULL, ops[i])->results[0].scan.events->len, 3);
    }
}

static void test_pages_of_any_size_add_up_across_the_seam(void)
{
    write_across_a_restart();
    for (int shape = 0; shape < 16; shape++) {
        rig.store.scan_zxids_max = 1 + shape / 4;
        g_autoptr(GString) all = g_string_new(NULL);
        for (int64_t after = 0; after < 8;) {
            struct request *page =
                perform(NULL, OP(OP_WATCH, "/a", .scan.zxid = after, .limit = 1 + shape % 4));
            g_string_append(all, events_of(page));
            CHECK(page->results[0].scan.zxid > after);
            after = page->results[0].scan.zxid;
        }
        CHECK_TEXT(all->str, "1 create /a;3 set /a;5 set /a;7 set /a;");
    }
}

static void test_a_cursor_that_the_ring_has_left_behind_goes_back_to_the_store(void)
{
    put("/a");
    struct value *large = text(keep(g_strnfill(VALUE_BYTES_MAX, 'x')));
    for (int i = 0; i < COMMITTED_LOG_BYTES_MAX / VALUE_BYTES_MAX; i++)
        MUST(NULL, OP(OP_PUT, "/large", .value = value_ref(large)));
    value_unref(large);
    put("/a");
    struct request *behind = watch("/a", SCOPE_NODE, 0);
    CHECK_INT(rig.store.scans.length, 1);
    settle();
    CHECK_TEXT(events_of(behind), "1 create /a;34 set /a;");
}

static void test_a_trim_under_a_cursor_gives_its_events_and_then_compacted(void)
{
    write_across_a_restart();
    rig.store.scan_zxids_max = 2;
    struct request *first = watch("/a", SCOPE_NODE, 0);
    fake_store_end_scan(&rig.store, false);
    rig.store.store.figures.oldest_zxid = 5;
    settle();
    CHECK_TEXT(events_of(first), "1 create /a;");

    struct request *next = watch("/a", SCOPE_NODE, first->results[0].scan.zxid);
    struct request *at_the_edge = watch("/a", SCOPE_NODE, 4);
    settle();
    CHECK_OUTCOME(next, "compacted");
    CHECK_INT(next->results[0].oldest_zxid, 5);
    CHECK_TEXT(events_of(at_the_edge), "5 set /a;7 set /a;");
}

static void test_a_failed_scan_or_a_cursor_from_the_future_is_an_error(void)
{
    write_across_a_restart();
    struct request *behind = watch("/a", SCOPE_NODE, 0);
    fake_store_end_scan(&rig.store, true);
    CHECK_OUTCOME(behind, "unavailable");
    CHECK_OUTCOME(watch("/a", SCOPE_NODE, 9), "zxid_ahead");
}

static void test_an_abandoned_cursor_is_done_at_once_and_cancels_its_scan(void)
{
    write_across_a_restart();
    pipeline_abandon(rig.pipeline, watch("/a", SCOPE_NODE, ZXID_NOW));
    pipeline_abandon(rig.pipeline, watch("/a", SCOPE_NODE, 0));
    CHECK_INT(overview().watches, 0);
    CHECK(((struct log_scan *)g_queue_peek_head(&rig.store.scans))->cancelled);
}

static void test_an_event_needs_read_by_the_acl_then_and_now(void)
{
    struct caller *ann = caller_new("ann:secret");
    MUST(ann, OP(OP_CREATE, "/opened", .write.acl = acl_of("user:ann:crwda")));
    MUST(ann, OP(OP_SET_ACL, "/opened", .write.acl = acl_open()));
    put("/closed");
    MUST(ann, OP(OP_SET_ACL, "/closed", .write.acl = acl_of("user:ann:crwda")));
    CHECK_TEXT(events_of(watch("/", SCOPE_SUBTREE, 0)), "2 acl /opened;4 acl /closed;");
    CHECK_OUTCOME(watch("/closed", SCOPE_NODE, 0), "no_auth");
    CHECK_TEXT(events_of(submit(ann, OP(OP_WATCH, "/closed", .scan.zxid = 0))),
               "3 create /closed;4 acl /closed;");
}

static bool is_hidden(const struct request *request, guint event)
{
    return g_array_index(request->results[0].scan.events, struct event, event).hidden;
}

static void test_a_watcher_is_told_once_of_a_node_that_it_can_read_no_longer(void)
{
    struct caller *ann = caller_new("ann:secret");
    put("/a");
    MUST(ann, OP(OP_SET_ACL, "/a", .write.acl = acl_of("user:ann:crwda")));
    MUST(ann, OP(OP_SET_ACL, "/a", .write.acl = acl_of("user:ann:rwa")));
    MUST(ann, OP(OP_DELETE, "/a"));
    struct request *heard = watch("/", SCOPE_SUBTREE, 1);
    CHECK_TEXT(events_of(heard), "2 acl /a;");
    CHECK(is_hidden(heard, 0));
}

static void test_a_delete_is_told_though_a_protected_node_has_taken_its_place(void)
{
    put("/a");
    MUST(NULL, OP(OP_DELETE, "/a"));
    MUST(NULL, OP(OP_CREATE, "/a", .write.acl = acl_of("user:ann:r")));
    CHECK_TEXT(events_of(watch("/", SCOPE_SUBTREE, 1)), "2 delete /a;");
}

static void test_a_log_of_format_1_neither_drops_a_loss_nor_gives_a_name_away(void)
{
    struct caller *ann = caller_new("ann:secret");
    MUST(ann, OP(OP_CREATE, "/vault/inner", .write.parents = true));
    MUST(ann, OP(OP_SET_ACL, "/vault", .write.acl = acl_of("user:ann:crwda")));
    MUST(ann, OP(OP_SET_ACL, "/vault/inner", .write.acl = acl_of("user:ann:crwda")));
    for (guint i = 0; i < rig.store.log->len; i++) {
        struct txn *txn = rig.store.log->pdata[i];
        g_clear_pointer(&txn->changes[0].node.former_acl, acl_unref);
    }
    rig_restart(NULL);
    struct request *first = watch("/", SCOPE_SUBTREE, 1);
    struct request *second = watch("/", SCOPE_SUBTREE, 2);
    settle();
    CHECK_TEXT(events_of(first), "2 acl /vault;");
    CHECK(is_hidden(first, 0) && first->results[0].scan.zxid == 2);
    CHECK_OUTCOME(second, "compacted");
    CHECK_INT(second->results[0].oldest_zxid, 4);
}

static void test_history_pages_backward_to_the_oldest_zxid(void)
{
    write_across_a_restart();
    rig.store.scan_zxids_max = 3;
    rig.store.store.figures.oldest_zxid = 2;
    struct request *first = perform(NULL, OP(OP_HISTORY, "/a", .limit = 2, .scan.zxid = ZXID_NOW));
    CHECK_TEXT(events_of(first), "7 set /a;5 set /a;");
    CHECK(first->results[0].more);
    struct request *last =
        perform(NULL, OP(OP_HISTORY, "/a", .limit = 1, .scan.zxid = first->results[0].scan.zxid));
    CHECK_TEXT(events_of(last), "3 set /a;");
    CHECK(!last->results[0].more);
    CHECK_INT(last->results[0].oldest_zxid, 2);
}

static void test_very_deep_watches_share_a_place_and_hear_only_their_own(void)
{
    g_autoptr(GString) top = g_string_new(NULL);
    for (int depth = 0; depth < WATCH_DEPTH_MAX; depth++)
        g_string_append(top, "/a");
    char *left = keep(g_strconcat(top->str, "/x/left", NULL));
    char *right = keep(g_strconcat(top->str, "/x/right", NULL));
    struct request *first = watch(left, SCOPE_NODE, ZXID_NOW);
    struct request *second = watch(right, SCOPE_NODE, ZXID_NOW);
    CHECK_INT(overview().watched_paths, 1);
    put(left);
    CHECK_TEXT(events_of(first), keep(g_strdup_printf("1 create %s;", left)));
    CHECK_OUTCOME(second, "waiting");
    put(right);
    CHECK_TEXT(events_of(second), keep(g_strdup_printf("2 create %s;", right)));
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_a_scope_takes_in_only_its_own),
        TEST(test_a_crowd_finds_its_own_changes_in_a_large_transaction),
        TEST(test_an_empty_wait_reports_all_that_it_examined),
        TEST(test_a_limit_never_splits_a_transaction),
        TEST(test_a_cursor_goes_from_scans_to_the_ring_without_gap_or_repeat),
        TEST(test_a_crowd_that_reads_the_old_log_keeps_no_pages_half_full),
        TEST(test_pages_of_any_size_add_up_across_the_seam),
        TEST(test_a_cursor_that_the_ring_has_left_behind_goes_back_to_the_store),
        TEST(test_a_trim_under_a_cursor_gives_its_events_and_then_compacted),
        TEST(test_a_failed_scan_or_a_cursor_from_the_future_is_an_error),
        TEST(test_an_abandoned_cursor_is_done_at_once_and_cancels_its_scan),
        TEST(test_an_event_needs_read_by_the_acl_then_and_now),
        TEST(test_a_watcher_is_told_once_of_a_node_that_it_can_read_no_longer),
        TEST(test_a_delete_is_told_though_a_protected_node_has_taken_its_place),
        TEST(test_a_log_of_format_1_neither_drops_a_loss_nor_gives_a_name_away),
        TEST(test_history_pages_backward_to_the_oldest_zxid),
        TEST(test_very_deep_watches_share_a_place_and_hear_only_their_own),
    };
    return RUN_TESTS(tests, rig_start, rig_stop);
}
