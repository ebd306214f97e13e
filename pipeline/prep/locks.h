/* Joining and leaving a lock's queue. The waiting in between is final/lock_waiters.h's job. */
#pragma once

#include "pipeline/prep/draft.h"

op_preparer prepare_lock, prepare_lock_value, prepare_unlock, prepare_lock_settle;
