#include "server/config.h"

#include "persistence/connection/credentials.h"
#include "persistence/private/private_program.h"
#include "pipeline/base/memory.h"
#include "pipeline/base/secret_file.h"
#include "server/arguments.h"
#include "server/settings.h"
#include "server/variables.h"

#include <stddef.h>
#include <string.h>
#include <unistd.h>

/* With its default settings, HAProxy takes up to six seconds to drop a server. */
enum { DRAIN_MS_DEFAULT = 7000 };

struct flag {
    const char *name;
    const char *placeholder; /* NULL for a switch. */
    const char *preset;      /* The default, as a user would write it. */
    const char *help;        /* NULL keeps it off the command line, which any user can read. */
    setting_parser *parse;
    size_t offset;
    size_t file_offset; /* A secret may come from a file, whose name is kept here. */
    struct range range;
    bool scales;         /* Its default shrinks with the memory. */
    bool locates_tree;   /* Every command takes these. */
    enum config_use use; /* The one command that takes any other. */
};

#define INTO(field) .offset = offsetof(struct config, field)
#define FILE_INTO(field) .file_offset = offsetof(struct config, field)

static const struct flag flags[] = {
    {"listen", "HOST:PORT", "127.0.0.1:7181", "Where to serve HTTP", setting_listen, INTO(listen)},
    {"zk-listen", "HOST:PORT", "off", "Where to serve ZooKeeper's client protocol",
     setting_listen_or_off, INTO(zk_listen)},
    {"zk-tls-listen", "HOST:PORT", "off", "Where to serve that protocol over TLS",
     setting_listen_or_off, INTO(zk_tls_listen)},
    {"peer-listen", "HOST:PORT", NULL, "Where to listen for other gateways (HTTP's port + 1)",
     setting_listen, INTO(peer_listen)},
    {"peer-advertise", "HOST:PORT", NULL, "The address by which other gateways reach this one",
     setting_advertise, INTO(peer_advertise)},
    {"name", "TEXT", NULL, "What to call this gateway, in place of the host's name", setting_text,
     INTO(name)},
    {"drain-ms", "N", NULL, "How long to serve on, unready, after SIGTERM; 7000 with --db",
     setting_count, INTO(drain_ms), .range = {0, 3600000}},

    {"db", "CONNINFO", NULL, "libpq string or URL; without it, a private PostgreSQL",
     setting_conninfo, INTO(db), FILE_INTO(db_file), .locates_tree = true},
    {"db-password", "TEXT", NULL, NULL, setting_text, INTO(db_password),
     FILE_INTO(db_password_file), .locates_tree = true},
    {"db-password-command", "COMMAND", NULL, "Prints the database's password, for each connection",
     setting_text, INTO(db_password_command), .locates_tree = true},
    {"schema", "NAME", "pgkeeper", "The schema that holds the tree", setting_schema, INTO(schema),
     .locates_tree = true},
    {"data-dir", "DIR", NULL, "The folder of the private PostgreSQL", setting_path, INTO(data_dir),
     .locates_tree = true},
    {"max-batch", "N", "1000", "Most transactions in one commit", setting_count, INTO(max_batch),
     .range = {1, 1000000}},
    {"snap-count", "N", "100000", "Take a snapshot after N/2 to N transactions", setting_count,
     INTO(snap_count), .range = {1, 1000000000}},
    {"retain-bytes", "SIZE", "1GiB", "Most log to keep behind the last snapshot", setting_bytes,
     INTO(retain_bytes), .range = {0, INT64_MAX}},
    {"retain-days", "N", "30", "Longest to keep that log", setting_count, INTO(retain_days),
     .range = {0, 36500}},
    {"lease-ms", "N", "1000", "How long a silent leader keeps its place", setting_count,
     INTO(lease_ms), .range = {100, 3600000}},
    {"require-standby", NULL, NULL, "Refuse writes while PostgreSQL has no synchronous standby",
     setting_switch, INTO(require_standby)},
    {"synchronous-failover", NULL, NULL, "Asynchronous replicas are never promoted at this site",
     setting_switch, INTO(synchronous_failover)},

    {"users-file", "FILE", NULL, "Admit only the users in this file", setting_path,
     INTO(users_file)},
    {"admin-password", "TEXT", NULL, NULL, setting_text, INTO(admin_password),
     FILE_INTO(admin_password_file)},
    {"allow-anonymous", NULL, NULL, "Listen beyond loopback without authentication", setting_switch,
     INTO(allow_anonymous)},
    {"zk-allow-anonymous", NULL, NULL, "Admit ZooKeeper clients without a user, under the ACLs",
     setting_switch, INTO(zk_allow_anonymous)},
    {"trusted-proxies", "NETWORK,...", NULL, "Believe these proxies about a client's address",
     setting_networks, INTO(trusted_proxies)},
    {"zk-words", "WORD,...", NULL, "Four-letter words to serve to anyone despite authentication",
     setting_words, INTO(zk_words)},
    {"zk-ensemble-names", "NAME,...", NULL,
     "Turn away ZooKeeper clients that name another ensemble", setting_list,
     INTO(zk_ensemble_names)},
    {"tls-cert", "FILE", NULL, "Serve HTTPS with this PEM certificate chain", setting_pem_path,
     INTO(tls_cert)},
    {"tls-key", "FILE", NULL, "The certificate's PEM key", setting_pem_path, INTO(tls_key)},
    {"tls-client-ca", "FILE", NULL, "Accept client certificates from these PEM authorities",
     setting_pem_path, INTO(tls_client_ca)},
    {"zk-client-cert-optional", NULL, NULL, "Admit anonymous ZooKeeper clients over TLS too",
     setting_switch, INTO(zk_client_cert_optional)},
    {"x509-super-user", "SUBJECT", NULL, "The client certificate that is an admin", setting_text,
     INTO(x509_super_user)},
    {"sasl-passwords", "FILE", NULL, "Accept SASL DIGEST-MD5 with these NAME:PASSWORD lines",
     setting_path, INTO(sasl_passwords)},
    {"sasl-keytab", "FILE", NULL, "Accept Kerberos with the keys in this file", setting_path,
     INTO(sasl_keytab)},
    {"sasl-remove-host", NULL, NULL, "Leave a principal's /HOST out of its sasl id", setting_switch,
     INTO(sasl_remove_host)},
    {"sasl-remove-realm", NULL, NULL, "Leave the default @REALM out of it", setting_switch,
     INTO(sasl_remove_realm)},
    {"sasl-super-user", "NAME", NULL, "The sasl id that is an admin", setting_text,
     INTO(sasl_super_user)},

    {"max-tree-bytes", "SIZE", NULL, "Most memory for nodes and sessions; a third of what there is",
     setting_bytes, INTO(max_tree_bytes), .range = {1, INT64_MAX}},
    {"max-connections", "N", "20000", "Most client connections on each port", setting_count,
     INTO(max_connections), .scales = true, .range = {1, 1000000}},
    {"max-pending-writes", "N", "50000", "Most writes that wait for a commit", setting_count,
     INTO(max_pending_writes), .range = {1, 100000000}},
    {"max-pending-bytes", "SIZE", "256MiB", "Most bytes that wait for a commit", setting_bytes,
     INTO(max_pending_bytes), .scales = true, .range = {1, INT64_MAX}},
    {"max-client-memory", "SIZE", "256MiB", "Most memory to hold for the clients of both ports",
     setting_bytes, INTO(max_client_memory), .scales = true, .range = {4 << 20, INT64_MAX}},
    {"user-max-sessions", "N", NULL, "Most sessions of one user", setting_count,
     INTO(user_max_sessions), .range = {1, 1000000000}},
    {"user-max-connections", "N", NULL, "Most connections of one user", setting_count,
     INTO(user_max_connections), .range = {1, 1000000000}},
    {"user-max-writes", "N", NULL, "Most writes a second by one user", setting_count,
     INTO(user_max_writes), .range = {1, 1000000000}},
    {"access-log", NULL, NULL, "Log every request", setting_switch, INTO(access_log)},
    {"slow-request-ms", "N", "1000", "Log a request that takes this long", setting_count,
     INTO(slow_request_ms), .range = {1, 3600000}},
    {"log-format", "text|json", "text", "The form of the log on stderr", setting_log_format,
     INTO(log_format)},

    {"now", NULL, NULL, "Free every lock at once, since no former holder is running",
     setting_switch, INTO(now), .use = CONFIG_TO_RESTORE},
    {"final", NULL, NULL, "Retire the tree, so that an import keeps its sessions and locks",
     setting_switch, INTO(final), .use = CONFIG_TO_BACK_UP},
    {"backup", "FILE", NULL, "What `pgkeeper backup` wrote, or - for stdin", setting_text,
     INTO(backup), .use = CONFIG_TO_IMPORT},
    {"zookeeper", "DIR", NULL, "The stopped server's dataDir, or its version-2", setting_path,
     INTO(zookeeper), .use = CONFIG_TO_IMPORT},
    {"zookeeper-logs", "DIR", NULL, "Its dataLogDir, if it has one", setting_path,
     INTO(zookeeper_logs), .use = CONFIG_TO_IMPORT},
    {"snapshot-only", NULL, NULL, "Read no log, and lose what came after the snapshot",
     setting_switch, INTO(snapshot_only), .use = CONFIG_TO_IMPORT},
    {"dry-run", NULL, NULL, "Check and report, and write nothing", setting_switch, INTO(dry_run),
     .use = CONFIG_TO_IMPORT},
    {"zookeeper", "DIR", NULL, "The dataDir to write, which must hold no tree", setting_path,
     INTO(zookeeper), .use = CONFIG_TO_EXPORT},
};

enum { FLAG_COUNT = G_N_ELEMENTS(flags) };

/* What the command line says of one flag. */
struct given {
    char *text;
    gboolean on;
};

static bool applies(const struct flag *flag, enum config_use use)
{
    return use == flag->use || flag->locates_tree;
}

static char *default_data_dir(void)
{
    return g_build_filename(geteuid() == 0 ? "/var/lib" : g_get_user_data_dir(), "pgkeeper", NULL);
}

static GOptionContext *new_context(enum config_use use)
{
    static const char *const summaries[] = {
        [CONFIG_TO_SERVE] = "Runs a gateway until SIGTERM or SIGINT.",
        [CONFIG_TO_RESTORE] =
            ("Run this after PostgreSQL's files were copied back, which gateways cannot tell.\n"
             "It ends all sessions and moves the zxid far forward. Locks pass on only after the\n"
             "longest session timeout."),
        [CONFIG_TO_BACK_UP] =
            "Writes the whole tree to FILE, or for - to stdout. Gateways may run.",
        [CONFIG_TO_IMPORT] = ("Fills an empty tree from a backup, or from the files of a stopped "
                              "ZooKeeper."),
        [CONFIG_TO_EXPORT] = "Writes the tree as a snapshot that ZooKeeper starts from.",
    };
    GOptionContext *context = g_option_context_new(use == CONFIG_TO_BACK_UP ? "FILE" : NULL);
    g_option_context_set_summary(context, summaries[use]);
    if (use != CONFIG_TO_SERVE)
        return context;
    g_autofree char *data_dir = default_data_dir();
    g_autofree char *notes = g_strdup_printf(
        "Defaults are in parentheses. That of --data-dir is %s.\n"
        "Every flag is also a variable: --snap-count is PGKEEPER_SNAP_COUNT. The flag wins.\n"
        "PGKEEPER_ADMIN_PASSWORD turns authentication on, and defines the user admin.\n"
        "It, PGKEEPER_DB and PGKEEPER_DB_PASSWORD can come from a file: add _FILE to the name.",
        data_dir);
    g_option_context_set_description(context, notes);
    return context;
}

static bool read_command_line(enum config_use use, char **arguments, struct given *given,
                              char **operand, GError **error)
{
    g_autoptr(GPtrArray) helps = g_ptr_array_new_with_free_func(g_free);
    GOptionEntry entries[FLAG_COUNT + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        const struct flag *flag = &flags[i];
        if (!flag->help || !applies(flag, use))
            continue;
        char *help = flag->preset ? g_strdup_printf("%s (%s)", flag->help, flag->preset)
                                  : g_strdup(flag->help);
        g_ptr_array_add(helps, help);
        entries[count++] = (GOptionEntry){
            .long_name = flag->name,
            /* GLib passes a file name's bytes as they are, whatever the locale. */
            .arg = flag->placeholder ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
            .arg_data = flag->placeholder ? (void *)&given[i].text : &given[i].on,
            .description = help,
            .arg_description = flag->placeholder,
        };
    }
    g_autoptr(GOptionContext) context = new_context(use);
    return arguments_parse(context, entries, arguments, use == CONFIG_TO_BACK_UP ? operand : NULL,
                           error);
}

static char *variable_name(const struct flag *flag)
{
    g_autofree char *upper = g_strdelimit(g_ascii_strup(flag->name, -1), "-", '_');
    return g_strconcat("PGKEEPER_", upper, NULL);
}

static bool set_value(struct config *config, const struct flag *flag, const char *text,
                      GError **error)
{
    /* Secrets and files of variables often bring their line's end along. */
    g_autofree char *value = g_strdup(text);
    for (size_t size = strlen(value); size && strchr("\r\n", value[size - 1]); size--)
        value[size - 1] = '\0';
    if (!value[strspn(value, " \t")])
        return arguments_refuse(error, "the value is empty");
    return flag->parse(value, flag->range, (char *)config + flag->offset, error);
}

static bool read_from_file(struct config *config, const struct flag *flag, const char *variable,
                           GError **error)
{
    char **file = (char **)((char *)config + flag->file_offset);
    setting_path(g_getenv(variable), flag->range, file, NULL);
    g_autofree char *text = secret_file_read(*file, error);
    bool sound = text && set_value(config, flag, text, error);
    g_prefix_error(error, "%s: ", variable);
    return sound;
}

static bool read_flag(struct config *config, const struct flag *flag, const struct given *given,
                      GError **error)
{
    const char *text = given->on ? "true" : given->text;
    if (text && g_str_has_prefix(text, "--"))
        return arguments_refuse(error, "--%s: the value is missing", flag->name);
    g_autofree char *variable = variable_name(flag);
    const char *inherited = text ? NULL : g_getenv(variable);
    g_autofree char *file_variable = g_strconcat(variable, "_FILE", NULL);
    if (!text && flag->file_offset && g_getenv(file_variable))
        return inherited ? arguments_refuse(error, "%s and %s exclude each other", variable,
                                            file_variable)
                         : read_from_file(config, flag, file_variable, error);
    if (!text)
        text = inherited ? inherited : flag->preset;
    if (!text || set_value(config, flag, text, error))
        return true;
    if (!inherited)
        g_prefix_error(error, "--%s: ", flag->name);
    else if (flag->help)
        g_prefix_error(error, "%s (--%s): ", variable, flag->name);
    else
        g_prefix_error(error, "%s: ", variable);
    return false;
}

static bool check_exposure(const struct config *config, const char *flag,
                           const struct address *address, GError **error)
{
    if (!address->host || address_is_loopback(address))
        return true;
    g_autofree char *text = address_format(address);
    bool needs_certificate = address == &config->zk_tls_listen && config->tls_client_ca &&
                             !config->zk_client_cert_optional;
    if (!config->users_file && !config->admin_password && !config->allow_anonymous &&
        !needs_certificate)
        return arguments_refuse(error,
                                "%s %s is open to other machines: set --users-file or "
                                "PGKEEPER_ADMIN_PASSWORD, or admit anyone with --allow-anonymous",
                                flag, text);
    if (!config->db && !config->data_dir)
        return arguments_refuse(error,
                                "%s %s is open to other machines: say where the tree is, with --db "
                                "or --data-dir, so that replicas do not each start their own",
                                flag, text);
    return true;
}

static bool check_needs(const struct config *config, GError **error)
{
    const struct {
        bool given, met;
        const char *sentence;
    } needs[] = {
        {config->tls_cert || config->tls_key, config->tls_cert && config->tls_key,
         "--tls-cert and --tls-key need each other"},
        {config->zk_tls_listen.host, config->tls_cert,
         "--zk-tls-listen needs --tls-cert and --tls-key"},
        {config->tls_client_ca, config->tls_cert, "--tls-client-ca needs --tls-cert and --tls-key"},
        {config->x509_super_user, config->tls_client_ca, "--x509-super-user needs --tls-client-ca"},
        {config->sasl_super_user, config->sasl_passwords || config->sasl_keytab,
         "--sasl-super-user needs --sasl-passwords or --sasl-keytab"},
        {config->sasl_remove_host || config->sasl_remove_realm, config->sasl_keytab,
         "--sasl-remove-host and --sasl-remove-realm need --sasl-keytab"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        if (needs[i].given && !needs[i].met)
            return arguments_refuse(error, "%s", needs[i].sentence);
    }
    return true;
}

static bool check_together(struct config *config, enum config_use use, GError **error)
{
    if (use == CONFIG_TO_BACK_UP && (!config->backup || !*config->backup))
        return arguments_refuse(error, "name the file to write");
    if (config->backup && (config->zookeeper || config->zookeeper_logs || config->snapshot_only))
        return arguments_refuse(error, "--backup excludes the flags for ZooKeeper's files");
    if (use == CONFIG_TO_IMPORT && !config->backup && !config->zookeeper)
        return arguments_refuse(
            error, "name a backup with --backup, or ZooKeeper's dataDir with --zookeeper");
    if (use == CONFIG_TO_EXPORT && !config->zookeeper)
        return arguments_refuse(error, "name ZooKeeper's dataDir, with --zookeeper");
    if (config->snapshot_only && config->zookeeper_logs)
        return arguments_refuse(error, "--snapshot-only and --zookeeper-logs exclude each other");
    if (config->db_password && config->db_password_command)
        return arguments_refuse(
            error, "PGKEEPER_DB_PASSWORD and --db-password-command exclude each other");
    if ((config->db_password || config->db_password_command) && !config->db)
        return arguments_refuse(error, "there is a password for the database, but no --db");
    /* The --db may come unseen from the environment, and these commands cannot be undone. */
    if (config->backup && config->db && config->data_dir && !g_getenv("PGKEEPER_DATA_DIR"))
        return arguments_refuse(error, "--data-dir and --db (or PGKEEPER_DB) exclude each other");
    if (use != CONFIG_TO_SERVE)
        return config->db || config->data_dir || config->dry_run ||
               arguments_refuse(error, "say where the tree is, with --db or --data-dir");
    if (config->listen.port == UINT16_MAX && !config->peer_listen.host)
        return arguments_refuse(error, "no port follows that of --listen, so set --peer-listen");
    return check_exposure(config, "--listen", &config->listen, error) &&
           check_exposure(config, "--zk-listen", &config->zk_listen, error) &&
           check_exposure(config, "--zk-tls-listen", &config->zk_tls_listen, error) &&
           check_needs(config, error);
}

static bool check_variables(GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++) {
        char *variable = variable_name(flag);
        g_ptr_array_add(known, variable);
        if (flag->file_offset)
            g_ptr_array_add(known, g_strconcat(variable, "_FILE", NULL));
    }
    g_ptr_array_add(known, g_strdup(PRIVATE_PROGRAMS_VARIABLE));
    g_ptr_array_add(known, NULL);
    return variables_check((const char *const *)known->pdata, error);
}

/* libpq's PGPASSWORD is a secret too, so it gets the _FILE form that libpq lacks. */
static void use_credentials(const struct config *config)
{
    struct credential_sources sources = {.conninfo_file = config->db_file,
                                         .password =
                                             config->db_password_file ? NULL : config->db_password,
                                         .password_file = config->db_password_file,
                                         .password_command = config->db_password_command};
    if (config->db && !config->db_password && !config->db_password_command)
        sources.password_file = g_getenv("PGPASSWORD_FILE");
    credentials_use(&sources);
}

static bool has_default(const struct flag *flag, const struct given *given)
{
    g_autofree char *variable = variable_name(flag);
    return !given->text && !g_getenv(variable);
}

static void fit_to_memory(struct config *config, const struct given *given)
{
    memory_discover(!config->db);
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        int64_t *setting = G_STRUCT_MEMBER_P(config, flags[i].offset);
        if (flags[i].scales && has_default(&flags[i], &given[i]))
            *setting = (int64_t)memory_scale((size_t)*setting);
    }
    memory_note_client_budget((size_t)config->max_client_memory);
    if (!config->max_tree_bytes)
        config->max_tree_bytes = (int64_t)(memory_limit() / MEMORY_PARTS_FOR_A_TREE);
}

bool config_read(struct config *config, enum config_use use, char **arguments, GError **error)
{
    *config = (struct config){.drain_ms = -1};
    struct given given[FLAG_COUNT] = {0};
    bool sound =
        read_command_line(use, arguments, given, &config->backup, error) && check_variables(error);
    for (size_t i = 0; sound && i < FLAG_COUNT; i++)
        sound = !applies(&flags[i], use) || read_flag(config, &flags[i], &given[i], error);
    if (sound && use == CONFIG_TO_SERVE)
        fit_to_memory(config, given);
    for (size_t i = 0; i < FLAG_COUNT; i++)
        g_free(given[i].text);
    if (!sound || !check_together(config, use, error))
        return false;
    use_credentials(config);
    /* With a private PostgreSQL there is no other gateway for a balancer to turn to. */
    if (config->drain_ms < 0)
        config->drain_ms = config->db ? DRAIN_MS_DEFAULT : 0;
    if (config->db)
        g_clear_pointer(&config->data_dir, g_free);
    else if (!config->data_dir && use == CONFIG_TO_SERVE)
        config->data_dir = default_data_dir();
    return true;
}

void config_clear(struct config *config)
{
    g_free(config->listen.host);
    g_free(config->zk_listen.host);
    g_free(config->zk_tls_listen.host);
    g_free(config->peer_listen.host);
    g_free(config->peer_advertise.host);
    g_free(config->name);
    g_free(config->db);
    g_free(config->db_file);
    g_free(config->db_password);
    g_free(config->db_password_file);
    g_free(config->db_password_command);
    g_free(config->admin_password_file);
    g_free(config->schema);
    g_free(config->data_dir);
    g_free(config->backup);
    g_free(config->zookeeper);
    g_free(config->zookeeper_logs);
    g_free(config->users_file);
    g_clear_pointer(&config->trusted_proxies, g_array_unref);
    g_free(config->admin_password);
    g_free(config->tls_cert);
    g_free(config->tls_key);
    g_free(config->tls_client_ca);
    g_free(config->sasl_passwords);
    g_free(config->sasl_keytab);
    g_free(config->sasl_super_user);
    g_free(config->x509_super_user);
    g_strfreev(config->zk_ensemble_names);
    g_strfreev(config->zk_words);
    *config = (struct config){0};
}
