"""The check of the layers passes what is allowed and fails on what is not."""

import subprocess
import sys
from pathlib import Path

import pytest


def check(root, source, header):
    files = {
        "pipeline/pipeline.h": '#include "pipeline/model/request.h"',
        "pipeline/model/request.h": "",
        "pipeline/state/tree.h": "",
        source: f"/* A comment. */\n#include {header}",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = [sys.executable, Path(__file__).with_name("layers.py"), root]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("source, header", [
    ("pipeline/prep.c", "<libpq-fe.h>"),
    ("pipeline/prep.c", "<postgresql/libpq-fe.h>"),
    ("pipeline/prep.c", "<cjson/cJSON.h>"),
    ("pipeline/model/acl.h", "<sys/socket.h>"),
    ("pipeline/prep.c", '"persistence/log.h"'),
    ("pipeline/prep.c", "<handlers/port.h>"),
    ("pipeline/prep.c", '"pipeline/../server/config.h"'),
    ("handlers/http/nodes.c", "<libpq-fe.h>"),
    ("handlers/http/nodes.c", '"pipeline/state/tree.h"'),
    ("handlers/http/nodes.c", '"routes.h"'),
    ("persistence/log.c", "<microhttpd.h>"),
    ("server/main.c", '"tests/unit/fake_store.h"'),
])
def test_a_forbidden_include_fails_and_is_named(tmp_path, source, header):
    result = check(tmp_path, source, header)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:2: ")
    assert header[1:-1] in result.stderr


@pytest.mark.parametrize("source, header", [
    ("handlers/http/nodes.c", '"pipeline/model/request.h"'),
    ("handlers/http/nodes.c", "<microhttpd.h>"),
    ("persistence/log.c", "<libpq-fe.h>"),
    ("server/main.c", '"pipeline/state/tree.h"'),
])
def test_an_allowed_include_passes(tmp_path, source, header):
    result = check(tmp_path, source, header)
    assert (result.returncode, result.stderr) == (0, "")
