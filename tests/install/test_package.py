"""What `cmake --install` and the .deb hold. test_fresh_installed.py runs the .deb."""

import re
import subprocess

import pytest

from support import BINARY, REPOSITORY
from support.gateway import environment, run_pgkeeper

BUILD = BINARY.parent
FLAG = re.compile(r"--[a-z][a-z-]*[a-z]")


def output_of(*command, **variables):
    done = subprocess.run(command, env=environment(variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def command_of(unit):
    return re.search(r"^ExecStart=(.*)", unit.read_text(), re.MULTILINE)[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def deb():
    output_of("cmake", "--build", BUILD, "--target", "package")
    return max(BUILD.glob("pgkeeper*.deb"), key=lambda file: file.stat().st_mtime)


def test_the_installed_unit_starts_the_installed_binary(prefix):
    binary = prefix / "bin/pgkeeper"
    assert command_of(prefix / "lib/systemd/system/pgkeeper.service") == f"{binary} serve"
    assert output_of(binary, "--version") == run_pgkeeper("--version").stdout


def test_the_man_page_names_every_flag_and_no_other(prefix):
    overview = run_pgkeeper("--help").stdout
    commands = re.findall(r"(?m)^  pgkeeper (\w+)", overview)
    helps = [overview, *(run_pgkeeper(command, "--help").stdout for command in commands)]
    flags = set(FLAG.findall("".join(helps)))
    page = output_of("man", "--no-hyphenation", "--local-file",
                     prefix / "share/man/man1/pgkeeper.1.gz", LC_ALL="C", MANWIDTH="1000")
    assert {"--listen", "--slots"} <= flags
    assert all(re.search(rf"(?m)^ {{7}}{command}\b", page) for command in commands)
    assert set(FLAG.findall(page)) == flags


def test_the_deb_holds_the_binary_the_unit_and_the_manual(deb, tmp_path):
    output_of("dpkg-deb", "--extract", deb, tmp_path)
    usr = tmp_path / "usr"
    assert output_of(usr / "bin/pgkeeper", "--version") == run_pgkeeper("--version").stdout
    assert command_of(usr / "lib/systemd/system/pgkeeper.service") == "/usr/bin/pgkeeper serve"
    assert (usr / "share/man/man1/pgkeeper.1.gz").is_file()
    assert (usr / "share/bash-completion/completions/pgkeeper").is_file()
    assert (usr / "share/doc/pgkeeper/docs/installing.md").is_file()


def test_the_deb_depends_on_its_libraries_and_on_the_programs_that_it_runs(deb):
    depends = output_of("dpkg-deb", "--field", deb, "Depends")
    for package in ("libcjson", "libcurl3-gnutls", "libglib", "libgnutls", "libgssapi-krb5",
                    "libmicrohttpd", "libmimalloc", "libpq", "libsasl2", "libsnappy", "postgresql",
                    "procps", "zlib"):
        assert package in depends


def test_the_deb_recommends_what_the_image_adds(deb):
    packages = (REPOSITORY / "server/packages.txt").read_text()
    [optional] = re.findall(r"(?m)^optional +(.*)", packages)
    recommended = output_of("dpkg-deb", "--field", deb, "Recommends")
    assert recommended.strip().split(", ") == optional.split()
