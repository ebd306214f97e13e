/* `pgkeeper status`: asks each gateway that it was given about itself, and one about the others. */
#include "pipeline/base/clock.h"
#include "server/client/commands/commands.h"
#include "server/client/invocation.h"
#include "server/client/streams.h"

enum { PROBE_MS = 5000 };

struct probe {
    const char *url;
    struct remote_call *calls[2];
    struct answer *stats, *readiness;
};

static struct remote_call *ask(struct remote *remote, const char *url, const char *target)
{
    int64_t patience_ms = MIN(remote_patience_ms(remote), PROBE_MS);
    return remote_start(remote, &(struct question){.target = target,
                                                   .only = url,
                                                   .silence_ms = patience_ms,
                                                   .patience_ms = patience_ms});
}

static void copy_member(cJSON *to, const char *name, const cJSON *from, const char *its_name)
{
    const cJSON *member = json_member(from, its_name);
    cJSON_AddItemToObject(to, name, member ? cJSON_Duplicate(member, true) : cJSON_CreateNull());
}

static cJSON *add_row(cJSON *rows, const char *url, const cJSON *facts, const char *id_name)
{
    cJSON *row = cJSON_CreateObject();
    cJSON_AddStringToObject(row, "url", url);
    copy_member(row, "id", facts, id_name);
    static const char *const names[] = {"role", "zxid", "lag", "version"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        copy_member(row, names[i], facts, names[i]);
    cJSON_AddItemToArray(rows, row);
    return row;
}

static const char *trouble_of(const struct probe *probe)
{
    return probe->stats->trouble ? probe->stats->trouble : probe->readiness->trouble;
}

static const char *login_error_of(const struct probe *probe)
{
    return json_member_text(json_member(probe->stats->json, "postgres_login"), "error");
}

static void add_probed(cJSON *rows, const struct probe *probe, const struct probe *best)
{
    cJSON *row = add_row(rows, probe->url, probe->stats->json, "gateway_id");
    const char *trouble = trouble_of(probe);
    if (!trouble && g_strcmp0(json_member_text(probe->stats->json, "tree_id"),
                              json_member_text(best->stats->json, "tree_id")) != 0)
        trouble = "it serves another tree";
    cJSON_AddBoolToObject(row, "ready", !trouble);
    const char *login_error = login_error_of(probe);
    g_autofree char *ready = g_strconcat(
        "ready", login_error ? ", but its new connections fail: " : NULL, login_error, NULL);
    cJSON_AddStringToObject(row, "state", trouble ? trouble : ready);
}

static cJSON *find_row(const cJSON *rows, const char *name, const char *text)
{
    cJSON *row = rows->child;
    while (row && g_strcmp0(json_member_text(row, name), text) != 0)
        row = row->next;
    return row;
}

static char *format_time(int64_t unix_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_ms / MS_PER_S);
    return time ? g_date_time_format_iso8601(time) : g_strdup("an unknown time");
}

/* These are not asked: the credentials go only where the user has sent them. Returns false if
 * there is no leader, and so nobody who knows of the others. */
static bool add_others(cJSON *rows, struct remote *remote, const struct probe *best)
{
    g_autoptr(Answer) answer = remote_finish(ask(remote, best->url, "/v1/gateways"));
    const cJSON *other, *present = json_member(answer->json, "gateways");
    if (present && !present->child)
        return false;
    cJSON_ArrayForEach (other, present) {
        cJSON *row = find_row(rows, "id", json_member_text(other, "id"));
        if (!row) {
            row = add_row(rows, json_member_text(other, "url"), other, "id");
            cJSON_AddNullToObject(row, "ready");
            cJSON_AddStringToObject(row, "state", "in the cluster");
        }
        copy_member(row, "name", other, "name");
    }
    cJSON_ArrayForEach (other, json_member(answer->json, "absent")) {
        g_autofree char *when = format_time(json_member_int(other, "seen_time"));
        g_autofree char *state = g_strconcat("lost; last seen at ", when, NULL);
        const char *url = json_member_text(other, "url");
        cJSON *row = find_row(rows, "url", url);
        if (!row) {
            row = add_row(rows, url, other, "id");
            cJSON_AddFalseToObject(row, "ready");
        }
        cJSON_DeleteItemFromObject(row, "state");
        cJSON_AddStringToObject(row, "state", state);
    }
    return true;
}

/* A gateway is ready while commits go through, and for a moment after it has lost its leader. */
static void add_postgresql(cJSON *report, const struct probe *best, bool has_leader)
{
    cJSON *postgresql = cJSON_AddObjectToObject(report, "postgresql");
    const cJSON *stats = best->stats->json;
    int64_t commits = json_member_int(json_member(stats, "log"), "commits");
    int64_t commit_us = json_member_int(json_member(stats, "totals"), "commit_us");
    int64_t failed = json_member_int(json_member(stats, "snapshot"), "failed");
    const char *doubt = !has_leader                 ? "no gateway leads just now"
                        : !best->readiness->trouble ? login_error_of(best)
                        : best->readiness->status   ? best->readiness->trouble
                                                    : "no gateway answers";
    bool healthy = !doubt;
    g_autoptr(GString) state = g_string_new(healthy ? "healthy" : "in doubt: ");
    if (!healthy)
        g_string_append(state, doubt);
    if (healthy && commits)
        g_string_append_printf(state, "; a commit takes %.1f ms on average",
                               (double)commit_us / (double)commits / US_PER_MS);
    if (failed)
        g_string_append_printf(state, "; %" G_GINT64_FORMAT " snapshots have failed", failed);
    cJSON_AddBoolToObject(postgresql, "healthy", healthy);
    cJSON_AddStringToObject(postgresql, "state", state->str);
    copy_member(postgresql, "durability", stats, "durability");
}

static void add_tree(cJSON *report, const cJSON *stats)
{
    cJSON *tree = cJSON_AddObjectToObject(report, "tree");
    copy_member(tree, "bytes", stats, "tree_bytes");
    copy_member(tree, "limit_bytes", stats, "tree_limit_bytes");
}

static const char *cell(const cJSON *row, const char *name)
{
    const cJSON *member = json_member(row, name);
    return member && member->valuestring ? member->valuestring : "-";
}

static void print_durability(const cJSON *durability)
{
    if (!cJSON_IsObject(durability))
        return;
    output_line("Commits: %s", json_member_flag(durability, "every_standby_confirms")
                                   ? "synchronous"
                               : json_member_flag(durability, "synchronous")
                                   ? "synchronous, but not on every standby"
                                   : "not synchronous");
    const cJSON *recovery = json_member(durability, "recovery");
    if (!cJSON_IsObject(recovery))
        return;
    g_autofree char *when = format_time(json_member_int(recovery, "time"));
    output_line("Recovered at %s: %s%s", when, cell(recovery, "detail"),
                json_member_flag(recovery, "holds_locks") ? "; no lock is granted yet" : "");
}

static void print_tree(const cJSON *tree)
{
    int64_t limit = json_member_int(tree, "limit_bytes");
    if (limit > 0)
        output_line("Tree: %.0f%% of its limit",
                    100 * (double)json_member_int(tree, "bytes") / (double)limit);
}

static void print_table(const cJSON *report)
{
    const cJSON *rows = json_member(report, "gateways"), *row;
    int url_width = strlen("GATEWAY"), zxid_width = strlen("ZXID");
    cJSON_ArrayForEach (row, rows) {
        url_width = MAX(url_width, (int)strlen(cell(row, "url")));
        zxid_width = MAX(zxid_width, (int)strlen(cell(row, "zxid")));
    }
#define ROW "%-*s  %-8s  %*s  %5s  %s"
    output_line(ROW, url_width, "GATEWAY", "ROLE", zxid_width, "ZXID", "LAG", "STATE");
    cJSON_ArrayForEach (row, rows)
        output_line(ROW, url_width, cell(row, "url"), cell(row, "role"), zxid_width,
                    cell(row, "zxid"), cell(row, "lag"), cell(row, "state"));
    output_line("PostgreSQL: %s", cell(json_member(report, "postgresql"), "state"));
    print_durability(json_member(json_member(report, "postgresql"), "durability"));
    print_tree(json_member(report, "tree"));
}

/* The leader knows most, and any reply says more than none. */
static int rank(const struct probe *probe)
{
    bool leads = g_strcmp0(json_member_text(probe->stats->json, "role"), "leader") == 0;
    return trouble_of(probe) ? probe->readiness->status != 0 : 2 + leads;
}

static cJSON *gather_report(struct remote *remote, GError **error)
{
    char **urls = remote_gateways(remote)->urls;
    size_t count = g_strv_length(urls);
    g_autofree struct probe *probes = g_new(struct probe, count);
    const struct probe *best = probes;
    for (size_t i = 0; i < count; i++)
        probes[i] = (struct probe){
            urls[i], .calls = {ask(remote, urls[i], "/v1/stats"), ask(remote, urls[i], "/readyz")}};
    for (struct probe *probe = probes; probe < probes + count; probe++) {
        probe->stats = remote_finish(probe->calls[0]);
        probe->readiness = remote_finish(probe->calls[1]);
        best = rank(probe) > rank(best) ? probe : best;
    }
    cJSON *report = cJSON_CreateObject();
    cJSON *rows = cJSON_AddArrayToObject(report, "gateways");
    for (size_t i = 0; i < count; i++)
        add_probed(rows, &probes[i], best);
    if (trouble_of(best))
        g_set_error(error, CLIENT_ERROR,
                    best->readiness->status ? CLIENT_ERROR_FAILED : CLIENT_ERROR_NO_ANSWER,
                    "no gateway could serve: %s", trouble_of(best));
    add_postgresql(report, best, trouble_of(best) || add_others(rows, remote, best));
    add_tree(report, best->stats->json);
    for (size_t i = 0; i < count; i++) {
        answer_free(probes[i].stats);
        answer_free(probes[i].readiness);
    }
    return report;
}

int status_command(char **arguments, GError **error)
{
    bool json = false;
    const struct flag flags[] = {{"json", &json, .help = "Print JSON"}, {0}};
    const struct syntax syntax = {
        .summary = "Prints the gateways, their roles and lag, and the health of PostgreSQL.",
        .flags = flags};
    g_autoptr(Invocation) invocation = invocation_read(&syntax, arguments, error);
    if (!invocation)
        return EXIT_USAGE;
    g_autoptr(cJSON) report = gather_report(invocation->remote, error);
    if (json)
        json_output_line(report);
    else
        print_table(report);
    return *error ? EXIT_FAILURE : EXIT_SUCCESS;
}
