/* Long pieces of work are kept apart, and no part of the loop is shut out. */
#include "server/pace.h"
#include "tests/unit/support/check.h"

enum { PARTS = 3, TURNS = 1000 };

static int pieces[PARTS];
static int64_t least_gap_us;

/* Every part always has a long piece to do, and quick work besides. */
static void run_turns(int64_t quick_us)
{
    struct pace pace = {0};
    int64_t now_us = 0, piece_ended_us = -PACE_LONG_US;
    memset(pieces, 0, sizeof pieces);
    least_gap_us = INT64_MAX;
    for (int turn = 0; turn < TURNS; turn++) {
        pace_begin_turn(&pace, now_us);
        for (int part = 0; part < PARTS; part++) {
            now_us += quick_us;
            if (!pace.resting) {
                pieces[part]++;
                least_gap_us = MIN(least_gap_us, now_us - piece_ended_us);
                piece_ended_us = now_us += PACE_LONG_US;
            }
            pace_end_part(&pace, part, now_us);
        }
    }
}

static void test_a_rest_follows_each_long_piece(void)
{
    run_turns(PACE_REST_US / 100);
    CHECK(least_gap_us >= PACE_REST_US && least_gap_us < 2 * (int64_t)PACE_REST_US);
}

static void test_the_parts_take_turns_however_long_the_quick_work(void)
{
    run_turns(PACE_LONG_US);
    for (int part = 0; part < PARTS; part++)
        CHECK_INT(pieces[part], TURNS / (PARTS + 1));
}

static void test_quick_parts_and_sleep_cause_no_rest(void)
{
    struct pace pace = {0};
    pace_begin_turn(&pace, 100 * (int64_t)PACE_LONG_US);
    for (int part = 0; part < PARTS; part++) {
        pace_end_part(&pace, part, pace.part_began_us + PACE_LONG_US - 1);
        CHECK(!pace.resting);
    }
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_a_rest_follows_each_long_piece),
        TEST(test_the_parts_take_turns_however_long_the_quick_work),
        TEST(test_quick_parts_and_sleep_cause_no_rest),
    };
    return RUN_TESTS(tests, NULL, NULL);
}
