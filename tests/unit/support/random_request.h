/* Requests on so few paths, versions and keys that they often collide. */
#pragma once

#include "pipeline/model/request.h"

/* From 0 to `count` - 1. */
int draw(GRand *random, int count);
bool one_in(GRand *random, int count);

/* Equal arguments give equal requests. Conditions name zxids shortly before `zxid`. It opens no
 * session, and never waits for a lock or an event. */
struct request *random_request(uint32_t seed, int64_t zxid);
