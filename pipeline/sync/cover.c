#include "pipeline/sync/cover.h"

static bool covers(const struct cover *cover, const struct request *request)
{
    return request->arrived.steady_us < cover->until_us;
}

bool cover_admit(struct cover *cover, struct request *request)
{
    cover->needed_us = MAX(cover->needed_us, request->arrived.steady_us);
    if (covers(cover, request))
        return true;
    if (!cover->waiting.head)
        cover->starved_ms = MAX(cover->starved_ms, instant_ms(request->arrived));
    request_queue_push(&cover->waiting, request);
    return false;
}

struct request_queue cover_extend(struct cover *cover, int64_t until_us, int64_t now_ms)
{
    cover->until_us = MAX(cover->until_us, until_us);
    cover->starved_ms = now_ms;
    struct request_queue freed = {0};
    struct request_queue waiting = cover->waiting;
    cover->waiting = (struct request_queue){0};
    for (struct request *request; (request = request_queue_pop(&waiting));)
        request_queue_push(covers(cover, request) ? &freed : &cover->waiting, request);
    return freed;
}

int64_t cover_spare_ms(const struct cover *cover)
{
    return cover->needed_us ? (cover->until_us - cover->needed_us) / US_PER_MS : INT64_MAX;
}

int64_t cover_starvation_ms(const struct cover *cover, int64_t now_ms)
{
    return cover->waiting.head ? now_ms - cover->starved_ms : 0;
}
