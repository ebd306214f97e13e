#include "pipeline/model/backlog.h"

#include "pipeline/model/limits.h"

/* Writes wait once the log after the snapshot holds this many segments, and are refused so many
 * bytes later. Only small writes, or snapshots that fail, can get it there. */
enum { UNFOLDED_SEGMENTS_MAX = 2, UNFOLDED_SPARE_BYTES = 512 * MIB };
enum { UNSLOWED_BYTES_MAX = 64 * KIB };

void backlog_init(struct backlog *backlog, size_t writes_max, size_t bytes_max,
                  const struct store_figures *stored)
{
    *backlog = (struct backlog){.stored = stored};
    shares_init(&backlog->writes, writes_max);
    shares_init(&backlog->bytes, bytes_max);
}

void backlog_clear(struct backlog *backlog)
{
    shares_clear(&backlog->writes);
    shares_clear(&backlog->bytes);
}

size_t backlog_weigh(const struct request *request)
{
    size_t bytes = sizeof *request;
    for (const struct op *op = request->ops; op < request->ops + request->op_count; op++) {
        bytes += sizeof *op + sizeof(struct result) + value_size(op->value) +
                 (op->path ? strlen(op->path) : 0);
        if (op_family(op->type) == FAMILY_WRITE && op->write.acl)
            bytes += op->write.acl->text_size;
    }
    return bytes;
}

void backlog_charge(struct backlog *backlog, struct request *request, size_t bytes)
{
    if (bytes <= request->bytes)
        return;
    unsigned user = request_user(request);
    if (request->bytes == 0)
        shares_take(&backlog->writes, user, 1);
    shares_take(&backlog->bytes, user, bytes - request->bytes);
    request->bytes = bytes;
}

static size_t *work_of(struct backlog *backlog, const struct request *request)
{
    return request_is_write(request) ? &backlog->write_work : &backlog->read_work;
}

void backlog_add_work(struct backlog *backlog, struct request *request, size_t work)
{
    *work_of(backlog, request) += work;
    request->work += work;
}

void backlog_add_growth(struct backlog *backlog, struct request *request, size_t growth)
{
    backlog->growth += growth;
    request->growth += growth;
}

void backlog_discharge(struct backlog *backlog, struct request *request)
{
    backlog->growth -= request->growth;
    request->growth = 0;
    if (request->work)
        *work_of(backlog, request) -= request->work;
    request->work = 0;
    if (request->bytes == 0)
        return;
    unsigned user = request_user(request);
    shares_give_back(&backlog->writes, user, 1);
    shares_give_back(&backlog->bytes, user, request->bytes);
    request->bytes = 0;
}

bool backlog_is_full(const struct backlog *backlog)
{
    return backlog->writes.total >= backlog->writes.limit ||
           backlog->bytes.total >= backlog->bytes.limit;
}

bool backlog_has_room(const struct backlog *backlog, unsigned user)
{
    return !shares_are_spent(&backlog->writes, user) && !shares_are_spent(&backlog->bytes, user);
}

static int64_t unfolded_excess(const struct backlog *backlog)
{
    return backlog->stored->unfolded_bytes - UNFOLDED_SEGMENTS_MAX * backlog->stored->segment_bytes;
}

bool backlog_awaits_fold(const struct backlog *backlog)
{
    return backlog->stored->folding && unfolded_excess(backlog) > 0;
}

bool backlog_slows_user(const struct backlog *backlog, unsigned user)
{
    return backlog_awaits_fold(backlog) && shares_held(&backlog->bytes, user) > UNSLOWED_BYTES_MAX;
}

/* Sessions and locks go on, and so does a request for the snapshot that would mend it. */
static bool outgrows_snapshots(const struct backlog *backlog, const struct request *request)
{
    return unfolded_excess(backlog) > UNFOLDED_SPARE_BYTES && !request->internal &&
           (request->shape != SHAPE_SINGLE || op_family(request->ops[0].type) == FAMILY_WRITE);
}

enum status backlog_admit(struct backlog *backlog, struct request *request)
{
    if (outgrows_snapshots(backlog, request))
        return request_fail(request, STATUS_THROTTLED, NULL,
                            "snapshots have fallen %" G_GINT64_FORMAT " MiB behind the log",
                            backlog->stored->unfolded_bytes / MIB);
    if (!request->internal && !request->unthrottled &&
        !backlog_has_room(backlog, request_user(request))) {
        return request_fail(request, STATUS_THROTTLED, NULL,
                            "too many writes are waiting for a commit: the limit is %zu writes or "
                            "%zu bytes",
                            backlog->writes.limit, backlog->bytes.limit);
    }
    backlog_charge(backlog, request, backlog_weigh(request));
    return STATUS_OK;
}
