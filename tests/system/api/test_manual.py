"""The examples in docs/api.md give the replies that it shows."""

import os
import re
import subprocess

from support import REPOSITORY


def test_the_examples_run_in_order_on_a_new_tree(gateway):
    blocks = re.findall(r"```console\n(.*?)```", (REPOSITORY / "docs/api.md").read_text(), re.S)
    steps = re.findall(r"^\$ (.*\n(?: .*\n)*)((?:[^$].*\n)*)", "".join(blocks), re.M)
    script = "".join(f"{command}printf '\\0'\n" for command, _ in steps)
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=True,
                          env={**os.environ, "K": f"{gateway.url}/v1", "no_proxy": "*"})
    *replies, _ = done.stdout.split("\0")
    assert len(replies) == len(steps) > 10
    for (command, shown), reply in zip(steps, replies):
        pattern = re.escape(shown.strip()).replace(re.escape("..."), ".*")
        assert re.fullmatch(pattern, reply.strip()), f"{command} gave {reply}"
