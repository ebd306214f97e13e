"""The compose files are valid, ask for a password, and publish on loopback only."""

import subprocess
from tempfile import NamedTemporaryFile

import pytest
import yaml

from support import REPOSITORY
from support.gateway import environment

ALONE = REPOSITORY / "docker/compose.yaml"
THREE = REPOSITORY / "docker/compose.three-gateways.yaml"


def resolve(file, **variables):
    with NamedTemporaryFile() as no_settings:
        command = ["docker-compose", "--env-file", no_settings.name, "--file", file, "config"]
        return subprocess.run(command, env=environment(variables), capture_output=True, text=True)


def services(file):
    done = resolve(file, PGKEEPER_ADMIN_PASSWORD="chosen")
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


@pytest.mark.parametrize("file", [ALONE, THREE], ids=["alone", "three"])
def test_it_asks_for_a_password(file):
    done = resolve(file)
    assert done.returncode != 0
    assert "choose a password" in done.stderr


@pytest.mark.parametrize("file, count", [(ALONE, 1), (THREE, 3)], ids=["alone", "three"])
def test_only_gateways_are_published_and_only_on_loopback(file, count):
    gateways = services(file)
    assert gateways.pop("postgres")["network_mode"] == "none"
    ports = [port for gateway in gateways.values() for port in gateway["ports"]]
    assert len(set(ports)) == 2 * count
    assert all(port.startswith("127.0.0.1:") for port in ports)
    for gateway in gateways.values():
        assert gateway["environment"]["PGKEEPER_ADMIN_PASSWORD"] == "chosen"


def test_each_of_three_gateways_advertises_its_own_name():
    gateways = services(THREE)
    del gateways["postgres"]
    for name, gateway in gateways.items():
        assert gateway["environment"]["PGKEEPER_PEER_ADVERTISE"] == f"{name}:7182"
