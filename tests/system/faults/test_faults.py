"""A minute of the fault harness."""

import pytest

from faults.history import OK, Events, Grant, Notice, Read, Renewal, Write
from faults.trial import run_trial


@pytest.mark.release_only
def test_the_promises_hold_under_a_minute_of_faults(tmp_path):
    report = run_trial(tmp_path, seed=1, seconds=60)

    assert not report.violations, f"{report}\nlogs in {tmp_path}"
    assert report.nemesis.counts.total() >= 5
    for kind in (Read, Write, Grant, Events, Notice, Renewal):
        assert report.history.of(kind), f"no {kind.__name__} was recorded"
    for port in ("Http", "Zk"):
        assert any(write.client.startswith(port) and write.outcome == OK
                   for write in report.history.of(Write))
