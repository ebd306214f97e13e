/* A session's life. */
#include "tests/unit/support/rig.h"

enum { TIMEOUT_MS = 2000, GRACE_MS = 500 };

static struct caller *owner_of(char *path)
{
    struct caller *owner = caller_with_session(TIMEOUT_MS);
    MUST(owner, OP(OP_CREATE, path, .write.kind = NODE_EPHEMERAL));
    return owner;
}

static const char *ping(struct caller *caller)
{
    return outcome(perform(caller, OP(OP_PING, NULL)));
}

static void test_a_timeout_is_clamped(void)
{
    CHECK_INT(MUST(caller_with_session(1), OP(OP_EPHEMERALS, NULL))->session.timeout_ms, 1000);
    CHECK_INT(MUST(caller_with_session(INT32_MAX), OP(OP_EPHEMERALS, NULL))->session.timeout_ms,
              600000);
}

static void test_it_lives_its_timeout_after_each_renewal_and_then_takes_its_nodes_along(void)
{
    struct caller *owner = owner_of("/e");
    for (int i = 0; i < 3; i++) {
        pass_ms(TIMEOUT_MS);
        CHECK_TEXT(ping(owner), "ok");
    }
    pass_ms(TIMEOUT_MS + GRACE_MS);
    CHECK_TEXT(value_at("/e"), "no_node");
    CHECK_TEXT(ping(owner), "session_expired");
    CHECK_INT(overview().sessions + overview().ephemerals, 0);
    CHECK_INT(overview().stats->sessions_expired, 1);
}

static void test_neither_a_wrong_secret_nor_a_stale_read_renews(void)
{
    struct caller *owner = owner_of("/e");
    pass_ms(TIMEOUT_MS);
    struct caller *guesser = caller_new(NULL);
    guesser->session.id = owner->session.id;
    CHECK_TEXT(ping(guesser), "session_expired");
    struct request *stale = make_request(SHAPE_SINGLE, &OP(OP_GET, "/e"), 1);
    stale->consistency = CONSISTENCY_STALE;
    CHECK_OUTCOME(submit_request(owner, stale), "ok");
    pass_ms(GRACE_MS);
    CHECK_INT(overview().sessions, 0);
}

static void test_a_throttled_write_still_renews(void)
{
    rig.options.max_pending_writes = 1;
    rig_restart(NULL);
    struct caller *owner = owner_of("/e");
    pass_ms(TIMEOUT_MS);
    submit(NULL, OP(OP_CREATE, "/a"));
    CHECK_OUTCOME(submit(owner, OP(OP_CREATE, "/b")), "throttled");
    pass_ms(TIMEOUT_MS);
    CHECK_TEXT(ping(owner), "ok");
}

static void test_a_close_takes_the_creates_before_it_and_refuses_those_after(void)
{
    struct caller *owner = owner_of("/committed");
    submit(owner, OP(OP_CREATE, "/outstanding", .write.kind = NODE_EPHEMERAL));
    struct request *close = submit(owner, OP(OP_SESSION_CLOSE, NULL));
    struct request *late = perform(owner, OP(OP_CREATE, "/late", .write.kind = NODE_EPHEMERAL));
    CHECK_INT(close->results[0].session.deleted, 2);
    CHECK(close->closes_connection);
    CHECK_OUTCOME(late, "session_expired");
    CHECK_INT(overview().ephemerals, 0);
}

static void test_a_close_spares_a_path_that_has_changed_hands(void)
{
    struct caller *owner = owner_of("/e");
    submit(NULL, OP(OP_DELETE, "/e"));
    submit(NULL, OP(OP_CREATE, "/e", .value = text("another's")));
    CHECK_INT(MUST(owner, OP(OP_SESSION_CLOSE, NULL))->session.deleted, 0);
    CHECK_TEXT(value_at("/e"), "another's");
}

static void test_nobody_hears_of_an_end_that_does_not_commit(void)
{
    struct caller *owner = owner_of("/e");
    struct caller *twin = caller_new(NULL);
    twin->session = owner->session;
    struct request *close = submit(owner, OP(OP_SESSION_CLOSE, NULL));
    struct request *asked = submit(twin, OP(OP_PING, NULL));
    tick();
    CHECK_OUTCOME(asked, "waiting");
    rig_lose_database();
    CHECK_OUTCOME(asked, "unavailable");
    CHECK(!close->closes_connection);

    rig_lead();
    CHECK_TEXT(ping(twin), "ok");
}

static void test_an_expiry_that_was_lost_happens_again(void)
{
    owner_of("/e");
    stall_ms(TIMEOUT_MS + GRACE_MS);
    CHECK_INT(rig.store.in_flight->len, 1);
    rig_lose_database();
    rig_lead();
    pass_ms(TIMEOUT_MS + GRACE_MS);
    CHECK_TEXT(value_at("/e"), "no_node");
}

static void test_a_frozen_server_ends_no_session(void)
{
    struct caller *owner = owner_of("/e");
    rig.now.steady_us += 10LL * TIMEOUT_MS * US_PER_MS;
    settle();
    CHECK_TEXT(ping(owner), "ok");
}

static void test_a_stalled_commit_ends_no_session(void)
{
    struct caller *owner = owner_of("/e");
    submit(owner, OP(OP_SET, "/e"));
    stall_ms(4 * TIMEOUT_MS);
    settle();
    CHECK_TEXT(ping(owner), "ok");
}

static void pause_for(int64_t ms)
{
    rig_lose_database();
    pass_ms(ms);
    rig_lead_again(false);
    rig_confirm(RIG_FOREVER_MS);
}

static void test_a_long_pause_gives_every_session_a_full_timeout(void)
{
    owner_of("/e");
    pass_ms(TIMEOUT_MS);
    pause_for(5 * TIMEOUT_MS);
    pass_ms(TIMEOUT_MS);
    CHECK_INT(overview().sessions, 1);
    pass_ms(GRACE_MS);
    CHECK_INT(overview().sessions, 0);
}

static void test_pauses_reprieve_a_session_once_between_two_renewals(void)
{
    struct caller *owner = owner_of("/e");
    for (int i = 0; i < 3; i++) {
        pass_ms(TIMEOUT_MS);
        pause_for(TIMEOUT_MS);
        pass_ms(TIMEOUT_MS);
        CHECK_TEXT(ping(owner), "ok");
    }
    for (int i = 0; i < 4; i++) {
        pause_for(TIMEOUT_MS);
        pass_ms(TIMEOUT_MS / 3);
    }
    CHECK_INT(overview().sessions, 0);
}

static void test_a_restart_gives_every_session_a_full_timeout(void)
{
    struct session_proof session = owner_of("/e")->session;
    pass_ms(TIMEOUT_MS);
    rig_restart(NULL);
    pass_ms(TIMEOUT_MS);
    struct caller *owner = caller_new(NULL);
    owner->session = session;
    CHECK_TEXT(names_of(perform(owner, OP(OP_EPHEMERALS, NULL))), "/e");
}

static struct caller *attach(const struct caller *owner, int64_t attachment)
{
    struct caller *caller = caller_new(NULL);
    caller->session = owner->session;
    caller->session.attachment = attachment;
    MUST(caller, OP(OP_SESSION_ATTACH, NULL, .session.timeout_ms = TIMEOUT_MS));
    return caller;
}

static void test_a_bound_session_has_one_connection_which_its_end_closes(void)
{
    struct caller *owner = owner_of("/e");
    struct caller *first = attach(owner, 1);
    struct caller *second = attach(owner, 2);
    CHECK(first->evicted && !second->evicted);
    CHECK_INT(perform(first, OP(OP_SET, "/e"))->status, STATUS_SESSION_MOVED);
    CHECK_TEXT(ping(second), "ok");
    pass_ms(TIMEOUT_MS + GRACE_MS);
    CHECK(second->evicted);
}

/* The follower may answer the session's reads for that long, and each answer is a renewal. */
static void test_a_renewal_through_a_follower_covers_its_local_reads(void)
{
    enum { LONG_MS = 30000, LOCAL_READS_MS = 1500 };
    struct caller *caller = caller_with_session(LONG_MS);
    MUST(caller, OP(OP_CREATE, "/e", .write.kind = NODE_EPHEMERAL));
    caller->session.attachment = 1;
    MUST(caller, OP(OP_SESSION_ATTACH, NULL, .session.timeout_ms = LONG_MS));
    struct request *renewal = make_request(SHAPE_SINGLE, &OP(OP_PING, NULL), 1);
    renewal->forwarded = true;
    submit_request(caller, renewal);
    pass_ms(LONG_MS + LOCAL_READS_MS);
    CHECK_OUTCOME(perform(NULL, OP(OP_GET, "/e")), "ok");
    pass_ms(GRACE_MS);
    CHECK_OUTCOME(perform(NULL, OP(OP_GET, "/e")), "no_node");
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_a_timeout_is_clamped),
        TEST(test_it_lives_its_timeout_after_each_renewal_and_then_takes_its_nodes_along),
        TEST(test_neither_a_wrong_secret_nor_a_stale_read_renews),
        TEST(test_a_throttled_write_still_renews),
        TEST(test_a_close_takes_the_creates_before_it_and_refuses_those_after),
        TEST(test_a_close_spares_a_path_that_has_changed_hands),
        TEST(test_nobody_hears_of_an_end_that_does_not_commit),
        TEST(test_an_expiry_that_was_lost_happens_again),
        TEST(test_a_frozen_server_ends_no_session),
        TEST(test_a_stalled_commit_ends_no_session),
        TEST(test_a_long_pause_gives_every_session_a_full_timeout),
        TEST(test_pauses_reprieve_a_session_once_between_two_renewals),
        TEST(test_a_restart_gives_every_session_a_full_timeout),
        TEST(test_a_bound_session_has_one_connection_which_its_end_closes),
        TEST(test_a_renewal_through_a_follower_covers_its_local_reads),
    };
    return RUN_TESTS(tests, rig_start, rig_stop);
}
