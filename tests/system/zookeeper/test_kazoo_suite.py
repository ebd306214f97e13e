import re
import subprocess
import sys
from pathlib import Path

from support.waiting import in_parallel

SHARDS = 4


def test_kazoos_own_suite_passes(gateway):
    def run(shard):
        arguments = [Path(__file__).with_name("kazoo_suite.py"), gateway.zk_port, shard, SHARDS]
        done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True,
                              text=True, timeout=240)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr
        return int(re.search(r"(\d+) passed", done.stdout)[1])

    # That is all of them in kazoo 2.8. Later versions have more.
    assert sum(in_parallel(run, range(SHARDS))) >= 225
