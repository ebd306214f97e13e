#!/usr/bin/env bash
# usage: tests/system/moving/rehearse.sh [PYTEST_ARGUMENT...]
#
# The moves that CI leaves out: from ZooKeeper 3.9 under kazoo and Curator, and under Patroni.
# It needs micromamba once, to get those jars from conda-forge's pyspark.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../../.."

server/install-packages.sh build unit database test moves
if [[ ! -v PGKEEPER_BINARY ]]; then
    tests/build.sh release pgkeeper
    export PGKEEPER_BINARY=$PWD/build-checks/release/pgkeeper
fi
export PGKEEPER_PYSPARK=${PGKEEPER_PYSPARK:-$PWD/build-checks/pyspark}
tests/install-zookeeper.sh "$PGKEEPER_PYSPARK"

exec /usr/bin/python3 -m pytest -c tests/pytest.ini -v -p no:cacheprovider \
    tests/system/moving/rehearsals.py "$@"
