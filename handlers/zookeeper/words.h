/* ZooKeeper's four-letter words, in the formats that monitoring tools parse. */
#pragma once

#include "handlers/zookeeper/connection.h"

/* Whether it is one of ZooKeeper's words. */
bool zk_words_include(const char *name);

/* If the four bytes are a word, served or not, puts the answer in the outbox and returns true. */
bool zk_words_answer(struct zk_connection *connection, const char *word);
