#include "server/log.h"

#include "pipeline/base/clock.h"

#include <cjson/cJSON.h>
#include <glib.h>
#include <stdio.h>

static char *timestamp(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *seconds = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S");
    return g_strdup_printf("%s.%03dZ", seconds, g_date_time_get_microsecond(now) / US_PER_MS);
}

static const char *level_name(GLogLevelFlags level)
{
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        return "ERROR";
    return level & G_LOG_LEVEL_WARNING ? "WARN" : "INFO";
}

/* A message may quote a client, which must not forge a line or steer a terminal. */
static void append_escaped(GString *line, const char *message)
{
    for (const char *next = message; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        GUnicodeType type = g_unichar_type(character);
        if (character == '\n')
            g_string_append(line, "\\n");
        else if (character == '\t')
            g_string_append(line, "\\t");
        else if (type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR ||
                 type == G_UNICODE_PARAGRAPH_SEPARATOR)
            g_string_append_printf(line, "\\u%04x", character);
        else
            g_string_append_unichar(line, character);
    }
}

static void append_json(GString *line, const char *time, const char *level, const char *message)
{
    cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "time", time);
    cJSON_AddStringToObject(event, "level", level);
    cJSON_AddStringToObject(event, "message", message);
    char *json = cJSON_PrintUnformatted(event);
    /* cJSON leaves the control characters beyond ASCII's first 32 as they are. */
    append_escaped(line, json ? json : "{}");
    cJSON_free(json);
    cJSON_Delete(event);
}

static void write_event(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *text,
                        void *format)
{
    if (level & G_LOG_LEVEL_DEBUG)
        return;
    g_autofree char *time = timestamp();
    g_autofree char *message = g_strchomp(g_utf8_make_valid(text, -1));
    g_autoptr(GString) line = g_string_new(NULL);
    if (GPOINTER_TO_INT(format) == LOG_FORMAT_JSON) {
        append_json(line, time, level_name(level), message);
    } else {
        g_string_printf(line, "%s %s ", time, level_name(level));
        append_escaped(line, message);
    }
    g_string_append_c(line, '\n');
    /* stderr is unbuffered and has a lock, so this is one write that no thread cuts into. */
    fwrite(line->str, 1, line->len, stderr);
}

void log_start(enum log_format format)
{
    g_log_set_default_handler(write_event, GINT_TO_POINTER(format));
}
