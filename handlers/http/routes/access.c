/* ACLs, and who the caller is. */
#include "handlers/http/input/bodies.h"
#include "handlers/http/output/render.h"
#include "handlers/http/output/reply.h"
#include "handlers/http/routes/tables.h"

static void render_acl(struct exchange *exchange, struct request *request)
{
    const struct result *result = &request->results[0];
    GString *out = reply_begin_json(exchange);
    json_text(out, "path", request->ops[0].path);
    json_begin_array(out, "acl");
    for (size_t i = 0; i < result->acl->count; i++) {
        const struct acl_entry *entry = &result->acl->entries[i];
        char letters[PERMISSION_LETTERS_SIZE];
        permissions_format(entry->permissions, letters);
        json_begin_object(out, NULL);
        json_text(out, "scheme", entry->scheme);
        json_text(out, "id", entry->id);
        json_text(out, "perms", letters);
        json_end_object(out);
    }
    json_end_array(out);
    render_stat(out, "stat", &result->stat);
    reply_end_json(exchange, MHD_HTTP_OK);
}

static void serve_get_acl(struct exchange *exchange)
{
    exchange_submit(exchange, exchange_new_request(exchange, OP_GET_ACL), render_acl);
}

static void serve_set_acl(struct exchange *exchange)
{
    struct acl *acl = body_read_acl(exchange_body(exchange), &exchange->problem);
    if (!acl)
        return;
    struct request *request = exchange_new_request(exchange, OP_SET_ACL);
    struct op *op = &request->ops[0];
    op->acl = acl;
    op->if_version = option_number(&exchange->options, OPTION_IF_VERSION, CONDITION_NONE);
    exchange_submit(exchange, request, render_acl);
}

static void serve_whoami(struct exchange *exchange)
{
    bool authentication = exchange->listener->options.users != NULL;
    GString *out = reply_begin_json(exchange);
    json_text(out, "user", identity_author(exchange->identity));
    json_bool(out, "admin", exchange->identity->admin || !authentication);
    json_bool(out, "authentication", authentication);
    reply_end_json(exchange, MHD_HTTP_OK);
}

const struct route access_routes[] = {
    {"GET", "/v1/acl/{path}", serve_get_acl, OP_GET_ACL, 0, 0},
    {"PUT", "/v1/acl/{path}", serve_set_acl, OP_SET_ACL, TAKES(IF_VERSION), ROUTE_JSON_BODY},
    {"GET", "/v1/whoami", serve_whoami, OP_PING, 0, ROUTE_MONITORING | ROUTE_AFTER_SESSION},
    {0},
};
