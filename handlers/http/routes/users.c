/* The stored users and their tokens, for admins. */
#include "handlers/http/input/json_reader.h"
#include "handlers/http/input/url.h"
#include "handlers/http/output/render.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/route.h"

static void render_token(GString *out, const struct token *token)
{
    json_id(out, "id", token->id);
    json_text(out, "note", token->note);
    json_int(out, "created_time", token->created_ms);
    if (token->expires_ms)
        json_int(out, "expires_time", token->expires_ms);
    else
        json_null(out, "expires_time");
}

static void render_user(GString *out, const struct user *user)
{
    int64_t now_ms = clock_now().wall_ms;
    json_text(out, "name", user->name);
    json_text(out, "role", user_role_name(user->role));
    json_bool(out, "has_password", user->password.iterations > 0);
    json_begin_array(out, "grants");
    render_grants(out, user);
    json_end_array(out);
    json_begin_array(out, "tokens");
    for (guint i = 0; i < user->tokens->len; i++) {
        const struct token *token = &g_array_index(user->tokens, struct token, i);
        if (token_has_expired(token, now_ms))
            continue;
        json_begin_object(out, NULL);
        render_token(out, token);
        json_end_object(out);
    }
    json_end_array(out);
}

static const struct user *find_user(const struct exchange *exchange)
{
    return user_table_find(pipeline_users(exchange->listener->pipeline), exchange->path + 1);
}

static void serve_users(struct exchange *exchange)
{
    const char *after = option_text(&exchange->options, OPTION_AFTER), *last = NULL;
    int64_t left = option_number(&exchange->options, OPTION_LIMIT, PAGE_ITEMS_DEFAULT);
    GTreeNode *at = g_tree_upper_bound(pipeline_users(exchange->listener->pipeline)->by_name,
                                       after ? after : "");
    GString *out = reply_begin_json(exchange);
    json_begin_array(out, "users");
    for (; at; at = g_tree_node_next(at)) {
        const struct user *user = g_tree_node_value(at);
        if (user->removed_ms)
            continue;
        if (left-- == 0 || out->len >= page_bytes_max())
            break;
        json_begin_object(out, NULL);
        render_user(out, user);
        json_end_object(out);
        last = user->name;
    }
    json_end_array(out);
    if (at)
        json_text(out, "next", last);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_user(struct exchange *exchange)
{
    const struct user *user = find_user(exchange);
    if (!user) {
        problem_set(&exchange->problem, STATUS_NO_NODE, "there is no such user");
        return;
    }
    render_user(reply_begin_json(exchange), user);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static struct request *new_request_about_user(const struct exchange *exchange, enum op_type type)
{
    struct request *request = request_new(type);
    request->ops[0].user.record = user_new(exchange->path + 1);
    return request;
}

/* Unless reading it has met a problem. */
static void submit(struct exchange *exchange, struct request *request, render_fn *render)
{
    if (exchange->problem.status == STATUS_OK)
        exchange_submit(exchange, request, render);
    else
        request_free(request);
}

static bool read_grant(const cJSON *object, struct user *user, struct problem *problem)
{
    struct options fields = {0};
    unsigned permissions;
    if (!options_read_json(&fields, object, TAKES(PATH) | TAKES(PERMS), problem) ||
        !options_require(&fields, TAKES(PATH) | TAKES(PERMS), problem))
        return false;
    g_autofree char *path = g_strdup(option_text(&fields, OPTION_PATH));
    if (!node_path_check(path, PATH_TO_READ, problem))
        return false;
    if (!permissions_parse(option_text(&fields, OPTION_PERMS), &permissions) || !permissions)
        return problem_set(problem, STATUS_BAD_REQUEST,
                           "\"perms\" takes one or more letters of \"crwda\"");
    user_add_grant(user, path, permissions);
    return true;
}

static bool read_grants(const cJSON *array, struct user *user, struct problem *problem)
{
    if (cJSON_GetArraySize(array) > USER_GRANTS_MAX)
        return problem_set(problem, STATUS_TOO_LARGE, "a user is limited to %d grants",
                           USER_GRANTS_MAX);
    const cJSON *object;
    cJSON_ArrayForEach (object, array) {
        if (!read_grant(object, user, problem))
            return problem_set(problem, problem->status, "grant %u: %s", user->grants->len,
                               problem->detail);
    }
    return true;
}

/* A name from a certificate may hold what NAME:PASSWORD cannot carry. */
static bool may_have_credentials(const char *name, struct problem *problem)
{
    const char *fault = users_name_problem(name);
    return !fault || problem_set(problem, STATUS_BAD_REQUEST,
                                 "this user can have no password or token: the name %s", fault);
}

static bool read_password(struct exchange *exchange, const char *password, struct user *user)
{
    struct span text = span_of(password);
    if (!text.size || text.size > PASSWORD_BYTES_MAX || users_is_token(text))
        return problem_set(
            &exchange->problem, STATUS_BAD_REQUEST,
            "\"password\" takes 1 to %d bytes that are not a token, or null for none",
            PASSWORD_BYTES_MAX);
    if (!may_have_credentials(user->name, &exchange->problem))
        return false;
    const struct user *old = find_user(exchange);
    user->password = password_hash_slowly(password, old ? &old->password : NULL);
    return true;
}

static bool read_user(struct exchange *exchange, struct user_op *op)
{
    struct problem *problem = &exchange->problem;
    if (!identity_is_principal_name(op->record->name))
        return problem_set(problem, STATUS_BAD_REQUEST,
                           "a user's name takes 1 to %d bytes, and no control character",
                           PRINCIPAL_BYTES_MAX);
    g_autoptr(cJSON) document = json_read(exchange_body(exchange), problem);
    op->sets_password = cJSON_GetObjectItemCaseSensitive(document, "password") != NULL;
    if (cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(document, "password")))
        cJSON_DeleteItemFromObjectCaseSensitive(document, "password");
    struct options fields = {0};
    if (!document || !options_read_json(&fields, document,
                                        TAKES(GRANTS) | TAKES(PASSWORD) | TAKES(ROLE), problem))
        return false;
    op->sets_role = option_on(&fields, OPTION_ROLE);
    op->sets_grants = option_on(&fields, OPTION_GRANTS);
    if (op->sets_role && !user_role_parse(option_text(&fields, OPTION_ROLE), &op->record->role))
        return problem_set(problem, STATUS_BAD_REQUEST, "\"role\" must be user, admin or metrics");
    const char *password = option_text(&fields, OPTION_PASSWORD);
    return read_grants(option_json(&fields, OPTION_GRANTS), op->record, problem) &&
           (!password || read_password(exchange, password, op->record));
}

static void render_put(struct exchange *exchange, struct request *request)
{
    render_user(reply_begin_json(exchange), request->results[0].user.record);
    reply_end_json(exchange, request->results[0].user.created ? MHD_HTTP_CREATED : MHD_HTTP_OK);
}

static void serve_put_user(struct exchange *exchange)
{
    struct request *request = new_request_about_user(exchange, OP_USER_PUT);
    read_user(exchange, &request->ops[0].user);
    submit(exchange, request, render_put);
}

static void render_deleted(struct exchange *exchange, struct request *request)
{
    json_text(reply_begin_json(exchange), "name", request->ops[0].user.record->name);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_delete_user(struct exchange *exchange)
{
    submit(exchange, new_request_about_user(exchange, OP_USER_DELETE), render_deleted);
}

static bool read_token(struct exchange *exchange, struct user_op *op)
{
    struct problem *problem = &exchange->problem;
    struct span body = exchange_body(exchange);
    struct options fields = {0};
    g_autoptr(cJSON) document = NULL;
    if (span_trim(body).size &&
        !((document = json_read(body, problem)) &&
          options_read_json(&fields, document, TAKES(TTL_MS) | TAKES(NOTE), problem)))
        return false;
    const char *note = option_text(&fields, OPTION_NOTE);
    if (note && (strlen(note) > TOKEN_NOTE_BYTES_MAX || !identity_text_is_printable(span_of(note))))
        return problem_set(problem, STATUS_BAD_REQUEST,
                           "\"note\" takes at most %d bytes, and no control character",
                           TOKEN_NOTE_BYTES_MAX);
    struct token token = users_draw_token(exchange->new_token);
    token.note = note && *note ? (char *)note : NULL;
    user_add_token(op->record, &token);
    op->ttl_ms = option_number(&fields, OPTION_TTL_MS, 0);
    return may_have_credentials(op->record->name, problem);
}

static void render_new_token(struct exchange *exchange, struct request *request)
{
    const struct token *made = (const void *)request->results[0].user.record->tokens->data;
    const struct token *drawn = (const void *)request->ops[0].user.record->tokens->data;
    GString *out = reply_begin_json(exchange);
    render_token(out, made);
    /* An earlier attempt with this idempotency key drew another, whose text nobody has kept. */
    json_text(out, "token", made->id == drawn->id ? exchange->new_token : NULL);
    reply_end_json(exchange, MHD_HTTP_CREATED);
}

static void serve_create_token(struct exchange *exchange)
{
    struct request *request = new_request_about_user(exchange, OP_TOKEN_CREATE);
    read_token(exchange, &request->ops[0].user);
    submit(exchange, request, render_new_token);
}

static void render_revoked(struct exchange *exchange, struct request *request)
{
    json_id(reply_begin_json(exchange), "id", request->ops[0].user.token_id);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_revoke_token(struct exchange *exchange)
{
    struct request *request = new_request_about_user(exchange, OP_TOKEN_REVOKE);
    struct span target = url_split(span_of(exchange->connection->target->str)).path;
    const char *id = (const char *)memrchr(target.data, '/', target.size) + 1;
    /* It is not quoted, in case it is the token itself. */
    if (!parse_id(span_from(target, (size_t)(id - target.data)), &request->ops[0].user.token_id))
        problem_set(&exchange->problem, STATUS_BAD_REQUEST, "a token's id is %d hex digits",
                    ID_DIGITS);
    submit(exchange, request, render_revoked);
}

enum { FOR_ADMINS = ROUTE_ADMIN | ROUTE_NEEDS_AUTHENTICATION };

const struct route user_routes[] = {
    {"GET", "/v1/users", serve_users, OP_PING, TAKES_PAGE,
     FOR_ADMINS | ROUTE_AFTER_BARRIER | ROUTE_LONG},
    {"GET", "/v1/users/{name}", serve_user, OP_PING, 0, FOR_ADMINS | ROUTE_AFTER_BARRIER},
    {"PUT", "/v1/users/{name}", serve_put_user, OP_USER_PUT, 0,
     FOR_ADMINS | ROUTE_JSON_BODY | ROUTE_LONG},
    {"DELETE", "/v1/users/{name}", serve_delete_user, OP_USER_DELETE, 0, FOR_ADMINS},
    {"POST", "/v1/users/{name}/tokens", serve_create_token, OP_TOKEN_CREATE, 0,
     FOR_ADMINS | ROUTE_JSON_BODY},
    {"DELETE", "/v1/users/{name}/tokens/{id}", serve_revoke_token, OP_TOKEN_REVOKE, 0, FOR_ADMINS},
    {0},
};
