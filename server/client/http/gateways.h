/* Where the gateways are, and what to show them. */
#pragma once

#include "server/settings.h"

#include <curl/curl.h>

#define GATEWAY_PORT_DEFAULT "7181"
#define GATEWAY_URL_DEFAULT "http://127.0.0.1:" GATEWAY_PORT_DEFAULT

/* It owns its strings. All but `urls` may stay NULL. */
typedef struct gateways {
    char **urls; /* Without a slash at the end. */
    char *user, *password;
    char *cacert, *cert, *key; /* Names of files. */
} Gateways;

setting_parser gateways_parse_urls;          /* For `urls`. */
setting_parser gateways_parse_password_file; /* For `password`. */
setting_parser gateways_parse_pem_file;      /* For the last three. */

/* Fills in what no flag gave, and refuses what does not go together. */
bool gateways_complete(struct gateways *gateways, GError **error);

/* A handle for `target` at one of them, with the credentials and the settings of TLS. */
CURL *gateways_open(const struct gateways *gateways, size_t index, const char *target);

void gateways_free(struct gateways *gateways);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gateways, gateways_free)
