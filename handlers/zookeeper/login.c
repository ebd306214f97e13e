#include "handlers/zookeeper/login.h"

#include <arpa/inet.h>

/* A listed user's credential. It is kept so that a reload of the users need not disconnect those
 * whom it does not concern, which would make each of them give up its locks. */
struct login {
    char *secret;
    size_t size;
    enum verdict verdict;
};

static void login_clear(void *data)
{
    struct login *login = data;
    explicit_bzero(login->secret, login->size);
    g_free(login->secret);
}

static void remember(struct zk_connection *connection, struct span credential, enum verdict verdict)
{
    if (!connection->logins) {
        connection->logins = g_array_new(false, false, sizeof(struct login));
        g_array_set_clear_func(connection->logins, login_clear);
    }
    for (size_t i = 0; i < connection->logins->len; i++) {
        const struct login *known = &g_array_index(connection->logins, struct login, i);
        if (known->size == credential.size &&
            secret_equal(known->secret, credential.data, known->size))
            return;
    }
    struct login login = {g_memdup2(credential.data, credential.size), credential.size, verdict};
    g_array_append_val(connection->logins, login);
}

static bool is_scheme(struct span scheme, const char *name)
{
    return scheme.size == strlen(name) && memcmp(scheme.data, name, scheme.size) == 0;
}

static struct request *refuse(struct zk_connection *connection, const char *cause)
{
    connection->server->auth_failures++;
    zk_connection_fail(connection, "authentication failed: %s", cause);
    return zk_call_answered(ZK_AUTH_FAILED, NULL);
}

static struct request *add_digest(struct zk_connection *connection, struct span credential)
{
    static const enum standing standings[] = {
        [VERDICT_REFUSED] = STANDING_UNLISTED,
        [VERDICT_LISTED] = STANDING_LISTED,
        [VERDICT_ADMIN] = STANDING_ADMIN,
    };
    struct users *users = connection->server->options.users;
    enum verdict verdict = users ? users_verify(users, credential) : VERDICT_REFUSED;
    if (verdict == VERDICT_BUSY) {
        zk_connection_pause(connection);
        return NULL;
    }
    if (verdict == VERDICT_REFUSED && !connection->admitted)
        return refuse(connection, "no listed user has that name and password");

    struct client *client = connection->client;
    struct identity *identity = identity_with(client->identity, credential, standings[verdict]);
    if (!identity)
        return refuse(connection, "the name is not printable or too long, or there are too many");
    identity_unref(client->identity);
    client->identity = identity;
    connection->admitted = true;
    if (verdict != VERDICT_REFUSED)
        remember(connection, credential, verdict);
    return zk_call_answered(ZK_OK, NULL);
}

struct request *zk_login(struct zk_connection *connection, struct span scheme,
                         struct span credential)
{
    if (is_scheme(scheme, "digest"))
        return add_digest(connection, credential.data ? credential : (struct span){"", 0});
    if (is_scheme(scheme, "ip")) /* Every connection has that identity already. */
        return zk_call_answered(ZK_OK, NULL);
    return refuse(connection, "the only scheme is digest");
}

static void put_address(GString *out, const struct ip_address *address)
{
    struct in6_addr full;
    char text[INET6_ADDRSTRLEN];
    memcpy(&full, address->bytes, sizeof full);
    if (IN6_IS_ADDR_V4MAPPED(&full))
        wire_put_text(out, inet_ntop(AF_INET, &full.s6_addr32[3], text, sizeof text));
    else
        wire_put_text(out, inet_ntop(AF_INET6, &full, text, sizeof text));
}

struct request *zk_login_describe(const struct zk_connection *connection)
{
    const struct identity *identity = connection->client->identity;
    g_autoptr(GString) body = g_string_new(NULL);
    wire_put_i32(body, (int32_t)identity->credential_count + 1);
    wire_put_text(body, "ip");
    put_address(body, &identity->address);
    for (size_t i = 0; i < identity->credential_count; i++) {
        wire_put_text(body, "digest");
        wire_put_text(body, identity->credentials[i].user);
    }
    return zk_call_answered(ZK_OK, body);
}

void zk_login_verify_again(struct zk_connection *connection)
{
    struct zk_server *server = connection->server;
    for (size_t i = 0; connection->logins && i < connection->logins->len; i++) {
        const struct login *login = &g_array_index(connection->logins, struct login, i);
        enum verdict verdict =
            users_verify(server->options.users, (struct span){login->secret, login->size});
        if (verdict == VERDICT_BUSY) {
            zk_connection_pause(connection);
            return;
        }
        if (verdict != login->verdict) {
            zk_connection_fail(connection, "its user was removed or changed");
            zk_connection_enter(connection, PHASE_DROPPED);
            break;
        }
    }
    connection->users_generation = server->users_generation;
}
