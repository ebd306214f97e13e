/* Makes an exchange's response, with the headers that all of them share. */
#pragma once

#include "handlers/http/exchange.h"
#include "handlers/http/output/json_writer.h"

/* The connection's empty buffer, for the body. */
GString *reply_buffer(struct exchange *exchange);

/* Replies with the buffer. If it is the large answer to a read and there is no room for it, the
 * exchange gets a problem in place of a response. */
void reply_buffered(struct exchange *exchange, unsigned http_status, const char *content_type);

/* The same for a JSON object, whose members go in between. */
GString *reply_begin_json(struct exchange *exchange);
void reply_end_json(struct exchange *exchange, unsigned http_status);

/* Replies 200 with bytes that never go away. */
void reply_static(struct exchange *exchange, struct span body, const char *content_type);

/* Takes over a response made elsewhere. */
void reply_with(struct exchange *exchange, struct MHD_Response *response, unsigned http_status,
                const char *content_type);

void reply_problem(struct exchange *exchange);

/* These add to the response, if there is one. */
void reply_header(struct exchange *exchange, const char *name, const char *value);
void reply_etag(struct exchange *exchange, int64_t mzxid);
