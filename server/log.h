/* Writes what g_message(), g_warning() and g_critical() report to stderr, one line an event. */
#pragma once

enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

/* Call it before any thread starts. From then on any thread may log. */
void log_start(enum log_format format);
