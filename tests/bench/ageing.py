"""Writes beside an SQL transaction that has been open for a day, and so keeps every beat's row."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from bench import Settings
from bench.loads import fill, zkload
from bench.report import Table, medians
from bench.servers import Pgkeeper, StockPostgres, settle
from support.postgres import query

ROWS = ["long-transaction"]
BEATS_A_DAY = 4 * 24 * 3600

BEAT = """
    DO $$DECLARE place tid := (SELECT ctid FROM pgkeeper.leader);
    BEGIN FOR i IN 1..%s LOOP
        UPDATE pgkeeper.leader SET beat = beat + 1 WHERE ctid = place RETURNING ctid INTO place;
    END LOOP; END$$"""


def start(stack: ExitStack, settings: Settings, beats: int) -> Pgkeeper:
    postgres = StockPostgres(stack)
    pgkeeper = Pgkeeper(stack, settings, postgres)
    fill(pgkeeper.zk_port)
    if beats:
        pgkeeper.stop()
        postgres.hold_transaction(stack)
        query(postgres.conninfo, BEAT, beats)
        pgkeeper.start()
    return pgkeeper


def measure(settings: Settings, names: Sequence[str]) -> Iterator[Table]:
    def write(pgkeeper: Pgkeeper) -> list[float]:
        settle()
        sample = zkload(pgkeeper.zk_port, "set", seconds=settings.seconds)
        return [1000 / sample.rate, sample.p999_ms]

    table = Table("Writes on one connection", ["Beside", "Mean ms", "p99.9 ms"])
    with ExitStack() as stack:
        gateways = {"no transaction": start(stack, settings, 0),
                    "one open for a day": start(stack, settings, settings.sized(BEATS_A_DAY))}
        runs = [list(map(write, gateways.values())) for _ in range(settings.runs)]
    for name, figures in zip(gateways, zip(*runs)):
        table.add(name, *medians(figures))
    yield table
