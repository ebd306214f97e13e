"""Apache ZooKeeper: the judge of what pgkeeper should answer, and the site that moves to it."""

from pathlib import Path
from typing import Mapping, Optional, Sequence

from support.ports import HOST, free_port
from support.processes import spawn
from support.waiting import eventually
from zookeeper.raw import word

JARS = Path("/usr/share/java")
DEBIAN_CLASSPATH = str(JARS / "zookeeper.jar")
# These programs are short, so start-up time is all that counts.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


class ApacheZooKeeper:
    """Serves from the dataDir `folder`. `settings` are those of zoo.cfg."""

    def __init__(self, folder: Path, settings: Optional[Mapping[str, object]] = None, *,
                 port: Optional[int] = None, classpath: str = DEBIAN_CLASSPATH,
                 jvm_flags: Sequence[str] = (), wait: bool = True) -> None:
        self.folder = folder
        self.zk_port = port or free_port()
        self.zk_address = f"{HOST}:{self.zk_port}"
        folder.mkdir(exist_ok=True)
        self._log = folder / "zookeeper.log"
        settings = {
            "dataDir": folder, "clientPortAddress": HOST, "clientPort": self.zk_port,
            "tickTime": 500, "maxSessionTimeout": 600_000, "maxClientCnxns": 0, "forceSync": "no",
            "admin.enableServer": "false", "4lw.commands.whitelist": "*",
            "extendedTypesEnabled": "true", "preAllocSize": 1024,
            "authProvider.1": "org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
            **(settings or {}),
        }
        config = folder / "zoo.cfg"
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self._process = spawn(["java", *QUICK_JVM, *jvm_flags, "-cp", classpath,
                               "org.apache.zookeeper.server.quorum.QuorumPeerMain", config],
                              self._log)
        if wait:
            self.wait_serving()

    def wait_serving(self) -> None:
        eventually(self.mode, "ZooKeeper to serve")

    def stop(self) -> None:
        """With SIGKILL."""
        self._process.kill()
        self._process.wait()

    def mode(self) -> str:
        """standalone, leader or follower; empty while it does not serve."""
        assert self._process.poll() is None, self._log.read_text()
        try:
            # Asked while it starts, ZooKeeper may never close the connection.
            return word(self.zk_port, "srvr", timeout=1).partition("Mode: ")[2].partition("\n")[0]
        except OSError:
            return ""

    def __enter__(self) -> "ApacheZooKeeper":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
