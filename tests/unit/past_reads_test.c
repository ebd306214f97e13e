/* Reads of the past: how they take turns at the store. */
#include "pipeline/final/past_queue.h"
#include "tests/unit/support/rig.h"

enum { WAITING_MAX = 1000, KEPT_MS = 10 * MS_PER_S };

static GQueue asked;

static void ask(struct store *store G_GNUC_UNUSED, struct past_query *query)
{
    g_queue_push_tail(&asked, query);
}

static void start(void)
{
    rig_start();
    rig.store.store.read_past = ask;
    MUST(NULL, OP(OP_CREATE, "/a"));
}

static struct request *read_past(struct caller *caller, char *path)
{
    return submit(caller, OP(OP_GET, path, .read.in_past = true, .read.zxid = 0));
}

/* What the store is asked in the next turn. */
static struct past_query *take_question(void)
{
    tick();
    g_assert(asked.head);
    return g_queue_pop_head(&asked);
}

static void answer(struct past_query *query)
{
    query->state = state_new();
    query->done(query);
}

static void test_a_crowd_of_one_user_neither_delays_nor_shuts_out_another(void)
{
    struct caller *ann = caller_new("ann:secret"), *bob = caller_new("bob:secret");
    for (int i = 0; i < WAITING_MAX; i++)
        read_past(ann, "/");
    CHECK_OUTCOME(read_past(ann, "/"), "throttled");
    const struct request *other = read_past(bob, "/zookeeper");
    struct past_query *slow = take_question();
    answer(take_question());
    CHECK_OUTCOME(other, "ok");

    /* Ann is not given the desk that Bob has left. */
    tick();
    CHECK(!asked.head);
    other = read_past(bob, "/zookeeper");
    answer(take_question());
    CHECK_OUTCOME(other, "ok");
    answer(slow);
}

/* As the store does when it next looks. */
static void stop(struct past_query *query)
{
    CHECK(query->cancelled);
    query->failed = true;
    query->done(query);
}

static void test_the_later_of_two_long_reads_gives_way_to_a_third_user(void)
{
    struct caller *bob = caller_new("bob:secret");
    const struct request *earlier = read_past(caller_new("ann:secret"), "/");
    struct past_query *anns = take_question();
    const struct request *later = read_past(bob, "/zookeeper");
    read_past(bob, "/zookeeper/quota");
    struct past_query *bobs = take_question();
    stall_ms(MS_PER_S);
    CHECK(!bobs->cancelled);

    read_past(caller_new("cy:secret"), "/zookeeper/config");
    tick();
    stop(bobs);
    struct past_query *cys = take_question();
    CHECK_TEXT(cys->path, "/zookeeper/config");

    /* Bob has had a second, so his turn comes again only after two. */
    stall_ms(2 * MS_PER_S - 2 * RIG_TURN_MS);
    CHECK(!cys->cancelled);
    stall_ms(PAST_SLICE_MS + 8 * RIG_TURN_MS);
    stop(cys);
    bobs = take_question();
    CHECK_TEXT(bobs->path, "/zookeeper");
    CHECK(!bobs->cancelled && !bobs->failed && !anns->cancelled);
    answer(bobs);
    answer(anns);
    CHECK_OUTCOME(earlier, "ok");
    CHECK_OUTCOME(later, "ok");
}

static void test_an_answer_that_comes_before_the_store_can_stop_is_kept(void)
{
    read_past(caller_new("ann:secret"), "/");
    struct past_query *anns = take_question();
    const struct request *request = read_past(caller_new("bob:secret"), "/");
    struct past_query *bobs = take_question();
    read_past(caller_new("cy:secret"), "/");
    stall_ms(MS_PER_S);
    CHECK(bobs->cancelled);
    answer(bobs);
    CHECK_OUTCOME(request, "ok");
    answer(anns);
}

static void test_the_store_is_told_once_to_forget_when_nobody_asks(void)
{
    read_past(NULL, "/");
    answer(take_question());
    stall_ms(KEPT_MS - 2 * RIG_TURN_MS);
    CHECK(!asked.head);
    stall_ms(2 * RIG_TURN_MS);
    struct past_query *query = take_question();
    CHECK_INT(query->question, PAST_FORGET);
    query->done(query);
    stall_ms(2 * KEPT_MS);
    CHECK(!asked.head);
}

static void test_a_failure_or_a_zxid_before_the_log_is_refused(void)
{
    const struct request *unlucky = read_past(NULL, "/");
    const struct request *early = read_past(NULL, "/");
    struct past_query *query = take_question();
    query->failed = true;
    query->done(query);
    query = take_question();
    query->oldest_zxid = 1;
    query->done(query);
    CHECK_OUTCOME(unlucky, "unavailable");
    CHECK_OUTCOME(early, "compacted");
    CHECK_INT(early->results[0].oldest_zxid, 1);
}

static void test_nothing_is_read_for_a_client_that_has_gone(void)
{
    struct request *first = read_past(NULL, "/");
    pipeline_abandon(rig.pipeline, read_past(NULL, "/"));
    struct past_query *query = take_question();
    pipeline_abandon(rig.pipeline, first);
    tick();
    CHECK(query->cancelled && !asked.head);
    query->done(query);

    pipeline_abandon(rig.pipeline, submit(NULL, OP(OP_HISTORY, "/a", .scan.zxid = ZXID_NOW)));
    CHECK(((struct log_scan *)g_queue_peek_head(&rig.store.scans))->cancelled);
}

static void test_a_read_that_has_given_way_outranks_a_younger_one(void)
{
    read_past(caller_new("ann:secret"), "/");
    struct past_query *anns = take_question();
    read_past(caller_new("bob:secret"), "/zookeeper");
    struct past_query *bobs = take_question();
    read_past(caller_new("cy:secret"), "/zookeeper/config");
    stall_ms(PAST_SLICE_MS + RIG_TURN_MS);
    stop(bobs);
    struct past_query *cys = take_question();
    stall_ms(RIG_TURN_MS);
    answer(anns);
    bobs = take_question();

    read_past(caller_new("di:secret"), "/zookeeper/quota");
    stall_ms(PAST_SLICE_MS + RIG_TURN_MS);
    CHECK(cys->cancelled && !bobs->cancelled);
    answer(cys);
    answer(bobs);
    answer(take_question());
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_a_crowd_of_one_user_neither_delays_nor_shuts_out_another),
        TEST(test_the_later_of_two_long_reads_gives_way_to_a_third_user),
        TEST(test_an_answer_that_comes_before_the_store_can_stop_is_kept),
        TEST(test_the_store_is_told_once_to_forget_when_nobody_asks),
        TEST(test_a_failure_or_a_zxid_before_the_log_is_refused),
        TEST(test_nothing_is_read_for_a_client_that_has_gone),
        TEST(test_a_read_that_has_given_way_outranks_a_younger_one),
    };
    return RUN_TESTS(tests, start, rig_stop);
}
