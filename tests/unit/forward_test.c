/* A follower, with the test as its leader. */
#include "tests/unit/support/rig.h"

static GQueue sent;

static void note_sent(G_GNUC_UNUSED struct leader_link *link, struct request *request,
                      G_GNUC_UNUSED bool ping_only)
{
    g_queue_push_tail(&sent, request);
}

/* At zxid 0, behind a leader whose log creates /a and then sets it twice. */
static void start_following(void)
{
    static struct leader_link link = {.send = note_sent};
    rig_start();
    for (int i = 0; i < 3; i++)
        MUST(NULL, OP(OP_PUT, "/a"));
    rig_restart(state_new());
    rig_follow(&link);
}

static void answer_next(int64_t barrier_zxid)
{
    CHECK(sent.head);
    struct request *request = g_queue_pop_head(&sent);
    request->barrier_zxid = barrier_zxid;
    pipeline_forwarded(rig.pipeline, request, FORWARDING_ANSWERED);
}

static void replay_next(void)
{
    pipeline_replay(rig.pipeline, rig.store.log->pdata[pipeline_zxid(rig.pipeline)]);
}

static void test_a_write_is_answered_once_it_is_applied_here(void)
{
    struct request *write = submit(NULL, OP(OP_PUT, "/a"));
    answer_next(1);
    CHECK_OUTCOME(write, "waiting");
    replay_next();
    CHECK_OUTCOME(write, "ok");
}

static void test_reads_share_a_question_asked_after_they_arrived(void)
{
    struct request *early[] = {submit(NULL, OP(OP_GET, "/a")), submit(NULL, OP(OP_GET, "/a"))};
    tick();
    struct request *late = submit(NULL, OP(OP_GET, "/a"));
    tick();
    CHECK_INT(sent.length, 2);
    answer_next(1);
    replay_next();
    CHECK_OUTCOME(early[0], "ok");
    CHECK_OUTCOME(early[1], "ok");
    CHECK_OUTCOME(late, "waiting");

    answer_next(2);
    replay_next();
    CHECK_INT(late->results[0].stat.version, 1);
}

static void test_a_read_between_two_writes_sees_just_the_first(void)
{
    struct caller *caller = caller_new(NULL);
    struct request *read = make_request(SHAPE_SINGLE, &OP(OP_GET, "/a"), 1);
    read->consistency = CONSISTENCY_STALE;
    submit(caller, OP(OP_PUT, "/a"));
    submit_request(caller, read);
    struct request *second = submit(caller, OP(OP_PUT, "/a"));
    answer_next(2);
    answer_next(3);
    for (int i = 0; i < 3; i++)
        replay_next();
    CHECK_INT(read->results[0].stat.version, 1);
    CHECK_INT(answer_number(second), answer_number(read) + 1);
}

static void test_what_cannot_catch_up_fails_in_the_end(void)
{
    struct request *write = submit(NULL, OP(OP_PUT, "/a"));
    struct request *read = submit(NULL, OP(OP_GET, "/a"));
    tick();
    answer_next(1);
    answer_next(1);
    stall_ms(WRITE_WAIT_MS_MAX);
    CHECK_OUTCOME(write, "waiting");
    stall_ms(1);
    CHECK_OUTCOME(write, "outcome_unknown");
    CHECK_OUTCOME(read, "unavailable");
}

static void test_time_spent_at_the_leader_is_no_failure_to_catch_up(void)
{
    struct request *write = submit(NULL, OP(OP_PUT, "/a"));
    stall_ms(2 * WRITE_WAIT_MS_MAX);
    answer_next(1);
    tick();
    replay_next();
    CHECK_OUTCOME(write, "ok");
}

static void test_a_replayed_change_wakes_watches(void)
{
    struct request *watch =
        submit(NULL, OP(OP_WATCH, "/a", .scan.wait_ms = 1000, .scan.zxid = ZXID_NOW));
    tick();
    answer_next(0);
    replay_next();
    tick();
    CHECK_TEXT(events_of(watch), "1 create /a;");
}

static void test_a_shutdown_waits_for_the_leaders_answers(void)
{
    struct request *write = submit(NULL, OP(OP_PUT, "/a"));
    pipeline_shutdown(rig.pipeline);
    answer_next(1);
    CHECK(!pipeline_service(rig.pipeline)->stopped);
    replay_next();
    CHECK_OUTCOME(write, "ok");
    CHECK(pipeline_service(rig.pipeline)->stopped);
}

static const char *read_as_zookeeper(struct caller *caller)
{
    struct request *read = make_request(SHAPE_SINGLE, &OP(OP_GET, "/"), 1);
    read->consistency = CONSISTENCY_SEQUENTIAL;
    return outcome(submit_request(caller, read));
}

static void check_local_reads(int32_t timeout_ms, int64_t local_ms)
{
    static struct leader_link link = {.send = note_sent};
    rig_restart(NULL);
    struct session_proof proof = caller_with_session(timeout_ms)->session;
    rig_restart(NULL);
    rig_follow(&link);
    struct caller *caller = caller_new(NULL);
    caller->session = proof;
    caller->session.attachment = 1;
    submit(caller, OP(OP_SESSION_ATTACH, NULL, .session.timeout_ms = timeout_ms));
    answer_next(0);
    CHECK_TEXT(read_as_zookeeper(caller), "waiting");
    answer_next(0);
    stall_ms(local_ms - 1);
    CHECK_TEXT(read_as_zookeeper(caller), "ok");
    stall_ms(1);
    CHECK_TEXT(read_as_zookeeper(caller), "waiting");
    while (sent.head)
        answer_next(0);
}

static void test_a_renewal_lets_a_session_read_here_for_a_twentieth_of_its_timeout(void)
{
    check_local_reads(1000, 250);
    check_local_reads(30000, 1500);
    check_local_reads(600000, 2000);
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_a_write_is_answered_once_it_is_applied_here),
        TEST(test_reads_share_a_question_asked_after_they_arrived),
        TEST(test_a_read_between_two_writes_sees_just_the_first),
        TEST(test_what_cannot_catch_up_fails_in_the_end),
        TEST(test_time_spent_at_the_leader_is_no_failure_to_catch_up),
        TEST(test_a_replayed_change_wakes_watches),
        TEST(test_a_shutdown_waits_for_the_leaders_answers),
        TEST(test_a_renewal_lets_a_session_read_here_for_a_twentieth_of_its_timeout),
    };
    return RUN_TESTS(tests, start_following, rig_stop);
}
