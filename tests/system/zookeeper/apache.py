"""Debian's Apache ZooKeeper, as the judge of what pgkeeper should answer."""

from pathlib import Path

from support.ports import HOST, free_port
from support.processes import spawn
from support.waiting import eventually
from zookeeper.raw import word

JARS = Path("/usr/share/java")
# These programs are short, so start-up time is all that counts.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


class ApacheZooKeeper:
    def __init__(self, folder: Path) -> None:
        self.zk_port = free_port()
        self.zk_address = f"{HOST}:{self.zk_port}"
        self._log = folder / "zookeeper.log"
        settings = {
            "dataDir": folder, "clientPortAddress": HOST, "clientPort": self.zk_port,
            "tickTime": 500, "maxSessionTimeout": 600_000, "maxClientCnxns": 0, "forceSync": "no",
            "admin.enableServer": "false", "4lw.commands.whitelist": "*",
            "extendedTypesEnabled": "true", "preAllocSize": 1024,
            "authProvider.1": "org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
        }
        config = folder / "zoo.cfg"
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self._process = spawn(["java", *QUICK_JVM, "-cp", JARS / "zookeeper.jar",
                               "org.apache.zookeeper.server.ZooKeeperServerMain", config],
                              self._log)
        eventually(self._serves, "ZooKeeper to serve")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _serves(self) -> bool:
        assert self._process.poll() is None, self._log.read_text()
        try:
            # Asked while it starts, ZooKeeper may never close the connection.
            return "Mode: standalone" in word(self.zk_port, "srvr", timeout=1)
        except OSError:
            return False
