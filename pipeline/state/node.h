/* One node of the tree. It holds only its own name. */
#pragma once

#include "pipeline/model/acl.h"
#include "pipeline/model/node_stat.h"
#include "pipeline/model/value.h"

struct children;

/* Owns a reference to the value and the ACL. */
struct node_content {
    struct node_stat stat;
    struct value *value;
    struct acl *acl;
};

struct node {
    struct node_content content;
    struct children *children;
    char name[];
};
