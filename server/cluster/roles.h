/* Enters, keeps up and leaves a role. The election decides which. */
#pragma once

#include "server/cluster/internal.h"

/* Each turn while it leads: completes a commit, or stands down if that fails or is overdue. */
void roles_tend_leader(struct cluster *cluster, bool store_ready);

/* Each other turn: reads the log on. Once caught up it leads if it holds the lease, and follows
 * if it has a link. */
void roles_tend_follower(struct cluster *cluster);

/* Stops serving, and stops renewing any lease. Clients are told `reason`. */
void roles_give_up(struct cluster *cluster, const char *reason);

/* The same, and logs the reason once, however long it lasts. A level of 0 does not log. */
G_GNUC_PRINTF(3, 4)
void roles_stand_down(struct cluster *cluster, GLogLevelFlags level, const char *format, ...);

/* Stands down after PostgreSQL's `error`, until the next survey. A fatal one ends the process. */
void roles_suffer(struct cluster *cluster, const GError *error, bool fatal);

/* Starts to load the tree, in place of any before it. */
void roles_load(struct cluster *cluster);
