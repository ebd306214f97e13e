"""Takeovers under the roles and rights that sites give."""

import pytest

from support.load import until_served
from support.waiting import eventually, in_background

HANG = """
    CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
    CREATE TRIGGER hang AFTER INSERT ON log FOR EACH ROW WHEN ('/stuck' = ANY (NEW.paths))
        EXECUTE FUNCTION hang()"""


def login_for(database, name):
    """The conninfo of a login that acts as the tree's owner, as rotating logins do."""
    login = f"{database.schema}_{name}"
    database.postgres.sql(f"CREATE ROLE {login} LOGIN PASSWORD %s IN ROLE {database.schema};"
                          f"ALTER ROLE {login} SET role = {database.schema}", database.password)
    return f"{database.conninfo()} user={login}"


def freeze_in_mid_commit(leader):
    leader.database.sql(HANG)
    in_background(leader.client().post, "/v1/nodes/stuck")
    eventually(lambda: leader.database.postgres.sql(
        "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND starts_with(usename, %s)",
        leader.database.schema))
    leader.freeze()


def assert_takes_over(successor):
    assert until_served(successor.api.put, "/v1/nodes/next").zxid == 1


def test_a_login_that_sets_its_role_ends_its_predecessors_backend(database, start_gateway):
    conninfo = login_for(database, "login")
    old, new = (start_gateway(database=database, conninfo=conninfo) for _ in range(2))
    freeze_in_mid_commit(old)
    assert_takes_over(new)


def test_another_login_is_told_the_grant_that_it_lacks(database, start_gateway):
    old, new = (start_gateway(database=database, conninfo=login_for(database, name))
                for name in ("monday", "tuesday"))
    freeze_in_mid_commit(old)
    new.wait_for_log("WARN.*GRANT pg_signal_backend")
    database.postgres.sql(f"GRANT pg_signal_backend TO {database.schema}_tuesday")
    assert_takes_over(new)


def test_the_right_to_end_backends_is_needed_only_for_one_in_the_way(own_postgres, start_gateway):
    [(function,)] = own_postgres.sql("SELECT 'pg_terminate_backend'::regproc::regprocedure::text")
    own_postgres.sql(f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC")
    database = own_postgres.new_database()
    first, second = (start_gateway(database=database) for _ in range(2))
    assert "GRANT" not in first.log
    first.freeze()
    assert until_served(second.api.get, "/v1/ping").status == 200
    first.thaw()
    assert until_served(first.api.get, "/v1/ping").status == 200

    freeze_in_mid_commit(second)
    eventually(lambda: "GRANT EXECUTE ON FUNCTION pg_terminate_backend"
               in first.api.get("/readyz").text, "the grant to be named")
    own_postgres.sql(f"GRANT EXECUTE ON FUNCTION {function} TO {database.schema}")
    assert_takes_over(first)


@pytest.mark.release_only
def test_where_backends_are_hidden_silence_still_brings_a_takeover(own_postgres, start_gateway):
    own_postgres.sql("REVOKE SELECT ON pg_stat_activity FROM PUBLIC")
    database = own_postgres.new_database()
    old, new = (start_gateway(database=database) for _ in range(2))
    old.kill()
    assert_takes_over(new)
