/* What ends with time: sessions, containers, TTL nodes and receipts. */
#pragma once

struct pipeline;

/* Moves session time on, and on the leader submits a bounded number of closes and deletes. */
void upkeep_run(struct pipeline *pipeline);
