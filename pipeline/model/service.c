#include "pipeline/model/service.h"

#include <glib.h>

void service_init(struct service *service)
{
    *service = (struct service){.idle_reason = g_strdup("the tree is not loaded yet")};
}

void service_clear(struct service *service)
{
    g_free(service->idle_reason);
}

void service_stand_down(struct service *service, const char *reason)
{
    char *copy = g_strdup(reason);
    g_free(service->idle_reason);
    service->idle_reason = copy;
    service->role = ROLE_NONE;
    service->lease_until_ms = service->leader_zxid = 0;
    service->leader_stalled = false;
}

static const char *problem(const struct service *service, int64_t now_ms)
{
    if (service->role == ROLE_NONE)
        return service->idle_reason;
    if (service->role == ROLE_LEADER && now_ms >= service->lease_until_ms)
        return "the lease has run out, and PostgreSQL has not yet renewed it";
    return NULL;
}

bool service_is_on(const struct service *service, int64_t now_ms)
{
    return !service->stopped && !problem(service, now_ms);
}

const char *service_refusal(const struct service *service, int64_t now_ms)
{
    return service->stopping ? "the gateway is shutting down" : problem(service, now_ms);
}
