/* Decides the role: surveys the leader's row and the log, takes the lease when it is free, renews
 * it, and hands it back. One errand is out at a time. */
#pragma once

#include "server/cluster/internal.h"

/* At the end of each turn. */
void election_send_due_errand(struct cluster *cluster);

/* The `done` of the cluster's errand. */
void election_errand_done(struct job *job, const GError *error);
