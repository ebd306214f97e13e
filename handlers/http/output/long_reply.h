/* A reply that may be too long to build whole.
 *
 * One that turns out to be short is sent like any other. A long one keeps its request, which the
 * budget counts in place of the body. It is written twice, a slice in each turn: first to learn its
 * length, and then as the socket takes it. With a Content-Length, a client can tell a reply that is
 * cut short from a whole one, even through a proxy that speaks HTTP/1.0. */
#pragma once

#include "handlers/http/exchange.h"
#include "handlers/http/output/pieces.h"

/* For a `render`: replies 200, now or in later turns. A read may get a problem instead.
 * `add_headers`, unless it is NULL, is called once there is a response. */
void reply_in_pieces(struct exchange *exchange, struct request *request, piece_writer *write,
                     render_fn *add_headers);

/* Takes the exchange's long reply one slice further. */
void long_reply_go_on(struct exchange *exchange);

/* Frees the exchange's long reply, if it has one. */
void long_reply_end(struct exchange *exchange);

/* The same for the budget's sake, where the reply has not begun. The exchange gets a problem. */
void long_reply_refuse(struct exchange *exchange);
