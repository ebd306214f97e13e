"""`pgkeeper lock` under an interactive shell."""

import os
import re
import select
import signal
import subprocess
import sys

import pytest

from support import BINARY
from support.gateway import environment
from support.processes import as_user, is_running
from support.waiting import eventually

CTRL_C, CTRL_Z = "\x03", "\x1a"


class Terminal:
    def __init__(self, url, lock):
        self._keys, screen = os.openpty()
        self._unread = ""
        self.shell = subprocess.Popen(
            as_user(["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"], None),
            stdin=screen, stdout=screen, stderr=screen,
            env=environment({"PGKEEPER_URL": url, "PS1": "prompt> ", "HISTFILE": "", "L": lock,
                             "LC_ALL": "C", "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}))
        os.close(screen)
        self.expect("prompt> ")

    def type(self, text):
        os.write(self._keys, text.encode())

    def expect(self, pattern):
        def seen():
            while select.select([self._keys], [], [], 0)[0]:
                self._unread += os.read(self._keys, 4096).decode()
            return re.search(pattern, self._unread, re.DOTALL)

        try:
            match = eventually(seen)
        except AssertionError:
            pytest.fail(f"no {pattern!r} in {self._unread!r}")
        self._unread = self._unread[match.end():]
        return match

    def status(self):
        self.expect("prompt> ")
        self.type("echo status $?\n")
        return int(self.expect(r"status (\d+)\s+prompt> ")[1])

    def close(self):
        self.shell.send_signal(signal.SIGHUP)
        self.shell.wait()
        os.close(self._keys)


@pytest.fixture
def terminal(gateway, root):
    terminal = Terminal(gateway.url, root)
    yield terminal
    terminal.close()


def holder(gateway, lock):
    return gateway.api.get(f"/v1/locks{lock}", expect=200)["holder"]


def is_asleep_in_the_foreground(pid):
    state = subprocess.check_output(["ps", "-o", "stat=", pid], text=True)
    return "S" in state and "+" in state


def test_the_command_is_in_the_foreground_and_the_caller_is_afterwards(terminal):
    script = r'pgkeeper lock $L -- sh -c "ps -o pgid=,tpgid= \$\$; head -1"; head -1'
    terminal.type(f"sh -c '{script}'\n")
    groups = terminal.expect(r"(\d+) +(\d+)\r")
    assert groups[1] == groups[2]
    for word in ("inside", "outside"):
        terminal.type(f"{word}\n")
        terminal.expect(f"{word}\r\n{word}\r\n")
    assert terminal.status() == 0


def test_in_a_pipeline_it_gets_the_terminal_when_it_reads(terminal):
    terminal.type("pgkeeper lock $L -- head -1 | tr a-z A-Z\nword\n")
    terminal.expect("WORD")
    assert terminal.status() == 0


@pytest.mark.parametrize("redirection", ["", "</dev/null"])
def test_ctrl_c_ends_the_command_and_the_loop_around_it(terminal, gateway, root, redirection):
    turn = 'pgkeeper lock $L -- sh -c "echo turn $i; exec sleep 120"'
    terminal.type(f"bash -c 'for i in 1 2; do {turn} {redirection}; done'\n")
    terminal.expect("turn 1")
    terminal.type(CTRL_C)
    assert terminal.status() == 128 + signal.SIGINT
    assert not holder(gateway, root)


@pytest.mark.parametrize("redirection", ["", "| cat"])
def test_ctrl_z_and_fg(terminal, redirection):
    terminal.type(f"pgkeeper lock $L -- sh -c 'echo pid $$; exec head -1' {redirection}\n")
    pid = terminal.expect(r"pid (\d+)\r")[1]
    # As with a shell's `fg`, a Ctrl-Z is lost between getting the terminal and being continued.
    eventually(lambda: is_asleep_in_the_foreground(pid))
    terminal.type(CTRL_Z)
    terminal.expect("Stopped.*prompt> ")
    terminal.type("fg\n")
    terminal.expect("head -1")
    terminal.type("word\n")
    terminal.expect("word\r\nword\r\n")
    assert terminal.status() == 0


def test_ctrl_z_counts_if_the_command_stops_for_the_terminal_instead(terminal, tmp_path):
    command = tmp_path / "command.py"
    command.write_text("import signal\n"
                       "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])\n"
                       "print('ready', flush=True)\n"
                       "signal.sigwait([signal.SIGTSTP])\n"
                       "signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTSTP])\n"
                       "print(input().upper())\n")
    terminal.type(f"pgkeeper lock $L -- {sys.executable} {command} | cat\n")
    terminal.expect("ready")
    terminal.type(CTRL_Z)
    terminal.expect("Stopped.*prompt> ")
    terminal.type("fg\n")
    terminal.expect("command.py")
    terminal.type("word\n")
    terminal.expect("WORD")
    assert terminal.status() == 0


def test_a_command_left_suspended_is_gone_before_the_lock_is(terminal, gateway, root):
    script = 'trap "" TERM; echo pid $$; exec sleep 120'
    terminal.type(f"pgkeeper lock --ttl 2s $L -- sh -c '{script}'\n")
    pid = int(terminal.expect(r"pid (\d+)\r")[1])
    terminal.type(CTRL_Z)
    terminal.expect("Stopped.*prompt> ")
    gateway.api.post(f"/v1/locks{root}?wait_ms=50000", session=gateway.api.open_session(),
                     expect=200)
    assert not is_running(pid)
    terminal.type("fg\n")
    terminal.expect("lost")
    assert terminal.status() == 75
