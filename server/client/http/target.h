/* The path and query of a request, escaped. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "/v1/ROUTE/PATH". */
GString *target_new(const char *route, const char *path);

/* Each adds a parameter, unless the value is false, NULL or negative. */
void target_switch(GString *target, const char *name, bool on);
void target_text(GString *target, const char *name, const char *text);
void target_number(GString *target, const char *name, int64_t number);
