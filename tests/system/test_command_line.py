"""Flags, environment variables, their errors, and the log's formats."""

import json
import re
from pathlib import Path

import pytest

from support.client import Client
from support.gateway import run_pgkeeper

# Nothing is there, so a gateway that wrongly starts can touch no data.
NO_DATABASE = "host=/nonexistent"
SERVE = ("serve", "--listen", "127.0.0.1:0", "--db", NO_DATABASE)
FLAGS = """listen zk-listen db schema data-dir max-batch snap-count retain-bytes retain-days
    lease-ms peer-listen peer-advertise users-file tls-cert tls-key max-connections
    max-pending-writes max-pending-bytes log-format""".split()


def usage_error(*arguments, env=None):
    done = run_pgkeeper(*arguments, env=env)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def test_version():
    done = run_pgkeeper("--version")
    assert done.returncode == 0 and re.fullmatch(r"pgkeeper \d+\.\d+\.\d+\n", done.stdout)


def test_help_names_every_command_and_flag():
    overview, serve = run_pgkeeper("--help"), run_pgkeeper("serve", "--help")
    assert overview.returncode == serve.returncode == 0
    assert "?" not in serve.stdout
    assert all(command in overview.stdout for command in ("serve", "user", "restored"))
    assert {*FLAGS, "allow-anonymous"} <= set(re.findall(r"--([a-z-]+)", serve.stdout))


def test_the_manual_has_the_flags_and_defaults_of_the_help():
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    documented = dict(re.findall(r"(?m)^\| `--([a-z-]+)[^|]*\| (.+?) \|", manual))
    usage = run_pgkeeper("serve", "--help").stdout
    assert documented.keys() == set(re.findall(r"(?m)^  --([a-z-]+)", usage))
    defaults = re.findall(r"(?m)^  --([a-z-]+).* \((\S+)\)$", usage)
    assert defaults and all(documented[flag] == f"`{default}`" for flag, default in defaults)


def test_what_is_unknown_or_missing_is_named():
    assert "serve" in usage_error()
    assert "sevre" in usage_error("sevre")
    assert "--snap-cuont" in usage_error(*SERVE, "--snap-cuont", "5")
    assert "stray" in usage_error(*SERVE, "stray")
    assert "--snap-count" in usage_error(*SERVE, "--snap-count")


@pytest.mark.parametrize("flag", FLAGS)
def test_an_empty_value_is_refused(flag):
    assert f"--{flag}" in usage_error(*SERVE, f"--{flag}", "")


@pytest.mark.parametrize("flag, value", [
    ("listen", "127.0.0.1"), ("listen", "127.0.0.1:65536"), ("listen", "127.0.0.1:http"),
    ("zk-listen", "127.0.0.1:-1"), ("peer-advertise", "no port"), ("db", "no equals sign"),
    ("schema", "x" * 64), ("max-batch", "0"), ("max-batch", "1.5"), ("snap-count", "ten"),
    ("snap-count", "9" * 20), ("retain-bytes", "-1"), ("retain-days", "3x"), ("lease-ms", "0"),
    ("max-connections", "0"), ("log-format", "xml"),
])
def test_a_bad_value_is_refused(flag, value):
    assert f"--{flag}" in usage_error(*SERVE, f"--{flag}={value}")


@pytest.mark.parametrize("name, value", [("SNAP_COUNT", "ten"), ("SCHEMA", ""),
                                         ("ALLOW_ANONYMOUS", "perhaps"), ("ADMIN_PASSWORD", "")])
def test_a_bad_variable_is_refused(name, value):
    assert f"PGKEEPER_{name}" in usage_error(*SERVE, env={f"PGKEEPER_{name}": value})


def test_flags_that_need_another():
    assert "--tls-key" in usage_error(*SERVE, "--tls-cert", "cert.pem")
    for flag in ("--listen", "--zk-listen"):
        assert "--allow-anonymous" in usage_error(*SERVE, flag, "0.0.0.0:0")
    refusal = usage_error("serve", "--listen", "0.0.0.0:0", "--allow-anonymous")
    assert "--db" in refusal and "--data-dir" in refusal


def test_variables_configure_and_a_flag_wins(database, start_gateway):
    gateway = start_gateway("--lease-ms", 4000, database=None, env={
        "PGKEEPER_DB": database.conninfo(), "PGKEEPER_SCHEMA": database.schema,
        "PGKEEPER_LEASE_MS": "5000"})
    gateway.api.post("/v1/nodes/a", expect=201)
    assert database.sql("SELECT lease_ms, path FROM leader, changes") == [(4000, "/a")]


def test_port_0_is_reported_and_a_url_names_the_database(database, start_gateway):
    url = f"postgresql://{database.schema}:{database.password}@127.0.0.1:{database.postgres.port}"
    gateway = start_gateway("--listen", "127.0.0.1:0", "--db", f"{url}/postgres",
                            database=database, wait=False)
    gateway.port = int(gateway.wait_for_log(r"listening on http://127\.0\.0\.1:(\d+)")[1])
    gateway.wait_ready()
    with Client(gateway.port) as api:
        api.post("/v1/nodes/a", expect=201)
    assert database.password not in gateway.log


def test_a_port_in_use_is_named(gateway, start_gateway):
    second = start_gateway("--listen", f"127.0.0.1:{gateway.port}", wait=False)
    assert second.wait_for_exit() == 1
    assert f"127.0.0.1:{gateway.port}" in second.log


def test_a_wrong_password_is_explained_and_not_shown(database, start_gateway):
    wrong = database.conninfo().replace(database.password, "not-the-password")
    gateway = start_gateway(database=database, conninfo=wrong, wait=False)
    gateway.wait_for_log("password authentication failed")
    assert "not-the-password" not in gateway.log + gateway.api.get("/readyz", expect=503).text


def test_each_schema_is_a_tree_of_its_own_whatever_its_name(postgres, database, start_gateway):
    postgres.sql(f"GRANT CREATE ON DATABASE postgres TO {database.schema}")
    odd = start_gateway("--schema", f"{database.schema} O'dd\"; --", database=database)
    plain = start_gateway(database=database)

    odd.api.post("/v1/nodes/a", expect=201)
    plain.api.post("/v1/nodes/a", expect=201)
    assert odd.api.stats()["role"] == plain.api.stats()["role"] == "leader"
    assert odd.api.stats()["tree_id"] != plain.api.stats()["tree_id"]


def test_a_schema_that_holds_other_tables_of_our_names_is_left_alone(database, start_gateway):
    database.sql("CREATE TABLE log AS SELECT 'theirs' AS line")
    gateway = start_gateway(database=database, wait=False)
    assert gateway.wait_for_exit() == 1
    assert database.schema in gateway.log
    assert database.sql("SELECT * FROM log") == [("theirs",)]


def log_with_a_database_error(start_gateway, *flags):
    """libpq's messages span lines, and this one quotes the user's text."""
    gateway = start_gateway(*flags, "--db", "host='/non\"existent\x1b'", database=None, wait=False)
    gateway.wait_for_log("existent")
    gateway.stop()
    return gateway.log.splitlines()


def test_the_text_log_has_one_line_an_event(start_gateway):
    for line in log_with_a_database_error(start_gateway):
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z [A-Z]+ [^\x00-\x1f]+", line)


def test_the_json_log_has_one_object_a_line(start_gateway):
    events = list(map(json.loads, log_with_a_database_error(start_gateway, "--log-format", "json")))
    assert all({"time", "level", "message"} <= event.keys() for event in events)
    assert any('/non"existent' in event["message"] for event in events)
