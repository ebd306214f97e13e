/* The two ways in which ZooKeeper may compress a snapshot: gzip, and snappy-java's stream. */
#pragma once

#include <glib.h>

/* The plain bytes, for the caller to release. Of a damaged stream, those before the damage. */
GBytes *compression_undo(GBytes *file);
