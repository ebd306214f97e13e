#include "server/client/signals.h"

#include <glib.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_catch(const int *numbers)
{
    sigset_t set;
    sigemptyset(&set);
    for (; *numbers; numbers++) {
        struct sigaction action;
        if (sigaction(*numbers, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, *numbers);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    int descriptor = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        g_error("cannot wait for signals: %s", g_strerror(errno));
    return descriptor;
}

int signals_next(int descriptor)
{
    struct signalfd_siginfo pending;
    return read(descriptor, &pending, sizeof pending) > 0 ? (int)pending.ssi_signo : 0;
}

void signals_suffer(pid_t target, int number)
{
    sigset_t set, before;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, &before);
    kill(target, number);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void signals_reset(void)
{
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
