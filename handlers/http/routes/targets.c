/* Registered services, in the form that Prometheus's http_sd reads.
 *
 * A registration is an ephemeral or TTL node. Its value is an address, or a JSON object with
 * `address` and `labels`. Anyone who may write below the path can store something else there, and
 * Prometheus drops the whole list for one bad label, so what does not fit is left out. */
#include "handlers/http/input/json_reader.h"
#include "handlers/http/output/long_reply.h"
#include "handlers/http/registration.h"
#include "handlers/http/route.h"
#include "pipeline/model/limits.h"

/* Each node counts as this many bytes more, so that a slice of small ones is also short. */
enum { NODE_COST_BYTES = 64 };

static void render_target(GString *out, const char *address, const cJSON *labels)
{
    json_begin_object(out, NULL);
    json_begin_array(out, "targets");
    json_text(out, NULL, address);
    json_end_array(out);
    json_begin_object(out, "labels");
    const cJSON *label;
    cJSON_ArrayForEach (label, labels) {
        if (cJSON_IsString(label) && label->string && registration_is_label_name(label->string))
            json_text(out, label->string, label->valuestring);
    }
    json_end_object(out);
    json_end_object(out);
}

static void render_registration(GString *out, const struct listed_node *node)
{
    size_t size = value_size(node->value);
    if ((node->stat.kind != NODE_EPHEMERAL && node->stat.kind != NODE_TTL) || !size ||
        size > REGISTRATION_BYTES_MAX || contender_sequence(node->path) >= 0)
        return;
    g_autofree char *text = g_strndup((const char *)node->value->bytes, size);
    if (strlen(text) < size)
        return;
    g_autoptr(cJSON) fields = *g_strstrip(text) == '{' ? cJSON_Parse(text) : NULL;
    const char *address =
        fields ? cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(fields, "address")) : text;
    const cJSON *labels = cJSON_GetObjectItemCaseSensitive(fields, "labels");
    if (address && registration_is_address(address) && (!fields || labels))
        render_target(out, address, labels);
}

static bool write_target(struct pieces *pieces)
{
    const GArray *nodes = pieces->request->results[0].nodes;
    size_t i;
    if (!pieces_next_item(pieces, NULL, nodes ? nodes->len : 0, &i) || !nodes)
        return false;
    const struct listed_node *node = &g_array_index(nodes, struct listed_node, i);
    render_registration(pieces->out, node);
    pieces->examined_bytes +=
        NODE_COST_BYTES + MIN(value_size(node->value), REGISTRATION_BYTES_MAX);
    return true;
}

/* A missing path is a service without members. After an error Prometheus would keep the old ones.
 */
static void render_targets(struct exchange *exchange, struct request *request)
{
    const struct result *result = &request->results[0];
    const char *path = request->ops[0].path;
    if (result->status != STATUS_OK && result->status != STATUS_NO_NODE) {
        problem_set(&exchange->problem, result->status, "the caller may not read %s", path);
    } else if (result->next) {
        problem_set(&exchange->problem, STATUS_TOO_LARGE,
                    "%s has more than %d nodes or %zu bytes below it", path, PAGE_ITEMS_MAX,
                    page_bytes_max());
    } else {
        reply_in_pieces(exchange, request, write_target, NULL);
    }
}

static void serve_targets(struct exchange *exchange)
{
    struct request *request = exchange_new_request(exchange, OP_DESCENDANTS);
    request->shape = SHAPE_READS; /* So that a missing node is not an error of the request. */
    request->ops[0].limit = PAGE_ITEMS_MAX;
    exchange_submit(exchange, request, render_targets);
}

const struct route target_routes[] = {
    {"GET", "/v1/targets/{path}", serve_targets, OP_DESCENDANTS, 0, 0},
    {0},
};
