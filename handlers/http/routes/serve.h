/* The routes' functions. exchange.h says what one must do. */
#pragma once

#include "handlers/http/exchange.h"

/* nodes.c */
void serve_get_node(struct exchange *exchange);

/* writes.c */
void serve_create_node(struct exchange *exchange);
void serve_put_node(struct exchange *exchange);
void serve_delete_node(struct exchange *exchange);
void serve_multi(struct exchange *exchange);

/* sessions.c */
void serve_ping(struct exchange *exchange);
void serve_open_session(struct exchange *exchange);
void serve_own_session(struct exchange *exchange);
void serve_close_own_session(struct exchange *exchange);
void serve_sessions(struct exchange *exchange);
void serve_close_session(struct exchange *exchange);

/* watches.c */
void serve_watch(struct exchange *exchange);
void serve_history(struct exchange *exchange);

/* locks.c */
void serve_lock(struct exchange *exchange);
void serve_unlock(struct exchange *exchange);
void serve_lock_queue(struct exchange *exchange);
void serve_locks(struct exchange *exchange);

/* access.c */
void serve_get_acl(struct exchange *exchange);
void serve_set_acl(struct exchange *exchange);
void serve_whoami(struct exchange *exchange);

/* operating.c */
void serve_health(struct exchange *exchange);
void serve_readiness(struct exchange *exchange);
void serve_stats(struct exchange *exchange);
void serve_connections(struct exchange *exchange);
void serve_gateways(struct exchange *exchange);
void serve_snapshot(struct exchange *exchange);

/* metrics.c */
void serve_metrics(struct exchange *exchange);

/* files.c */
void serve_openapi(struct exchange *exchange);
void serve_console(struct exchange *exchange);
