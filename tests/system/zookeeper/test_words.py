"""The four-letter words, read by patterns that Apache ZooKeeper's own answers match too."""

import re

import pytest

from support.waiting import eventually
from zookeeper import frames as f
from zookeeper.raw import word

like_apache = pytest.mark.usefixtures("like_apache")
VERSION = r"Zookeeper version: 3\.\d+\.\d+-\S*, built on .+\n"
FIGURES = (r"Latency min/avg/max: \d+/[\d.]+/\d+\nReceived: (?P<received>\d+)\nSent: \d+\n"
           r"Connections: \d+\nOutstanding: \d+\nZxid: 0x(?P<zxid>[0-9a-f]+)\n"
           r"Mode: standalone\nNode count: \d+\n")
CONNECTION = r" /127\.0\.0\.1:\d+\[[01]\]\(queued=\d+,recved=(\d+),sent=\d+"


def mntr(server):
    return dict(line.split("\t") for line in word(server.zk_port, "mntr").splitlines())


def cons_line(server, zk):
    return re.search(
        CONNECTION + f",sid=0x{zk.grant.session_id:x}" + r",lop=([A-Z]+),est=\d+,to=(\d+),"
        r"(?:lcxid=0x[0-9a-f]+,)?lzxid=0x[0-9a-f]+,lresp=\d+,llat=\d+,minlat=\d+,avglat=\d+,"
        r"maxlat=\d+\)\n", word(server.zk_port, "cons"))


@like_apache
def test_ruok_and_isro(server):
    assert [word(server.zk_port, text) for text in ("ruok", "ruok\r\n", "isro\n")] == [
        "imok", "imok", "rw"]


def test_letter_case_does_not_matter(server):
    assert word(server.zk_port, "RUOK") == "imok"


@like_apache
def test_srvr_and_stat(server, zk, base):
    assert int(re.fullmatch(VERSION + FIGURES, word(server.zk_port, "srvr"))["zxid"],
               16) >= zk.last_zxid
    assert re.fullmatch(rf"{VERSION}Clients:\n({CONNECTION}\)\n)+\n{FIGURES}",
                        word(server.zk_port, "stat"))


@like_apache
def test_mntr_and_wchs_follow_the_tree(server, zk, base):
    eventually(lambda: mntr(server)["zk_watch_count"] == "0", "earlier tests' watches to go")
    before = mntr(server)
    zk.do(f.create(f"{base}/e", bytes(1000), f.Mode.EPHEMERAL), f.get_data(f"{base}/e", True),
          f.exists(base, True))
    after = mntr(server)
    rise = {key: int(after[f"zk_{key}"]) - int(before[f"zk_{key}"]) for key in
            ("znode_count", "ephemerals_count", "watch_count", "approximate_data_size")}
    assert rise == {"znode_count": 1, "ephemerals_count": 1, "watch_count": 2,
                    "approximate_data_size": 1000 + len(f"{base}/e")}
    assert after["zk_server_state"] == "standalone"
    for key in ("avg_latency min_latency max_latency packets_received packets_sent uptime "
                "num_alive_connections outstanding_requests global_sessions local_sessions "
                "open_file_descriptor_count max_file_descriptor_count auth_failed_count "
                "last_client_response_size max_client_response_size").split():
        assert float(after[f"zk_{key}"]) >= 0
    assert re.fullmatch(r"[1-9]\d* connections watching 2 paths\nTotal watches:2\n",
                        word(server.zk_port, "wchs"))


@like_apache
def test_cons_and_the_resets(server, zk, base):
    zk.do(*[f.get_data(base)] * 500)
    received, last_op, timeout = eventually(lambda: cons_line(server, zk)).groups()
    assert (int(received) >= 500, last_op, timeout) == (True, "GETD", "120000")
    assert word(server.zk_port, "crst") == "Connection stats reset.\n"
    zk.do(f.exists(base))
    assert int(eventually(lambda: cons_line(server, zk))[1]) == 1
    assert word(server.zk_port, "srst") == "Server stats reset.\n"
    assert int(re.search(FIGURES, word(server.zk_port, "srvr"))["received"]) < 500


@like_apache
def test_envi_and_conf(server, start_kazoo):
    assert start_kazoo(server).server_version() >= (3, 8, 0)
    settings = dict(re.findall(r"(\w+)=(.*)", word(server.zk_port, "conf")))
    assert (settings["clientPort"], settings["minSessionTimeout"]) == (str(server.zk_port), "1000")


def test_sessions_and_watches_are_listed_as_zookeeper_lists_them(like_apache, zk, base):
    session = f"0x{zk.grant.session_id:x}"
    zk.do(f.create(f"{base}/e", mode=f.Mode.EPHEMERAL), f.get_data(base, True))
    assert f"\n{session}:\n\t{base}/e\n" in word(like_apache.zk_port, "dump")
    assert f"{session}\n\t{base}\n" in word(like_apache.zk_port, "wchc")
    assert f"{base}\n\t{session}\n" in word(like_apache.zk_port, "wchp")


def test_a_word_that_is_missing_says_so(server):
    assert "pgkeeper does not have it" in word(server.zk_port, "dirs")
