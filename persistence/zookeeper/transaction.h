/* Applies one of ZooKeeper's transactions to an image.
 *
 * A fuzzy snapshot may hold its effect already, or that of later ones. Transactions hold results,
 * so each simply overwrites what it touches, and a create begins its node anew. Once the replay has
 * passed the snapshot's newest change, every field has been written last by the right one. */
#pragma once

#include "persistence/zookeeper/image.h"

/* ZooKeeper's sum of the tree after the transaction, which 3.6 and later add to most. */
struct logged_digest {
    bool present;
    uint64_t value;
};

/* The image then points into `txn`. After a failure it is good only for freeing. */
bool transaction_apply(struct image *image, struct span txn, struct logged_digest *digest,
                       GError **error);
