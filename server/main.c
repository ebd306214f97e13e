/* Picks the command, and turns its outcome into a message and an exit status. */
#include "persistence/private_postgres.h"
#include "persistence/restore.h"
#include "server/arguments.h"
#include "server/config.h"
#include "server/log.h"
#include "server/moving.h"
#include "server/serve.h"
#include "server/user.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const char OVERVIEW[] =
    "pgkeeper is ZooKeeper's coordination service behind a REST API, stored in PostgreSQL.\n"
    "\n"
    "Usage:\n"
    "  pgkeeper serve [FLAG...]      Run a gateway\n"
    "  pgkeeper user NAME [FLAG...]  Print a line for the users file\n"
    "  pgkeeper restored [FLAG...]   Make a tree safe to serve after PostgreSQL lost commits\n"
    "  pgkeeper import [FLAG...]     Fill an empty tree from a stopped ZooKeeper's files\n"
    "  pgkeeper export [FLAG...]     Write a snapshot that ZooKeeper starts from\n"
    "  pgkeeper --version\n"
    "\n"
    "Each command lists its flags with --help.\n";

static bool load_users(const struct config *config, struct users **users, GError **error)
{
    if (!config->users_file && !config->admin_password)
        return true;
    *users = users_load(config->users_file, config->admin_password, error);
    g_prefix_error(error, "--users-file: ");
    return *users != NULL;
}

static int serve_command(char **arguments, GError **error)
{
    struct config config;
    struct users *users = NULL;
    int status = EXIT_USAGE;
    if (config_read(&config, CONFIG_TO_SERVE, arguments, error) &&
        load_users(&config, &users, error)) {
        log_start(config.log_format);
        status = serve(&config, users);
    }
    users_free(users);
    config_clear(&config);
    return status;
}

static int64_t restore_private(const struct config *config, GError **error)
{
    if (!private_postgres_exists(config->data_dir)) {
        arguments_refuse(error, "there is no database in %s", config->data_dir);
        return 0;
    }
    struct private_postgres *postgres = private_postgres_start(config->data_dir, error);
    if (!postgres)
        return 0;
    int64_t zxid = 0;
    if (private_postgres_wait(postgres, error))
        zxid = restore_tree(private_postgres_conninfo(postgres), config->schema, error);
    private_postgres_stop(postgres);
    return zxid;
}

static int restored_command(char **arguments, GError **error)
{
    struct config config;
    int status = EXIT_USAGE;
    if (config_read(&config, CONFIG_TO_RESTORE, arguments, error)) {
        log_start(config.log_format);
        int64_t zxid = config.db ? restore_tree(config.db, config.schema, error)
                                 : restore_private(&config, error);
        if (zxid)
            printf("All sessions have ended, and the zxid is now %" PRId64 ".\n", zxid);
        status = zxid ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    config_clear(&config);
    return status;
}

static int help_command(G_GNUC_UNUSED char **arguments, G_GNUC_UNUSED GError **error)
{
    fputs(OVERVIEW, stdout);
    return EXIT_SUCCESS;
}

static int version_command(G_GNUC_UNUSED char **arguments, G_GNUC_UNUSED GError **error)
{
    puts("pgkeeper " PGKEEPER_VERSION);
    return EXIT_SUCCESS;
}

static const struct command {
    const char *name;
    int (*run)(char **arguments, GError **error);
} commands[] = {
    {"serve", serve_command},   {"user", user_command},     {"restored", restored_command},
    {"import", import_command}, {"export", export_command}, {"--help", help_command},
    {"-h", help_command},       {"help", help_command},     {"--version", version_command},
};

static int run(const struct command *command, char **arguments)
{
    g_autofree char *name = g_strconcat("pgkeeper ", command->name, NULL);
    g_set_prgname(name);
    g_autoptr(GError) error = NULL;
    int status = command->run(arguments, &error);
    if (error)
        fprintf(stderr, "%s: %s\n", name, g_strchomp(error->message));
    if (error && status == EXIT_USAGE)
        fprintf(stderr, "See '%s --help'.\n", name);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "%s: cannot write the output: %s\n", name, g_strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}

/* GLib would convert its help to the C locale's ASCII, with a "?" for each ellipsis. */
static void print_as_utf8(const char *text)
{
    fputs(text, stdout);
}

int main(int argc, char **argv)
{
    g_set_print_handler(print_as_utf8);
    signal(SIGPIPE, SIG_IGN);
    /* If our parent left it ignored, the exit status of PostgreSQL's programs would be lost. */
    signal(SIGCHLD, SIG_DFL);

    if (argc > 1) {
        for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
            if (g_str_equal(argv[1], commands[i].name))
                return run(&commands[i], argv + 1);
        g_autofree char *word = g_strdelimit(g_strdup(argv[1]), "=:", '\0');
        fprintf(stderr, "pgkeeper: there is no command '%s'\n\n", word);
    }
    fputs(OVERVIEW, stderr);
    return EXIT_USAGE;
}
