#include "pipeline/state/access.h"

static const char *verb_for(unsigned permissions)
{
    if (permissions & PERMISSION_READ)
        return "read";
    if (permissions & PERMISSION_WRITE)
        return "write";
    if (permissions & PERMISSION_CREATE)
        return "create children of";
    return permissions & PERMISSION_DELETE ? "delete children of" : "change the ACL of";
}

enum status access_check(struct request *request, const char *path, const struct acl *acl,
                         unsigned permissions)
{
    if (!acl)
        return request_fail(request, STATUS_NO_NODE, path, "%s does not exist", path);
    if (permissions && !acl_allows(acl, request->identity, permissions))
        return request_fail(request, STATUS_NO_AUTH, path, "the caller has no permission to %s %s",
                            verb_for(permissions), path);
    return STATUS_OK;
}
