#include "persistence/log/log_row.h"

#include "persistence/connection/arrays.h"
#include "persistence/log/format_1.h"
#include "pipeline/model/data/path.h"
#include "pipeline/model/limits.h"

#include <xxhash.h>

/* A buffer that one huge batch has grown past this is given back. */
enum { BUFFER_BYTES_KEPT = 8 * MIB };

static const enum element_type element_types[LOG_COLUMN_COUNT] = {
    [LOG_ZXIDS] = ELEMENT_BIGINT,    [LOG_TIMES] = ELEMENT_BIGINT, [LOG_OPS] = ELEMENT_CHAR,
    [LOG_PATHS] = ELEMENT_TEXT,      [LOG_DATA] = ELEMENT_BYTEA,   [LOG_USERS] = ELEMENT_TEXT,
    [LOG_SESSIONS] = ELEMENT_BIGINT, [LOG_PEERS] = ELEMENT_INET,   [LOG_TOKENS] = ELEMENT_BIGINT,
};

/* An ACL is written only where it differs from the one before it in the row, which begins with the
 * open one. The ACLs that changes replace are a second such sequence. */

struct encoder {
    GString *details;
    const struct acl *last_acl, *last_former_acl;
    /* What SQL can read of the present change. Both begin as nulls. */
    const char *path;
    struct span data;
    GString *text; /* For `data` to point into. NULL until it is needed. */
};

struct decoder {
    struct wire_reader columns[LOG_COLUMN_COUNT];
    bool format_1;
    struct acl *last_acl, *last_former_acl; /* Owned. */
};

static void put_acl(GString *out, const struct acl *acl, const struct acl **last)
{
    bool differs = !acl_equal(acl, *last);
    wire_put_u8(out, differs);
    if (differs)
        wire_put_bytes(out, acl->text, acl->text_size);
    *last = acl;
}

static struct acl *get_acl(struct wire_reader *in, struct acl **last)
{
    if (wire_get_choice(in, 2)) {
        acl_unref(*last);
        *last = acl_parse(wire_get_bytes(in));
    }
    in->failed |= (*last)->count == 0;
    return acl_ref(*last);
}

/* Each kind of change. A `get` says whether the change is valid, and may instead fail a reader. */

static void put_node(struct encoder *out, const struct change *change)
{
    const struct node_change *node = &change->node;
    out->path = node->path;
    if (node->value)
        out->data = (struct span){node->value->bytes, node->value->size};
    put_acl(out->details, node->acl, &out->last_acl);
    if (change->type != CHANGE_DELETE)
        node_stat_encode(out->details, &node->stat);
    if (change_alters_parent(change))
        wire_put_varint(out->details, node->parent_child_creates);
    if (change->type == CHANGE_SET_ACL)
        put_acl(out->details, node->former_acl, &out->last_former_acl);
}

static bool get_node(struct decoder *in, struct change *change)
{
    struct wire_reader *details = &in->columns[LOG_DETAILS];
    struct node_change *node = &change->node;
    node->path = wire_get_text(&in->columns[LOG_PATHS]);
    node->value = value_decode(&in->columns[LOG_DATA]);
    node->acl = get_acl(details, &in->last_acl);
    if (change->type != CHANGE_DELETE)
        node->stat = node_stat_decode(details);
    if (change_alters_parent(change))
        node->parent_child_creates = wire_get_varint(details);
    if (change->type == CHANGE_SET_ACL && !in->format_1)
        node->former_acl = get_acl(details, &in->last_former_acl);
    return node->path && strlen(node->path) <= PATH_BYTES_MAX && !path_problem(node->path, false) &&
           node->stat.data_length == value_size(node->value);
}

/* For a change of which SQL reads neither a path nor data. */
static bool get_nulls(struct decoder *in)
{
    return !wire_get_bytes(&in->columns[LOG_PATHS]).data &&
           !wire_get_bytes(&in->columns[LOG_DATA]).data;
}

static void put_session(struct encoder *out, const struct change *change)
{
    const struct session_change *session = &change->session;
    wire_put_i64(out->details, session->id);
    if (change->type != CHANGE_SESSION_CLOSE)
        wire_put_i32(out->details, session->timeout_ms);
    if (change->type == CHANGE_SESSION_OPEN)
        wire_put_raw(out->details, &session->secret, sizeof session->secret);
    if (change->type == CHANGE_SESSION_MOVE)
        return;
    g_autoptr(GString) info = g_string_new(NULL);
    session_info_encode(info, session->info);
    wire_put_bytes(out->details, info->str, info->len);
    const char *state = session_info_state(session->info);
    out->data = (struct span){state, strlen(state)};
}

static bool get_session(struct decoder *in, struct change *change)
{
    struct wire_reader *details = &in->columns[LOG_DETAILS];
    struct session_change *session = &change->session;
    session->id = wire_get_i64(details);
    if (change->type != CHANGE_SESSION_CLOSE)
        session->timeout_ms = wire_get_i32(details);
    if (change->type == CHANGE_SESSION_OPEN)
        wire_get_into(details, &session->secret, sizeof session->secret);
    if (change->type == CHANGE_SESSION_MOVE || in->format_1)
        return get_nulls(in);
    session->info = session_info_decode(wire_get_bytes(details));
    return session->info && !wire_get_bytes(&in->columns[LOG_PATHS]).data &&
           wire_get_bytes(&in->columns[LOG_DATA]).data;
}

/* SQL reads three lines: the user's name, the token's id, and the role with the grants. */
static void put_user(struct encoder *out, const struct change *change)
{
    const struct user *user = change->user.record;
    wire_put_i64(out->details, change->user.token_id);
    user_encode(out->details, user);
    GString *text = out->text = out->text ? out->text : g_string_new(NULL);
    g_string_printf(text, "%s\n%016" G_GINT64_MODIFIER "x\n%s", user->name, change->user.token_id,
                    user_role_name(user->role));
    for (guint i = 0; change->type == CHANGE_USER_SET && i < user->grants->len; i++) {
        const struct grant *grant = &g_array_index(user->grants, struct grant, i);
        char letters[PERMISSION_LETTERS_SIZE];
        permissions_format(grant->permissions, letters);
        g_string_append_printf(text, " %s:%s", grant->path, letters);
    }
    out->data = (struct span){text->str, text->len};
}

static bool get_user(struct decoder *in, struct change *change)
{
    change->user.token_id = wire_get_i64(&in->columns[LOG_DETAILS]);
    change->user.record = user_decode(&in->columns[LOG_DETAILS]);
    return !in->format_1 && !wire_get_bytes(&in->columns[LOG_PATHS]).data &&
           wire_get_bytes(&in->columns[LOG_DATA]).data;
}

static void put_idempotency_record(struct encoder *out, const struct change *change)
{
    wire_put_raw(out->details, &change->record.idempotency.key, DIGEST_BYTES);
    wire_put_raw(out->details, &change->record.idempotency.fingerprint, DIGEST_BYTES);
    value_encode(out->details, change->record.results);
}

static bool get_idempotency_record(struct decoder *in, struct change *change)
{
    struct wire_reader *details = &in->columns[LOG_DETAILS];
    wire_get_into(details, &change->record.idempotency.key, DIGEST_BYTES);
    wire_get_into(details, &change->record.idempotency.fingerprint, DIGEST_BYTES);
    change->record.results = value_decode(details);
    return change->record.results && get_nulls(in);
}

/* The view `changes` in schema.sql knows the letters too. A mere marker needs no functions. */
static const struct {
    char letter;
    void (*put)(struct encoder *out, const struct change *change);
    bool (*get)(struct decoder *in, struct change *change);
} kinds[CHANGE_TYPE_COUNT] = {
    [CHANGE_CREATE] = {'c', put_node, get_node},
    [CHANGE_SET] = {'s', put_node, get_node},
    [CHANGE_SET_ACL] = {'a', put_node, get_node},
    [CHANGE_DELETE] = {'d', put_node, get_node},
    [CHANGE_SESSION_OPEN] = {'o', put_session, get_session},
    [CHANGE_SESSION_MOVE] = {'m', put_session, get_session},
    [CHANGE_SESSION_CLOSE] = {'x', put_session, get_session},
    [CHANGE_USER_SET] = {'U', put_user, get_user},
    [CHANGE_USER_DELETED] = {'D', put_user, get_user},
    [CHANGE_TOKEN_CREATED] = {'T', put_user, get_user},
    [CHANGE_TOKEN_REVOKED] = {'R', put_user, get_user},
    [CHANGE_USER_FORGOTTEN] = {'F', put_user, get_user},
    [CHANGE_IDEMPOTENCY_RECORD] = {'k', put_idempotency_record, get_idempotency_record},
    [CHANGE_RESTORED] = {'r', NULL, NULL},
};

/* Encoding a row. */

void log_row_init(struct log_row *row)
{
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++)
        row->buffers[i] = g_string_new(NULL);
}

void log_row_clear(struct log_row *row)
{
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++)
        g_string_free(row->buffers[i], true);
}

static void put_change(GString *const *columns, struct encoder *out, const struct txn *txn,
                       const struct change *change)
{
    out->path = NULL;
    out->data = (struct span){0};
    if (kinds[change->type].put)
        kinds[change->type].put(out, change);
    array_add_int(columns[LOG_ZXIDS], txn->zxid);
    array_add_int(columns[LOG_TIMES], txn->time_ms);
    array_add_bytes(columns[LOG_OPS], &kinds[change->type].letter, 1);
    array_add_text(columns[LOG_PATHS], out->path);
    array_add_bytes(columns[LOG_DATA], out->data.data, out->data.size);
    array_add_text(columns[LOG_USERS], txn->user);
    /* A user's removal closes many sessions, and each close must be found by its own. */
    bool is_later_close = change->type == CHANGE_SESSION_CLOSE && change != txn->changes;
    array_add_int(columns[LOG_SESSIONS], is_later_close ? change->session.id : txn->session_id);
    array_add_address(columns[LOG_PEERS], &txn->peer);
    array_add_int(columns[LOG_TOKENS], txn->token_id);
}

void log_row_encode(struct log_row *row, struct txn *const *txns, size_t count)
{
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++) {
        if (i != LOG_DETAILS)
            array_begin(row->buffers[i], element_types[i]);
    }
    struct encoder out = {.details = g_string_truncate(row->buffers[LOG_DETAILS], 0),
                          .last_acl = acl_open(),
                          .last_former_acl = acl_open()};
    size_t changes = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < txns[i]->count; j++, changes++)
            put_change(row->buffers, &out, txns[i], &txns[i]->changes[j]);
    }
    if (out.text)
        g_string_free(out.text, true);

    row->bytes = 0;
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++) {
        if (i != LOG_DETAILS)
            array_end(row->buffers[i], changes);
        row->columns[i] = (struct span){row->buffers[i]->str, row->buffers[i]->len};
        row->bytes += row->buffers[i]->len;
    }
}

/* Checking and decoding a row. */

static size_t column_count(const struct span columns[LOG_COLUMN_COUNT])
{
    return columns[LOG_PEERS].data ? LOG_COLUMN_COUNT : LOG_PEERS;
}

int64_t log_row_checksum(int64_t previous, const struct span columns[LOG_COLUMN_COUNT])
{
    uint64_t checksum = (uint64_t)previous;
    for (size_t i = 0; i < column_count(columns); i++)
        checksum = XXH3_64bits_withSeed(columns[i].data, columns[i].size, checksum);
    return (int64_t)checksum;
}

static bool get_change(struct decoder *in, struct txn *txn)
{
    struct span op = wire_get_bytes(&in->columns[LOG_OPS]);
    struct change change;
    memset(&change, 0, sizeof change);
    while (op.size != 1 || kinds[change.type].letter != *op.data) {
        if (++change.type == CHANGE_TYPE_COUNT)
            return false;
    }
    if (!(kinds[change.type].get ? kinds[change.type].get(in, &change) : get_nulls(in))) {
        change_clear(&change);
        return false;
    }
    if (in->format_1)
        return format_1_add_change(txn, &change);
    txn_add(txn, &change);
    return true;
}

static size_t count_repeats(struct wire_reader zxids, int64_t zxid)
{
    size_t count = 0;
    while (zxids.left > 0 && array_get_int(&zxids) == zxid)
        count++;
    return count;
}

static bool get_txns(struct decoder *in, int64_t first_zxid, int64_t last_zxid, GPtrArray *txns)
{
    struct wire_reader *columns = in->columns;
    struct txn *txn = NULL;
    while (columns[LOG_ZXIDS].left > 0) {
        int64_t zxid = array_get_int(&columns[LOG_ZXIDS]);
        int64_t time_ms = array_get_int(&columns[LOG_TIMES]);
        int64_t session_id = array_get_int(&columns[LOG_SESSIONS]);
        g_autofree char *user = wire_get_text(&columns[LOG_USERS]);
        if (!txn || zxid != txn->zxid) {
            if (zxid < 1 || (txn ? zxid - 1 != txn->zxid : zxid != first_zxid))
                return false;
            g_ptr_array_add(txns, txn = txn_new(zxid, time_ms, session_id, user));
            txn_reserve(txn, 1 + count_repeats(columns[LOG_ZXIDS], zxid));
        }
        if (!in->format_1) {
            txn->peer = array_get_address(&columns[LOG_PEERS]);
            txn->token_id = array_get_int(&columns[LOG_TOKENS]);
        }
        if (!get_change(in, txn))
            return false;
    }
    return txn && txn->zxid == last_zxid;
}

bool log_row_decode(const struct span columns[LOG_COLUMN_COUNT], int64_t first_zxid,
                    int64_t last_zxid, GPtrArray *txns)
{
    size_t count = column_count(columns);
    struct decoder in = {.format_1 = count < LOG_COLUMN_COUNT,
                         .last_acl = acl_open(),
                         .last_former_acl = acl_open()};
    for (size_t i = 0; i < count; i++)
        in.columns[i] = i == LOG_DETAILS ? wire_reader_of(columns[i].data, columns[i].size)
                                         : array_open(columns[i]);
    bool valid = get_txns(&in, first_zxid, last_zxid, txns);
    acl_unref(in.last_acl);
    acl_unref(in.last_former_acl);
    for (size_t i = 0; i < count; i++)
        valid &= wire_finished(&in.columns[i]);
    return valid;
}

/* A whole row. */

static struct stored_row *store_columns(struct log_position before, int64_t first_zxid,
                                        int64_t last_zxid,
                                        const struct span columns[LOG_COLUMN_COUNT])
{
    size_t size = 0;
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++)
        size += columns[i].size;
    struct stored_row *row = g_atomic_rc_box_alloc(sizeof *row + size);
    *row = (struct stored_row){.before = before,
                               .end = {last_zxid, log_row_checksum(before.checksum, columns)},
                               .first_zxid = first_zxid,
                               .bytes = size};
    char *at = row->contents;
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++) {
        row->columns[i] =
            (struct span){memcpy(at, columns[i].data, columns[i].size), columns[i].size};
        at += columns[i].size;
    }
    return row;
}

struct stored_row *stored_row_new(struct log_row *scratch, struct log_position before,
                                  struct txn *const *txns, size_t count)
{
    log_row_encode(scratch, txns, count);
    struct stored_row *row =
        store_columns(before, txns[0]->zxid, txns[count - 1]->zxid, scratch->columns);
    if (scratch->bytes > BUFFER_BYTES_KEPT) {
        log_row_clear(scratch);
        log_row_init(scratch);
    }
    return row;
}

struct stored_row *stored_row_ref(struct stored_row *row)
{
    return g_atomic_rc_box_acquire(row);
}

void stored_row_unref(struct stored_row *row)
{
    g_atomic_rc_box_release(row);
}

void stored_row_encode(GString *out, const struct stored_row *row)
{
    wire_put_varint(out, row->before.zxid);
    wire_put_i64(out, row->before.checksum);
    wire_put_varint(out, row->first_zxid);
    wire_put_varint(out, row->end.zxid);
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++)
        wire_put_bytes(out, row->columns[i].data, row->columns[i].size);
}

struct stored_row *stored_row_decode(struct wire_reader *in)
{
    struct log_position before;
    before.zxid = wire_get_varint(in);
    before.checksum = wire_get_i64(in);
    int64_t first_zxid = wire_get_varint(in);
    int64_t last_zxid = wire_get_varint(in);
    struct span columns[LOG_COLUMN_COUNT];
    for (size_t i = 0; i < LOG_COLUMN_COUNT; i++) {
        columns[i] = wire_get_bytes(in);
        if (!columns[i].data) {
            in->failed = true;
            return NULL;
        }
    }
    return store_columns(before, first_zxid, last_zxid, columns);
}
