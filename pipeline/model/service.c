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
    service->leader_zxid = 0;
    service->leader_stalled = service->lagging = false;
}

bool service_is_on(const struct service *service)
{
    return !service->stopped && (service->role == ROLE_NONE ? service->holding : !service->lagging);
}

const char *service_refusal(const struct service *service)
{
    if (service->stopping)
        return "the gateway is shutting down";
    if (service->role == ROLE_NONE)
        return service->idle_reason;
    return service->lagging ? "this gateway cannot read the log from PostgreSQL" : NULL;
}
