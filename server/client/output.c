#include "server/client/output.h"

#include "server/client/signals.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

G_NORETURN static void give_up(int cause)
{
    if (cause == EPIPE)
        _exit(signals_exit_status(SIGPIPE));
    output_notice("cannot write the output: %s", g_strerror(cause));
    _exit(EXIT_FAILURE);
}

void output_bytes(const void *bytes, size_t size)
{
    if (fwrite(bytes, 1, size, stdout) < size)
        give_up(errno);
}

void output_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (vprintf(format, values) < 0 || putchar('\n') == EOF)
        give_up(errno);
    va_end(values);
}

void output_flush(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        give_up(errno);
}

void output_check_reader(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) > 0)
        give_up(EPIPE);
}

void output_notice(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    for (char *at = text; *at; at++) {
        if (g_ascii_iscntrl(*at))
            *at = ' ';
    }
    fprintf(stderr, "%s: %s\n", g_get_prgname(), g_strchomp(text));
}
