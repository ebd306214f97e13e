"""The .deb is built from a fresh clone on one fresh system, and serves on another."""

import re
import shutil
from contextlib import closing
from pathlib import Path

from fresh import clone, run
from support.gateway import Gateway

UNIT = "usr/lib/systemd/system/pgkeeper.service"


def test_the_package_serves_as_its_unit_would_run_it(new_debian, tmp_path):
    builder, host = new_debian(), new_debian()
    source = clone(builder.root / "root/pgkeeper")
    builder.shell("cd pgkeeper; server/install-packages.sh build package;"
                  "cmake -B build; cmake --build build -t package --parallel $(nproc)")
    [deb] = source.glob("build/pgkeeper*.deb")
    shutil.copy(deb, host.root / "root")
    shutil.rmtree(source)

    # Debian's own cluster would take this machine's port 5432.
    host.shell("printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d;"
               "chmod +x /usr/sbin/policy-rc.d; apt-get update;"
               f"apt-get install -y --no-install-recommends ./{deb.name}")
    unit = dict(re.findall(r"^(\w+)=(.*)", (host.root / UNIT).read_text(), re.MULTILINE))
    state = f"var/lib/{unit['StateDirectory']}"
    host.shell(f"install -d -o {unit['User']} -m {unit['StateDirectoryMode']} /{state}")

    with closing(Gateway(tmp_path / "log", [], None, binary=Path(unit["ExecStart"].split()[0]),
                         wrapper=host.entering(unit["User"], unit["Environment"]))) as gateway:
        gateway.start()
        gateway.api.put("/v1/nodes/kept", "yes", expect=201)
        gateway.restart(kill=True)
        assert gateway.api.get("/v1/nodes/kept?raw").text == "yes"
        assert gateway.api.get("/openapi.json")["info"]["title"] == "pgkeeper"
        run(*host.entering(unit["User"], f"MAINPID={gateway.pid}"), "sh", "-c", unit["ExecReload"])
        gateway.wait_for_log("SIGHUP")

    host.shell("apt-get install -y --no-install-recommends systemd man-db")
    assert host.shell(f"systemd-analyze verify /{UNIT} 2>&1") == ""

    host.shell("apt-get purge -y pgkeeper")
    assert not (host.root / "usr/bin/pgkeeper").exists()
    assert (host.root / state / "postgres/PG_VERSION").exists()
