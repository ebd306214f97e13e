-- What the fault harness adds to a tree's schema. A gateway's id is in its application_name.

-- Notes each commit whose gateway does not hold the leader row as it commits.
CREATE TABLE deposed_commits (last_zxid bigint);

CREATE FUNCTION audit_commit() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO deposed_commits SELECT NEW.last_zxid FROM leader
    WHERE lpad(to_hex(holder), 16, '0') <> split_part(current_setting('application_name'), ' ', 2);
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER audit AFTER INSERT ON log INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION audit_commit();

-- Until the caller's transaction ends, the leader's commits stick at 'BEFORE' or 'AFTER' the insert.
CREATE FUNCTION hold_commits(moment text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtext(moment || lpad(to_hex(holder), 16, '0'))) FROM leader
$$;

-- A backend that waits for its disk outlives pg_terminate_backend(). One that sticks here does the
-- same by dropping the name under which a successor looks for it.
CREATE FUNCTION stick_if_held() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    own_name text := current_setting('application_name');
    hold bigint := hashtext(TG_WHEN || split_part(own_name, ' ', 2));
BEGIN
    IF NOT pg_try_advisory_xact_lock_shared(hold) THEN
        PERFORM set_config('application_name', 'stuck', true);
        PERFORM pg_advisory_xact_lock_shared(hold);
        PERFORM set_config('application_name', own_name, true);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER stick_before BEFORE INSERT ON log EXECUTE FUNCTION stick_if_held();
CREATE TRIGGER stick_after AFTER INSERT ON log EXECUTE FUNCTION stick_if_held();
