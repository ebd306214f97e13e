/* Long requests take turns, and short ones do not wait for them. */
#include "pipeline/scheduler.h"
#include "tests/unit/support/crowd.h"

enum { CROWD = 5 };

static struct op listing(void)
{
    return OP(OP_CHILDREN, "/big");
}

/* Each listing of it takes a whole turn. */
static void create_big(void)
{
    create_crowd(NULL, "/big", WORK_TURN_MAX, OP(OP_CREATE, NULL));
    tick();
}

static int answered(struct request *const *requests, size_t count)
{
    int done = 0;
    for (size_t i = 0; i < count; i++)
        done += answer_number(requests[i]) != 0;
    return done;
}

static void test_a_turn_serves_one_long_read_and_every_short_one(void)
{
    create_big();
    struct request *listings[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        listings[i] = submit(NULL, listing());
    for (int turn = 1; turn <= CROWD; turn++) {
        tick();
        CHECK_INT(answered(listings, CROWD), turn);
        CHECK_INT(pipeline_wait_ms(rig.pipeline) == 0, turn < CROWD);
        CHECK_OUTCOME(submit(NULL, OP(OP_CHILDREN, "/big", .limit = 10)), "ok");
    }
}

static void long_turn(void)
{
    pipeline_wake(rig.pipeline);
    rig.now.steady_us += LONG_TURN_US;
    pipeline_tick(rig.pipeline);
}

static void test_only_short_requests_begin_while_the_loop_rests(void)
{
    create_big();
    long_turn();
    pipeline_wake(rig.pipeline);
    struct request *request = submit(NULL, listing());
    tick();
    CHECK_OUTCOME(request, "waiting");
    CHECK_OUTCOME(submit(NULL, OP(OP_GET, "/big")), "ok");
    CHECK_INT(pipeline_wait_ms(rig.pipeline), 0);
    rig.now.steady_us += REST_US;
    tick();
    CHECK_OUTCOME(request, "ok");
}

static int steps;

static void take_long_step(struct task *task)
{
    CHECK(pipeline_gets_turn(rig.pipeline, task, NULL, 0));
    steps++;
    rig.now.steady_us += LONG_TURN_US;
    CHECK(!pipeline_gets_turn(rig.pipeline, task, NULL, 0));
}

static void test_the_lanes_take_turns_however_long_the_quick_work(void)
{
    create_big();
    long_turn();
    struct task task = {.run = take_long_step};
    CHECK(!pipeline_gets_turn(rig.pipeline, &task, NULL, 0));
    struct request *listings[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        listings[i] = submit(NULL, listing());
    for (int turn = 0; turn < 4 * (CROWD - 1); turn++)
        long_turn();
    CHECK_INT(steps, CROWD - 1);
    CHECK_INT(answered(listings, CROWD), CROWD - 1);
    task_cancel(&task);
    rig.now.steady_us += REST_US;
}

static void test_a_users_many_connections_count_as_one(void)
{
    create_big();
    struct request *listings[4 * CROWD];
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++)
        listings[i] = submit(caller_new("ann:secret"), listing());
    struct request *other = submit(caller_new("bob:secret"), listing());
    settle();
    CHECK(answer_number(other) < answer_number(listings[2]));
}

static void test_a_user_who_fills_the_backlog_shuts_out_nobody_else(void)
{
    rig.options.max_pending_writes = 64;
    rig_restart(NULL);
    struct caller *ann = caller_new("ann:secret");
    for (size_t i = 0; i < rig.options.max_pending_writes; i++)
        submit(ann, OP(OP_PUT, "/a"));
    CHECK_OUTCOME(submit(caller_new("ann:secret"), OP(OP_PUT, "/a")), "throttled");
    MUST(caller_new("bob:secret"), OP(OP_PUT, "/b"));
}

static struct request *submit_put(struct accounts *accounts, struct caller *caller, bool waits)
{
    struct request *request = make_request(SHAPE_SINGLE, &OP(OP_PUT, "/a"), 1);
    request->account = accounts_find(accounts, caller->identity);
    request->unthrottled = waits;
    return submit_request(caller, request);
}

static void test_a_write_past_its_users_rate_is_refused_or_waits(void)
{
    struct accounts *accounts = accounts_new(pipeline_sessions(rig.pipeline), rig.options.clock,
                                             (struct user_limits){.writes_per_s = 1}, false);
    struct caller *ann = caller_new("ann:secret");
    struct request *first = submit_put(accounts, ann, false);
    settle();
    CHECK_OUTCOME(first, "ok");
    CHECK_OUTCOME(submit_put(accounts, ann, false), "throttled");
    struct request *paced = submit_put(accounts, ann, true);
    struct request *behind = submit(ann, OP(OP_GET, "/a"));
    pass_ms(MS_PER_S - 1);
    CHECK(ann->client->paced && !answer_number(paced));
    pass_ms(2);
    CHECK(!ann->client->paced);
    CHECK_INT(behind->results[0].stat.version, 1);
    accounts_free(accounts);
}

static void test_each_kind_of_long_request_waits(void)
{
    create_big();
    struct caller *owner = caller_with_session(10000);
    create_crowd(owner, "/own", 2 * WORK_SHORT_MAX,
                 OP(OP_CREATE, NULL, .write.kind = NODE_EPHEMERAL));
    MUST(NULL, OP(OP_CREATE, "/heavy/value", .write.parents = true,
                  .value = text(keep(g_strnfill(MIB, 'x')))));
    GString *deep = g_string_new(NULL);
    for (int i = 0; i < WORK_SHORT_MAX; i++)
        g_string_append(deep, "/d");
    struct op ops[] = {
        OP(OP_DESCENDANTS, "/big"),
        OP(OP_DESCENDANTS, "/heavy"),
        OP(OP_GET, "/heavy/value"),
        OP(OP_EPHEMERALS, NULL),
        OP(OP_CREATE, keep(g_string_free(deep, false)), .write.parents = true),
        OP(OP_SET_ACL, "/own", .write.acl = acl_open(), .write.recursive = true),
        OP(OP_SET_ACL, "/heavy/value", .write.acl = acl_open()),
        OP(OP_SET_ACL, "/heavy", .write.acl = acl_open(), .write.recursive = true),
        OP(OP_SESSION_CLOSE, NULL),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        submit(NULL, listing());
        struct request *request = submit(owner, ops[i]);
        CHECK_OUTCOME(request, "waiting");
        CHECK_INT(overview().outstanding, 0);
        settle();
        CHECK_OUTCOME(request, "ok");
    }
}

static void test_a_delete_that_only_looks_below_and_a_users_removal_wait(void)
{
    create_big();
    struct caller *owner = caller_new("ann:secret");
    owner->identity->credentials[0].proof.role = USER_ADMIN;
    owner->identity->origin.authentication = true;
    struct user *ann = user_new("ann");
    MUST(owner, OP(OP_USER_PUT, NULL, .user = {.record = user_ref(ann), .sets_grants = true}));
    for (int i = 1; i <= WORK_SHORT_MAX; i++) {
        owner->session.id = i;
        MUST(owner, OP(OP_SESSION_OPEN, NULL, .session.timeout_ms = 10000));
    }
    struct op ops[] = {OP(OP_DELETE, "/big", .write.if_unchanged_since = {true, overview().zxid}),
                       OP(OP_USER_DELETE, NULL, .user.record = ann)};
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        submit(NULL, listing());
        CHECK_OUTCOME(submit(owner, ops[i]), "waiting");
        CHECK_INT(overview().outstanding, 0);
        settle();
    }
}

static void test_a_listing_of_the_past_and_a_long_session_info_wait(void)
{
    create_big();
    struct caller *owner = caller_with_session(10000);
    create_crowd(owner, "/own", 2 * WORK_SHORT_MAX,
                 OP(OP_CREATE, NULL, .write.kind = NODE_EPHEMERAL));
    struct op ops[] = {
        OP(OP_DESCENDANTS, "/gone", .read.in_past = true, .limit = PAGE_ITEMS_MAX),
        OP(OP_SESSION_INFO, NULL, .session.id = owner->session.id),
    };
    ops[0].read.zxid = overview().zxid;
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        submit(NULL, listing());
        int64_t received = overview().stats->received;
        submit(NULL, ops[i]);
        CHECK_INT(overview().stats->received, received);
        settle();
    }
}

static struct op large_put(void)
{
    return OP(OP_PUT, "/a", .value = text(keep(g_strnfill(MIB, 'x'))));
}

static struct request *submit_long_write(void)
{
    return submit_request(NULL,
                          MULTI(OP(OP_GET, "/big", .read.scope = SCOPE_CHILDREN), large_put()));
}

static void test_long_writes_wait_in_a_bounded_room_and_short_ones_pass(void)
{
    rig.options.max_pending_bytes = 3 * MIB;
    rig_restart(NULL);
    create_big();
    submit(NULL, listing());
    struct request *last = NULL;
    for (int i = 0; i < 3; i++)
        CHECK_OUTCOME(last = submit_long_write(), "waiting");
    CHECK_OUTCOME(submit_long_write(), "throttled");
    MUST(NULL, OP(OP_PUT, "/short"));
    settle();
    CHECK_OUTCOME(last, "ok");
    CHECK(!pipeline_line_is_full(rig.pipeline, NULL));
}

static void test_a_small_write_does_not_queue_behind_a_crowd_of_large_ones(void)
{
    struct request *large[4 * CROWD];
    for (size_t i = 0; i < G_N_ELEMENTS(large); i++)
        large[i] = submit(NULL, large_put());
    struct request *small = submit(NULL, OP(OP_PUT, "/b"));
    settle();
    CHECK_OUTCOME(small, "ok");
    CHECK(answer_number(small) < answer_number(large[CROWD]));
}

static void test_a_request_that_waits_for_its_turn_has_renewed_its_session(void)
{
    enum { COMMITS = 20, COMMIT_MS = 2 * SESSION_TIMEOUT_MS_MIN / COMMITS };
    struct caller *caller = caller_with_session(SESSION_TIMEOUT_MS_MIN);
    for (int i = 0; i < 4 * COMMITS; i++)
        submit(NULL, large_put());
    struct request *write = submit(caller, large_put());
    for (int i = 0; i < COMMITS; i++) {
        stall_ms(COMMIT_MS);
        commit();
        submit(caller, OP(OP_PING, NULL));
    }
    settle();
    CHECK_OUTCOME(write, "ok");
}

static void test_a_stale_read_that_waits_renews_nothing(void)
{
    create_big();
    struct caller *caller = caller_with_session(SESSION_TIMEOUT_MS_MIN);
    pass_ms(SESSION_TIMEOUT_MS_MIN * 3 / 4);
    submit(NULL, listing());
    struct request *read = make_request(SHAPE_SINGLE, &OP(OP_CHILDREN, "/big"), 1);
    read->consistency = CONSISTENCY_STALE;
    CHECK_OUTCOME(submit_request(caller, read), "waiting");
    pass_ms(SESSION_TIMEOUT_MS_MIN * 3 / 4);
    CHECK_OUTCOME(perform(caller, OP(OP_PING, NULL)), "session_expired");
}

static void test_a_request_that_waits_is_counted_once(void)
{
    create_big();
    struct caller *caller = caller_with_session(SESSION_TIMEOUT_MS_MIN);
    submit(NULL, listing());
    struct stats before = *overview().stats;
    CHECK_OUTCOME(submit(caller, listing()), "waiting");
    settle();
    CHECK_INT(overview().stats->received - before.received, 1);
    CHECK_INT(overview().stats->sent - before.sent, 1);
}

static void test_a_crowd_of_watchers_is_answered_over_several_turns(void)
{
    enum { WATCHERS = 3000, WAIT_MS = 10 };
    static struct request *watches[WATCHERS];
    for (int changes = 0; changes < 2; changes++) {
        for (size_t i = 0; i < WATCHERS; i++)
            watches[i] = submit(NULL, OP(OP_WATCH, "/a", .limit = 10, .scan.wait_ms = WAIT_MS,
                                         .scan.zxid = ZXID_NOW));
        if (changes) {
            submit(NULL, OP(OP_PUT, "/a"));
            tick();
            commit();
            tick();
        } else {
            stall_ms(RIG_TURN_MS);
        }
        CHECK(answered(watches, WATCHERS) < WATCHERS);
        for (int turn = 0; turn < 4; turn++)
            tick();
        CHECK_INT(answered(watches, WATCHERS), WATCHERS);
    }
}

static void test_a_client_keeps_its_order_and_others_get_in_between(void)
{
    create_big();
    struct caller *greedy = caller_new(NULL);
    struct request *listings[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        listings[i] = submit(greedy, listing());
    struct request *write = submit(greedy, OP(OP_CREATE, "/big/new"));
    struct request *other = submit(NULL, listing());
    settle();
    CHECK(answer_number(other) < answer_number(listings[2]));
    CHECK(answer_number(write) > answer_number(listings[CROWD - 1]));
    CHECK_INT(listings[CROWD - 1]->results[0].stat.num_children, WORK_TURN_MAX);
}

static void test_a_middling_read_does_not_wait_for_a_crowd_of_long_ones(void)
{
    create_big();
    for (size_t i = 0; i < CROWD; i++)
        submit(NULL, listing());
    tick();
    tick();
    struct request *middling = submit(NULL, OP(OP_CHILDREN, "/big", .limit = 2 * WORK_SHORT_MAX));
    tick();
    CHECK_OUTCOME(middling, "ok");
}

static void test_the_reads_of_a_client_that_has_gone_are_not_done(void)
{
    create_big();
    struct caller *caller = caller_new(NULL);
    submit(caller, listing());
    struct request *read = submit(caller, listing());
    struct request *write = submit(caller, OP(OP_CREATE, "/a"));
    pipeline_disconnect(rig.pipeline, caller->client);
    settle();
    CHECK_OUTCOME(read, "unavailable");
    CHECK_OUTCOME(write, "ok");
}

static void test_watchers_that_catch_up_on_large_values_take_turns(void)
{
    enum { WATCHERS = 100 };
    MUST(NULL, OP(OP_CREATE, "/a", .value = text(keep(g_strnfill(MIB, 'x')))));
    struct request *watches[WATCHERS];
    for (size_t i = 0; i < WATCHERS; i++)
        watches[i] = submit(NULL, OP(OP_WATCH, "/a", .scan.zxid = 0, .limit = 10));
    tick();
    CHECK(answered(watches, WATCHERS) < WATCHERS / 2);
    settle();
    CHECK_INT(answered(watches, WATCHERS), WATCHERS);
}

static void note_done(struct request *request)
{
    request->tag = ++rig.answers;
}

static struct request *submit_forwarded(const struct caller *caller, struct op op)
{
    struct request *request = make_request(SHAPE_SINGLE, &op, 1);
    request->forwarded = true;
    request->session = caller->session;
    request->done = note_done;
    g_ptr_array_add(rig.requests, request);
    pipeline_submit(rig.pipeline, request);
    return request;
}

static void test_a_followers_connection_keeps_its_order(void)
{
    create_big();
    struct caller *caller = caller_with_session(10000);
    caller->session.attachment = 7;
    MUST(caller, OP(OP_SESSION_ATTACH, NULL, .session.timeout_ms = 10000));
    submit(NULL, listing());
    submit_forwarded(caller, OP(OP_DELETE, "/big", .write.recursive = true));
    struct request *create = submit_forwarded(caller, OP(OP_CREATE, "/big"));
    settle();
    CHECK_OUTCOME(create, "ok");
}

static void test_long_reads_do_not_pile_up_behind_a_commit(void)
{
    create_big();
    struct caller *caller = caller_new(NULL);
    submit(caller, OP(OP_PUT, "/a"));
    struct request *listings[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        listings[i] = submit(caller, listing());
    stall_ms(CROWD * RIG_TURN_MS);
    CHECK(pipeline_wait_ms(rig.pipeline) > 0);
    commit();
    CHECK_INT(answered(listings, CROWD), 1);
}

static void test_nothing_waits_through_a_change_of_role_or_a_shutdown(void)
{
    create_big();
    submit(NULL, listing());
    struct request *before_loss = submit(NULL, OP(OP_DELETE, "/big", .write.recursive = true));
    before_loss->forwarded = true;
    rig_lose_database();
    CHECK_OUTCOME(before_loss, "unavailable");
    rig_lead();
    submit(NULL, listing());
    struct request *before_shutdown = submit(NULL, listing());
    pipeline_shutdown(rig.pipeline);
    CHECK_OUTCOME(before_shutdown, "unavailable");
}

static void test_a_stream_of_middling_writes_waits_for_a_fold_that_is_behind(void)
{
    struct store_figures *figures = &rig.store.store.figures;
    figures->folding = true;
    figures->unfolded_bytes = 3 * figures->segment_bytes + 1;
    char *value = keep(g_strnfill(10 * (size_t)KIB, 'x'));
    struct caller *ann = caller_new("ann:secret");
    struct request *last = NULL;
    for (int i = 0; i < 20; i++)
        last = submit(ann, OP(OP_PUT, "/a", .value = text(value)));
    struct request *tiny = submit(caller_new("ann:secret"), OP(OP_PUT, "/b"));
    struct request *other =
        submit(caller_new("bob:secret"), OP(OP_PUT, "/c", .value = text(value)));
    settle();
    CHECK_OUTCOME(tiny, "ok");
    CHECK_OUTCOME(other, "ok");
    CHECK_OUTCOME(last, "waiting");
    figures->folding = false;
    settle();
    CHECK_OUTCOME(last, "ok");
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_a_turn_serves_one_long_read_and_every_short_one),
        TEST(test_only_short_requests_begin_while_the_loop_rests),
        TEST(test_the_lanes_take_turns_however_long_the_quick_work),
        TEST(test_a_users_many_connections_count_as_one),
        TEST(test_a_user_who_fills_the_backlog_shuts_out_nobody_else),
        TEST(test_a_write_past_its_users_rate_is_refused_or_waits),
        TEST(test_each_kind_of_long_request_waits),
        TEST(test_a_delete_that_only_looks_below_and_a_users_removal_wait),
        TEST(test_a_listing_of_the_past_and_a_long_session_info_wait),
        TEST(test_long_writes_wait_in_a_bounded_room_and_short_ones_pass),
        TEST(test_a_small_write_does_not_queue_behind_a_crowd_of_large_ones),
        TEST(test_a_request_that_waits_for_its_turn_has_renewed_its_session),
        TEST(test_a_stale_read_that_waits_renews_nothing),
        TEST(test_a_request_that_waits_is_counted_once),
        TEST(test_a_crowd_of_watchers_is_answered_over_several_turns),
        TEST(test_a_client_keeps_its_order_and_others_get_in_between),
        TEST(test_a_middling_read_does_not_wait_for_a_crowd_of_long_ones),
        TEST(test_the_reads_of_a_client_that_has_gone_are_not_done),
        TEST(test_watchers_that_catch_up_on_large_values_take_turns),
        TEST(test_a_followers_connection_keeps_its_order),
        TEST(test_long_reads_do_not_pile_up_behind_a_commit),
        TEST(test_nothing_waits_through_a_change_of_role_or_a_shutdown),
        TEST(test_a_stream_of_middling_writes_waits_for_a_fold_that_is_behind),
    };
    return RUN_TESTS(tests, rig_start, rig_stop);
}
