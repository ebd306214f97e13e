"""The Docker image, built and run by buildah, which needs no engine."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from fresh import clone, debian_archive, run
from support.client import Client
from support.ports import HOST, free_port
from support.postgres import Postgres, create_template
from support.processes import children_of, signal_all, spawn
from support.waiting import PATIENCE_S, eventually

ADMIN = ("admin", "a password")
VOLUME = "/var/lib/pgkeeper"


class Image:
    def __init__(self, folder):
        self.folder = folder
        self.buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/storage",
                        f"--runroot={folder}/run"]
        # A Debian made here stands in for the one in Docker's registry.
        base = run(*self.buildah, "from", "scratch").strip()
        run(*self.buildah, "add", base, debian_archive())
        run(*self.buildah, "commit", "--rm", base, "docker.io/library/debian:bookworm-slim")
        source = clone(folder / "source")
        run(*self.buildah, "bud", "--isolation=chroot", "--pull-never", "--format=docker",
            "--file", source / "docker/Dockerfile", "--tag=pgkeeper", source)
        self.config = json.loads(run(*self.buildah, "inspect", "pgkeeper"))["Docker"]["config"]

    def command(self, words, variables, *options):
        """Runs `words` in a new container."""
        container = run(*self.buildah, "from", "--pull-never", "pgkeeper").strip()
        return [*self.buildah, "run", "--isolation=chroot", *options,
                *(f"--env=PGKEEPER_{name}={value}" for name, value in variables.items()),
                container, "--", *words]

    @property
    def entry(self):
        return self.config["Entrypoint"] + self.config["Cmd"]

    @contextmanager
    def serving(self, *options, **variables):
        """Yields the admin's client once the image's health check passes."""
        port = free_port()
        variables |= {"LISTEN": f"{HOST}:{port}", "PEER_LISTEN": f"{HOST}:{free_port()}",
                      "ADMIN_PASSWORD": ADMIN[1]}
        check = self.command(self.config["Healthcheck"]["Test"][1:], variables)
        log = self.folder / f"{port}.log"

        def healthy():
            return subprocess.run(check, capture_output=True).returncode == 0

        assert not healthy()
        process = spawn(self.command(self.entry, variables, *options), log)
        try:
            eventually(lambda: process.poll() is not None or healthy(), "the health check")
            assert process.poll() is None, log.read_text()
            with Client(port, auth=ADMIN) as client:
                yield client
        finally:
            signal_all(gateways_under(process.pid), signal.SIGTERM)
        assert process.wait(PATIENCE_S) == 0, log.read_text()


def gateways_under(pid):
    """buildah puts processes of its own in between, where an engine would signal the gateway."""
    with suppress(OSError), open(f"/proc/{pid}/comm") as name:
        if name.read() == "pgkeeper\n":
            return [pid]
    return [found for child in children_of(pid) for found in gateways_under(child)]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    yield Image(folder)
    shutil.rmtree(folder)


@pytest.fixture
def database():
    template = create_template()
    postgres = Postgres.from_template(template)
    shutil.rmtree(template)
    yield postgres.new_database()
    postgres.remove()


def test_it_is_not_root_and_holds_no_compiler(image):
    probe = ["sh", "-c", "id -un; command -v cc cmake; true"]
    assert run(*image.command(probe, {})) == "pgkeeper\n"


def test_it_holds_what_is_loaded_on_demand(image):
    probe = ["sh", "-c", "ls /etc/ssl/certs/ca-certificates.crt /usr/lib/*/sasl2/*.so"]
    listed = run(*image.command(probe, {}))
    assert "libdigestmd5.so" in listed and "libgssapiv2.so" in listed


def test_alone_it_keeps_its_tree_on_the_volume(image, tmp_path):
    # An engine gives a new volume the owner of the image's folder.
    shutil.chown(tmp_path, *map(int, image.config["User"].split(":")))
    volume = f"--volume={tmp_path}:{VOLUME}"
    with image.serving(volume, DATA_DIR=VOLUME) as api:
        api.put("/v1/nodes/kept", "yes", expect=201)
        api.get("/v1/nodes/kept", auth=("admin", "a guess"), expect=401)
    with image.serving(volume, DATA_DIR=VOLUME) as api:
        assert api.get("/v1/nodes/kept?raw").text == "yes"


def test_it_keeps_its_tree_in_the_database_that_it_is_given(image, database):
    with image.serving(DB=database.conninfo(), SCHEMA=database.schema) as api:
        api.put("/v1/nodes/kept", "yes", expect=201)
    assert database.sql("SELECT path, \"user\" FROM changes") == [("/kept", "admin")]


@pytest.mark.parametrize("variables, named", [
    ({"ADMIN_PASSWORD": ADMIN[1]}, "--data-dir"),
    ({"DATA_DIR": VOLUME}, "--allow-anonymous"),
])
def test_it_will_not_guess_its_storage_or_let_everyone_in(image, variables, named):
    # In a network of its own, so that a broken guard exposes nothing.
    done = subprocess.run(["unshare", "--net", *image.command(image.entry, variables)],
                          capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 2
    assert named in done.stderr
