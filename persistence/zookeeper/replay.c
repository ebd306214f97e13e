#include "persistence/zookeeper/replay.h"

#include "persistence/zookeeper/log_file.h"
#include "persistence/zookeeper/transaction.h"

enum { RECORDS_PER_REPORT = 4096 };

static bool fail_gap(GError **error, int64_t from, int64_t to, const char *proof)
{
    return FILES_FAIL(error,
                      "there is a gap in the logs: transactions are missing between " ZXID_FORMAT
                      " and " ZXID_FORMAT "%s",
                      from, to, proof);
}

/* An epoch may end at any count, but not before a change that the snapshot holds. */
static bool check_next(const struct image *image, int64_t zxid, GError **error)
{
    bool begins_epoch = zxid_epoch(zxid) > zxid_epoch(image->zxid) && (uint32_t)zxid == 1;
    bool skips_change = image->zxid < image->newest_zxid && image->newest_zxid < zxid - 1;
    if (zxid > ZXID_MAX)
        return FILES_FAIL(error, "the zxid " ZXID_FORMAT " leaves no room to go on", zxid);
    return zxid == image->zxid + 1 || (begins_epoch && !skips_change) ||
           fail_gap(error, image->zxid, zxid, "");
}

/* ZooKeeper's digest is not always right, and it only logs a mismatch itself. So one proves a gap
 * only where it has agreed up to a leap, or the tree was empty, and then does not. */
static bool judge_digest(struct replay *replay, uint64_t digest, GError **error)
{
    struct image *image = replay->image;
    bool agreed = image->verdict == DIGEST_AGREES || replay->leap_from == 0;
    if (replay->leap_to && agreed && digest != image->digest)
        return fail_gap(error, replay->leap_from, replay->leap_to, ", as the tree's digest shows");
    image->verdict = digest == image->digest ? DIGEST_AGREES : DIGEST_DIFFERS;
    replay->leap_to = 0;
    return true;
}

static bool take(struct replay *replay, int64_t zxid, struct span txn, GError **error)
{
    struct image *image = replay->image;
    if (zxid <= image->zxid)
        return true;
    struct logged_digest digest;
    if (!check_next(image, zxid, error) || !transaction_apply(image, txn, &digest, error))
        return false;
    if (zxid != image->zxid + 1) {
        replay->leap_from = image->zxid;
        replay->leap_to = zxid;
    }
    image->zxid = zxid;
    replay->transactions++;
    return !digest.present || judge_digest(replay, digest.value, error);
}

bool replay_file(struct replay *replay, GBytes *bytes, int64_t first_zxid, GError **error)
{
    struct log_file file;
    g_ptr_array_add(replay->image->files, g_bytes_ref(bytes));
    /* Its name tells of a gap even if it is empty. */
    if ((first_zxid > replay->image->zxid && !check_next(replay->image, first_zxid, error)) ||
        !log_file_open(&file, bytes, first_zxid, error))
        return false;
    enum log_record record;
    struct span txn;
    for (size_t count = 0; (record = log_file_next(&file, &txn, error)) == RECORD_READ; count++) {
        if (!take(replay, file.zxid, txn, error))
            return false;
        if (count % RECORDS_PER_REPORT == 0)
            replay->show("replaying the logs", replay->bytes_done + file.size - file.in.left,
                         replay->bytes_total);
    }
    replay->bytes_done += g_bytes_get_size(bytes);
    replay->show("replaying the logs", replay->bytes_done, replay->bytes_total);
    replay->logged_zxid = MAX(replay->logged_zxid, file.zxid);
    replay->torn = record == RECORD_TORN;
    return record != RECORD_DAMAGED;
}
