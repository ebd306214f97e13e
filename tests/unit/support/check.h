/* CUnit assertions that show the values, and a main() whose exit status can be trusted.
 * A failed check ends its test, so none may stand in a callback of the code under test. */
#pragma once

#include <CUnit/CUnit.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CHECK(condition) check_int(!!(condition), true, #condition, __FILE__, __LINE__)
#define CHECK_INT(actual, expected) check_int(actual, expected, #actual, __FILE__, __LINE__)
/* Either may be NULL. */
#define CHECK_TEXT(actual, expected) check_text(actual, expected, #actual, __FILE__, __LINE__)
#define CHECK_HAS(actual, part) check_has(actual, part, #actual, __FILE__, __LINE__)

void check_int(int64_t actual, int64_t expected, const char *what, const char *file, int line);
void check_text(const char *actual, const char *expected, const char *what, const char *file,
                int line);
void check_has(const char *actual, const char *part, const char *what, const char *file, int line);

/* Frees `text` when the test ends, and returns it. */
char *keep(char *text);

/* What this test has logged so far, a line a message. */
const char *logged(void);

/* Frees what was kept and logged, between the rounds of a long test. */
void forget_kept(void);

/* clang-format off */
#define TEST(function) {#function, function}
/* clang-format on */

/* `before` and `after` surround each test, and may be NULL. Returns the exit status. */
#define RUN_TESTS(tests, before, after) \
    run_tests(__FILE__, tests, G_N_ELEMENTS(tests), before, after)
int run_tests(const char *name, const CU_TestInfo *tests, size_t count, void (*before)(void),
              void (*after)(void));
