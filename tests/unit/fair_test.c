/* Users share a queue and a limit evenly. */
#include "pipeline/base/fair.h"
#include "tests/unit/support/check.h"

enum { ANN, BOB, CROWD = 100 };

static struct fair_queue queue;
static struct fair_item crowd[CROWD], other;

static void start(void)
{
    fair_queue_init(&queue);
}

static void stop(void)
{
    while (fair_queue_pop(&queue))
        continue;
    fair_queue_clear(&queue);
}

static void push_crowd(size_t work)
{
    for (size_t i = 0; i < CROWD; i++)
        fair_queue_push(&queue, &crowd[i], ANN, work);
}

static int pops_before(const struct fair_item *item)
{
    int count = 0;
    while (fair_queue_pop(&queue) != item)
        count++;
    return count;
}

static void test_another_users_item_passes_a_crowd(void)
{
    push_crowd(10);
    fair_queue_push(&queue, &other, BOB, 10);
    CHECK_INT(fair_queue_length_of(&queue, ANN), CROWD);
    CHECK_INT(pops_before(&other), 1);
    for (size_t i = 1; i < CROWD; i++)
        CHECK(fair_queue_pop(&queue) == &crowd[i]);
}

static void test_users_get_equal_work_and_not_equal_numbers(void)
{
    push_crowd(10);
    for (int round = 0; round < 3; round++) {
        fair_queue_push(&queue, &other, BOB, 200);
        CHECK(abs(pops_before(&other) - 20) <= 1); /* The twentieth ends with it. */
    }
}

static void test_a_users_short_items_do_not_starve_its_long_one(void)
{
    fair_queue_push(&queue, &other, ANN, 100);
    int passed = 0;
    do
        fair_queue_push(&queue, &crowd[passed++], ANN, 10);
    while (passed < CROWD && fair_queue_pop(&queue) != &other);
    CHECK(passed > 1 && passed < CROWD / 2);
}

static void test_an_item_can_leave(void)
{
    fair_queue_push(&queue, &other, BOB, 1);
    push_crowd(10);
    fair_queue_remove(&queue, &other);
    fair_queue_remove(&queue, &other);
    CHECK_INT(queue.length, CROWD);
    CHECK(fair_queue_pop(&queue) == &crowd[0]);
}

static void test_a_full_room_still_takes_a_modest_user(void)
{
    struct shares shares;
    shares_init(&shares, 160);
    shares_take(&shares, ANN, 159);
    CHECK(!shares_are_spent(&shares, ANN));
    shares_take(&shares, ANN, 1);
    CHECK(shares_are_spent(&shares, ANN) && !shares_are_spent(&shares, BOB));
    unsigned user = BOB;
    for (; !shares_are_spent(&shares, user); user++)
        shares_take(&shares, user, 10);
    CHECK_INT(shares.total, 200);
    shares_give_back(&shares, ANN, 160);
    CHECK(!shares_are_spent(&shares, ANN));
    shares_clear(&shares);
}

static void test_one_who_overshoots_the_room_leaves_the_reserve(void)
{
    struct shares shares;
    shares_init(&shares, 160);
    shares_take(&shares, ANN, 1000);
    for (int i = 0; i < 100; i++) {
        CHECK(!shares_are_spent(&shares, BOB));
        shares_take(&shares, BOB, 5);
        shares_give_back(&shares, BOB, 5);
    }
    for (unsigned user = BOB; !shares_are_spent(&shares, user); user++)
        shares_take(&shares, user, 10);
    CHECK_INT(shares.total, 1040);
    shares_clear(&shares);
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_another_users_item_passes_a_crowd),
        TEST(test_users_get_equal_work_and_not_equal_numbers),
        TEST(test_a_users_short_items_do_not_starve_its_long_one),
        TEST(test_an_item_can_leave),
        TEST(test_a_full_room_still_takes_a_modest_user),
        TEST(test_one_who_overshoots_the_room_leaves_the_reserve),
    };
    return RUN_TESTS(tests, start, stop);
}
