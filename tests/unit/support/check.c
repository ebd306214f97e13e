#include "tests/unit/support/check.h"

#include <CUnit/Basic.h>
#include <inttypes.h>
#include <stdlib.h>

static GPtrArray *kept;
static GString *messages;
static const CU_TestInfo *next_test;
static void (*before_each)(void);
static void (*after_each)(void);

char *keep(char *text)
{
    g_ptr_array_add(kept, text);
    return text;
}

void forget_kept(void)
{
    g_ptr_array_set_size(kept, 0);
    g_string_truncate(messages, 0);
}

/* `complaint` is NULL if all is well. */
static void report(char *complaint, const char *file, int line)
{
    CU_assertImplementation(!complaint, (unsigned)line, complaint ? keep(complaint) : "", file, "",
                            CU_TRUE);
}

void check_int(int64_t actual, int64_t expected, const char *what, const char *file, int line)
{
    report(actual == expected
               ? NULL
               : g_strdup_printf("%s is %" PRId64 ", not %" PRId64, what, actual, expected),
           file, line);
}

static const char *shown(const char *text)
{
    return text ? text : "(null)";
}

void check_text(const char *actual, const char *expected, const char *what, const char *file,
                int line)
{
    report(g_strcmp0(actual, expected) == 0
               ? NULL
               : g_strdup_printf("%s is\n'%s', not\n'%s'", what, shown(actual), shown(expected)),
           file, line);
}

void check_has(const char *actual, const char *part, const char *what, const char *file, int line)
{
    report(actual && strstr(actual, part)
               ? NULL
               : g_strdup_printf("%s is '%s', which lacks '%s'", what, shown(actual), part),
           file, line);
}

static void note_message(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                         const char *message, G_GNUC_UNUSED void *context)
{
    g_string_append_printf(messages, "%s\n", message);
}

const char *logged(void)
{
    return messages->str;
}

/* Unlike CUnit's own teardown, `after_each` may check, and is left out after a failure. */
static void run_next_test(void)
{
    const CU_TestInfo *test = next_test++;
    forget_kept();
    if (before_each)
        before_each();
    test->pTestFunc();
    if (after_each)
        after_each();
}

int run_tests(const char *name, const CU_TestInfo *tests, size_t count, void (*before)(void),
              void (*after)(void))
{
    kept = g_ptr_array_new_with_free_func(g_free);
    messages = g_string_new(NULL);
    next_test = tests;
    before_each = before;
    after_each = after;
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_WARNING, note_message, NULL);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);

    CU_set_error_action(CUEA_ABORT);
    CU_initialize_registry();
    CU_pSuite suite = CU_add_suite(name, NULL, NULL);
    for (size_t i = 0; i < count; i++)
        CU_add_test(suite, tests[i].pName, run_next_test);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    /* Its result says nothing of failed assertions, and the cleanup forgets them. */
    bool passed = CU_basic_run_tests() == CUE_SUCCESS && CU_get_number_of_failures() == 0 &&
                  CU_get_number_of_tests_run() == count;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
