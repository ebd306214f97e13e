#include "handlers/http/routes.h"

#include "handlers/http/routes/serve.h"

enum {
    TAKES_FOR_GET =
        TAKES(RAW) | TAKES(CHILDREN) | TAKES(STATS) | TAKES(RECURSIVE) | TAKES(COUNT) | TAKES_PAGE,
    TAKES_FOR_WATCH =
        TAKES(AFTER_ZXID) | TAKES(CHILDREN) | TAKES(RECURSIVE) | TAKES(WAIT_MS) | TAKES(LIMIT),
    TAKES_FOR_HISTORY = TAKES(BEFORE) | TAKES(RECURSIVE) | TAKES(LIMIT),
};

/* The first that matches is taken. */
static const struct route routes[] = {
    {"GET", "/v1/nodes/{path}", serve_get_node, OP_GET, TAKES_FOR_GET, 0},
    {"PUT", "/v1/nodes/{path}", serve_put_node, OP_PUT, TAKES_FOR_PUT, 0},
    {"POST", "/v1/nodes/{path}", serve_create_node, OP_CREATE, TAKES_FOR_CREATE, 0},
    {"DELETE", "/v1/nodes/{path}", serve_delete_node, OP_DELETE, TAKES_FOR_DELETE, 0},
    {"POST", "/v1/multi", serve_multi, STATS_ROW_MULTI, 0, ROUTE_JSON_BODY},

    {"GET", "/v1/ping", serve_ping, OP_PING, 0, ROUTE_AFTER_BARRIER},
    {"POST", "/v1/ping", serve_ping, OP_PING, 0,
     ROUTE_AFTER_BARRIER | ROUTE_NEEDS_SESSION | ROUTE_VITAL},
    {"POST", "/v1/sessions", serve_open_session, OP_SESSION_OPEN, 0,
     ROUTE_JSON_BODY | ROUTE_AFTER_SESSION},
    {"GET", "/v1/sessions/current", serve_own_session, OP_EPHEMERALS, 0, ROUTE_NEEDS_SESSION},
    {"DELETE", "/v1/sessions/current", serve_close_own_session, OP_SESSION_CLOSE, 0,
     ROUTE_NEEDS_SESSION},
    {"GET", "/v1/sessions", serve_sessions, OP_PING, TAKES_PAGE, ROUTE_ADMIN | ROUTE_AFTER_BARRIER},
    {"DELETE", "/v1/sessions/{id}", serve_close_session, OP_SESSION_CLOSE, 0, ROUTE_ADMIN},

    {"GET", "/v1/watch/{path}", serve_watch, OP_WATCH, TAKES_FOR_WATCH, ROUTE_NO_HEAD},
    {"GET", "/v1/history/{path}", serve_history, OP_HISTORY, TAKES_FOR_HISTORY, 0},

    {"GET", "/v1/locks", serve_locks, OP_LOCKS, TAKES_PAGE, 0},
    {"GET", "/v1/locks/{path}", serve_lock_queue, OP_LOCK_QUEUE, TAKES(QUEUE) | TAKES(LIMIT), 0},
    {"POST", "/v1/locks/{path}", serve_lock, OP_LOCK, TAKES(WAIT_MS), ROUTE_NEEDS_SESSION},
    {"DELETE", "/v1/locks/{path}", serve_unlock, OP_UNLOCK, 0, ROUTE_NEEDS_SESSION},

    {"GET", "/v1/acl/{path}", serve_get_acl, OP_GET_ACL, 0, 0},
    {"PUT", "/v1/acl/{path}", serve_set_acl, OP_SET_ACL, TAKES(IF_VERSION), ROUTE_JSON_BODY},
    {"GET", "/v1/whoami", serve_whoami, OP_PING, 0, ROUTE_AFTER_SESSION},

    {"GET", "/healthz", serve_health, OP_PING, 0, ROUTE_OPEN | ROUTE_VITAL | ROUTE_AFTER_SESSION},
    {"GET", "/readyz", serve_readiness, OP_PING, 0, ROUTE_OPEN | ROUTE_VITAL | ROUTE_AFTER_SESSION},
    {"GET", "/v1/stats", serve_stats, OP_PING, 0, ROUTE_AFTER_SESSION},
    {"GET", "/v1/connections", serve_connections, OP_PING, 0, ROUTE_ADMIN | ROUTE_AFTER_SESSION},
    {"GET", "/v1/gateways", serve_gateways, OP_PING, 0, ROUTE_AFTER_SESSION},
    {"POST", "/v1/snapshots", serve_snapshot, OP_SNAPSHOT, 0, ROUTE_ADMIN},
    {"GET", "/metrics", serve_metrics, OP_PING, 0, ROUTE_AFTER_SESSION},
    {"GET", "/openapi.json", serve_openapi, OP_PING, 0, ROUTE_AFTER_SESSION},
    {"GET", "/ui", serve_console, OP_PING, 0, ROUTE_IGNORES_QUERY | ROUTE_AFTER_SESSION},
    {"GET", "/ui/{file}", serve_console, OP_PING, 0, ROUTE_IGNORES_QUERY | ROUTE_AFTER_SESSION},
};

bool route_reads(const struct route *route)
{
    return strcmp(route->method, MHD_HTTP_METHOD_GET) == 0;
}

bool route_names_node(const struct route *route)
{
    return strstr(route->pattern, "{path}") != NULL;
}

static bool takes_method(const struct route *route, const char *method)
{
    if (strcmp(method, MHD_HTTP_METHOD_HEAD) == 0)
        return route_reads(route) && !(route->flags & ROUTE_NO_HEAD);
    return strcmp(route->method, method) == 0;
}

static bool takes_path(const struct route *route, struct span path, struct span *rest)
{
    const char *placeholder = strchr(route->pattern, '{');
    size_t fixed =
        placeholder ? (size_t)(placeholder - route->pattern) - 1 : strlen(route->pattern);
    if (path.size < fixed || memcmp(path.data, route->pattern, fixed) != 0)
        return false;
    struct span tail = span_from(path, fixed);
    if (!placeholder)
        return !tail.size;
    /* "/v1/nodes" alone means the root. */
    if (tail.size ? tail.data[0] != '/' : !route_names_node(route))
        return false;
    *rest = tail;
    return true;
}

static const struct route *find_exactly(const char *method, struct span path, struct span *rest)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (takes_method(&routes[i], method) && takes_path(&routes[i], path, rest))
            return &routes[i];
    }
    return NULL;
}

const struct route *routes_find(const char *method, struct span path, struct span *rest)
{
    const struct route *route = find_exactly(method, path, rest);
    if (route || !path.size || path.data[path.size - 1] != '/')
        return route;
    route = find_exactly(method, (struct span){path.data, path.size - 1}, rest);
    return route && route_reads(route) ? route : NULL;
}

char *routes_methods(struct span path)
{
    static const char *const methods[] = {"GET", "HEAD", "POST", "PUT", "DELETE"};
    GString *allowed = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        struct span rest;
        if (routes_find(methods[i], path, &rest))
            g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", methods[i]);
    }
    return g_string_free(allowed, allowed->len == 0);
}
