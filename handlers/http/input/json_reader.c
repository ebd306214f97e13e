#include "handlers/http/input/json_reader.h"

#include "pipeline/model/limits.h"

enum {
    /* cJSON takes about 100 bytes for each, so 8 MiB of "0," would become 400 MB. */
    JSON_VALUES_MAX = 50 * MULTI_OPS_MAX,
    JSON_DEPTH_MAX = 32,
};

/* One pass over the text for what cJSON lets through: it cuts a string at \u0000 or a bad escape,
 * and accepts control characters and numbers such as 01. */
struct scan {
    const char *at;
    const char *fault; /* Words that follow "the JSON body", or NULL. */
    size_t values;
    int depth;
};

static void scan_escape(struct scan *scan)
{
    const char *escape = scan->at;
    if (escape[1] && strchr("\"\\/bfnrt", escape[1]))
        scan->at += 2;
    else if (strncmp(escape, "\\u0000", 6) == 0)
        scan->fault = "has \\u0000, which no string may hold (send such data with "
                      "\"encoding\":\"base64\"),";
    else if (escape[1] == 'u' && g_ascii_isxdigit(escape[2]) && g_ascii_isxdigit(escape[3]) &&
             g_ascii_isxdigit(escape[4]) && g_ascii_isxdigit(escape[5]))
        scan->at += 6;
    else
        scan->fault = "has a bad escape";
}

static void scan_string(struct scan *scan)
{
    for (scan->at++; !scan->fault;) {
        unsigned char byte = (unsigned char)*scan->at;
        if (byte == '\\') {
            scan_escape(scan);
        } else if (byte < ' ') {
            scan->fault =
                byte ? "has an unescaped control character in a string" : "ends inside a string";
        } else {
            scan->at++;
            if (byte == '"')
                return;
        }
    }
}

static size_t skip_digits(struct scan *scan)
{
    size_t count = strspn(scan->at, "0123456789");
    scan->at += count;
    return count;
}

static void scan_number(struct scan *scan)
{
    scan->at += *scan->at == '-';
    bool starts_with_zero = *scan->at == '0';
    size_t digits = skip_digits(scan);
    bool valid = digits == 1 || (digits > 1 && !starts_with_zero);
    if (valid && *scan->at == '.') {
        scan->at++;
        valid = skip_digits(scan);
    }
    if (valid && g_ascii_tolower(*scan->at) == 'e') {
        scan->at += scan->at[1] == '+' || scan->at[1] == '-' ? 2 : 1;
        valid = skip_digits(scan);
    }
    if (!valid)
        scan->fault = "has a malformed number";
}

/* What other notations allow, and people therefore write. */
static const char *foreign_syntax(const char *at)
{
    if (*at == '#' || (*at == '/' && (at[1] == '/' || at[1] == '*')))
        return "has a comment";
    if (*at == '\'')
        return "has a single quote where JSON needs double ones";
    if (*at != ',')
        return NULL;
    char next = at[1 + strspn(at + 1, " \t\r\n")];
    return next == ']' || next == '}' ? "has a trailing comma" : NULL;
}

static void scan_other(struct scan *scan)
{
    unsigned char byte = (unsigned char)*scan->at;
    bool opens = byte == '[' || byte == '{';
    scan->values += opens || byte == ',';
    scan->depth += opens - (byte == ']' || byte == '}');
    if (scan->depth > JSON_DEPTH_MAX)
        scan->fault = "is nested too deeply";
    else if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')
        scan->fault = "has a control character";
    else
        scan->fault = foreign_syntax(scan->at);
    scan->at += !scan->fault;
}

static struct scan scan_body(struct span body)
{
    struct scan scan = {0};
    if (!g_utf8_validate_len(body.data, body.size, &scan.at)) {
        scan.fault = *scan.at ? "is not UTF-8" : "is not UTF-8 text: it has a NUL";
        return scan;
    }
    for (scan.at = body.data; *scan.at && !scan.fault;) {
        if (*scan.at == '"')
            scan_string(&scan);
        else if (*scan.at == '-' || g_ascii_isdigit(*scan.at))
            scan_number(&scan);
        else
            scan_other(&scan);
    }
    return scan;
}

static void refuse_at(struct span body, const char *at, const char *fault, struct problem *problem)
{
    size_t line = 1, column = 1;
    for (const char *byte = body.data; byte < at; byte++) {
        line += *byte == '\n';
        column = *byte == '\n' ? 1 : column + 1;
    }
    problem_set(problem, STATUS_BAD_REQUEST, "the JSON body %s at line %zu, column %zu", fault,
                line, column);
}

cJSON *json_read(struct span body, struct problem *problem)
{
    if (!body.size) {
        problem_set(problem, STATUS_BAD_REQUEST, "the request needs a JSON body");
        return NULL;
    }
    struct scan scan = scan_body(body);
    if (scan.fault) {
        refuse_at(body, scan.at, scan.fault, problem);
        return NULL;
    }
    if (scan.values > JSON_VALUES_MAX) {
        problem_set(problem, STATUS_TOO_LARGE, "the JSON body has %zu values; the limit is %d",
                    scan.values, JSON_VALUES_MAX);
        return NULL;
    }
    /* With the NUL counted in, cJSON refuses text after the document. */
    const char *end = body.data;
    cJSON *document = cJSON_ParseWithLengthOpts(body.data, body.size + 1, &end, true);
    if (!document)
        refuse_at(body, end, "is malformed", problem);
    return document;
}
