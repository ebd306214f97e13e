#include "server/secrets.h"

bool secrets_load(struct secrets *secrets, const struct config *config, struct users *users,
                  GError **error)
{
    *secrets = (struct secrets){.config = config, .users = users};
    if (config->tls_cert) {
        secrets->tls = tls_load(
            (struct tls_files){config->tls_cert, config->tls_key, config->tls_client_ca}, error);
        if (!secrets->tls)
            return false;
    }
    if (!config->sasl_passwords && !config->sasl_keytab)
        return true;
    secrets->sasl = sasl_load((struct sasl_options){.passwords_file = config->sasl_passwords,
                                                    .keytab = config->sasl_keytab,
                                                    .remove_host = config->sasl_remove_host,
                                                    .remove_realm = config->sasl_remove_realm},
                              error);
    return secrets->sasl != NULL;
}

void secrets_clear(struct secrets *secrets)
{
    g_clear_pointer(&secrets->tls, tls_free);
    g_clear_pointer(&secrets->sasl, sasl_free);
}

static void report(bool reloaded, const char *what, const char *kept, GError **error)
{
    if (reloaded)
        g_message("read %s again", what);
    else
        g_warning("%s: %s", kept, (*error)->message);
    g_clear_error(error);
}

void secrets_reload(void *context)
{
    const struct secrets *secrets = context;
    const char *passwords = secrets->config->sasl_passwords;
    GError *error = NULL;
    if (!secrets->users && !secrets->tls && !passwords)
        g_message("ignoring SIGHUP: there is no users file or certificate to read again");
    if (secrets->users)
        report(users_reload(secrets->users, &error), "the users file",
               "the users stay as they were", &error);
    if (secrets->tls)
        report(tls_reload(secrets->tls, &error), "the certificates",
               "the certificates stay as they were", &error);
    if (passwords)
        report(sasl_reload(secrets->sasl, &error), "the SASL passwords",
               "the SASL passwords stay as they were", &error);
}
