/* What the flags' values become. The system tests have the command as a whole. */
#include "pipeline/model/limits.h"
#include "server/config.h"
#include "tests/unit/support/check.h"

static struct config config;

/* Returns the error's message, or NULL. */
static const char *read_flags(const char *flags)
{
    g_auto(GStrv) arguments = NULL;
    CHECK(g_shell_parse_argv(keep(g_strconcat("serve ", flags, NULL)), NULL, &arguments, NULL));
    g_autoptr(GError) error = NULL;
    config_clear(&config);
    return config_read(&config, CONFIG_TO_SERVE, arguments, &error)
               ? NULL
               : keep(g_strdup(error->message));
}

static void clear_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "PGKEEPER_"))
            g_unsetenv(*name);
}

static void test_the_defaults(void)
{
    CHECK_TEXT(read_flags(""), NULL);
    CHECK_TEXT(keep(address_format(&config.listen)), "127.0.0.1:7181");
    CHECK(!config.zk_listen.host && !config.peer_listen.host && !config.db);
    CHECK_TEXT(config.schema, "pgkeeper");
    CHECK(g_path_is_absolute(config.data_dir) && g_str_has_suffix(config.data_dir, "/pgkeeper"));
    CHECK_INT(config.max_batch, 1000);
    CHECK_INT(config.snap_count, 100000);
    CHECK_INT(config.retain_bytes, 1024 * MIB);
    CHECK_INT(config.retain_days, 30);
    CHECK_INT(config.lease_ms, 1000);
    CHECK_INT(config.max_connections, 20000);
    CHECK_INT(config.max_pending_writes, 50000);
    CHECK_INT(config.max_pending_bytes, 256 * MIB);
}

/* -1 if it is refused. */
static int64_t size_of(const char *text)
{
    return read_flags(keep(g_strdup_printf("--retain-bytes='%s'", text))) ? -1
                                                                          : config.retain_bytes;
}

static void test_sizes(void)
{
    CHECK_INT(size_of("0"), 0);
    CHECK_INT(size_of("512B"), 512);
    CHECK_INT(size_of("64k"), 64 * KIB);
    CHECK_INT(size_of("3 MiB"), 3 * MIB);
    CHECK_INT(size_of("2Gi"), 2LL << 30);
    CHECK_INT(size_of("8388607TB"), 8388607LL << 40);
    const char *refused[] = {"8388608T", "G", "1.5G", "-1K", "1KK", "1iB", "0x10"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        CHECK_INT(size_of(refused[i]), -1);
}

static void test_variables_may_bring_any_case_and_a_line_ending(void)
{
    g_setenv("PGKEEPER_ALLOW_ANONYMOUS", "True\r", true);
    g_setenv("PGKEEPER_LOG_FORMAT", "JSON", true);
    g_setenv("PGKEEPER_ADMIN_PASSWORD", " sésame \r\n", true);
    g_setenv("PGKEEPER_SNAP_COUNT", "overruled", true);
    CHECK_TEXT(read_flags("--snap-count 5"), NULL);
    CHECK(config.allow_anonymous && config.log_format == LOG_FORMAT_JSON);
    CHECK_TEXT(config.admin_password, " sésame ");
    CHECK_INT(config.snap_count, 5);
}

static void test_a_flag_is_not_taken_for_a_value(void)
{
    CHECK_TEXT(read_flags("--data-dir --allow-anonymous"), "--data-dir: the value is missing");
}

static void test_only_loopback_needs_no_guard(void)
{
    const char *inside[] = {"127.0.0.1", "127.9.9.9", "[::1]", "[::ffff:127.0.0.1]"};
    const char *outside[] = {"0.0.0.0", "0", "[::]", "128.0.0.1", "[::ffff:192.0.2.1]"};
    for (size_t i = 0; i < G_N_ELEMENTS(inside); i++)
        CHECK_TEXT(read_flags(keep(g_strdup_printf("--listen %s:1", inside[i]))), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(outside); i++)
        CHECK_HAS(read_flags(keep(g_strdup_printf("--zk-listen %s:1", outside[i]))),
                  "--allow-anonymous");
    CHECK_TEXT(read_flags("--listen [::]:1 --users-file users --data-dir data"), NULL);
    CHECK_TEXT(keep(address_format(&config.listen)), "[::]:1");
    CHECK_HAS(read_flags("--peer-advertise 0.0.0.0:1"), "names no machine");
}

static void test_no_refusal_shows_a_password(void)
{
    const char *lines[] = {
        "--db postgresql://app:hunter2%zz@db/x",
        "--db postgresql://app:hunter2@[::1/x",
        "--db postgresql://app:hunter2/more@db/x",
        "--db postgresql://app:a@hunter2@db/x",
        "--db 'password=a hunter2'",
        "--db 'password=a hunter2=b'",
        "--db mysql://app:hunter2@db/x",
        "--db host=db password=hunter2",
        "--bd=postgresql://app:hunter2@db/x",
        "--admin-password=hunter2",
        "postgresql://app:hunter2@db/x",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const char *refusal = read_flags(lines[i]);
        CHECK(refusal);
        CHECK_TEXT(strstr(refusal, "hunter2"), NULL);
    }
    CHECK_TEXT(read_flags("--db postgresql://app:a%40b%2Fc@one:1,[::1]:2/x"), NULL);
    CHECK_TEXT(read_flags("--db 'host=/run/a@b password=a@b/c'"), NULL);
}

int main(void)
{
    static const CU_TestInfo tests[] = {
        TEST(test_the_defaults),
        TEST(test_sizes),
        TEST(test_variables_may_bring_any_case_and_a_line_ending),
        TEST(test_a_flag_is_not_taken_for_a_value),
        TEST(test_only_loopback_needs_no_guard),
        TEST(test_no_refusal_shows_a_password),
    };
    return RUN_TESTS(tests, clear_environment, NULL);
}
