"""A TCP proxy on loopback that can cut, stall and delay what passes through it."""

import socket
import threading
import time
from contextlib import suppress
from typing import Optional

from support.ports import HOST


class Proxy:
    def __init__(self, target_port: int, record: bool = False) -> None:
        self.target_port = target_port
        self.recorded = bytearray()  # With `record`: all that was read, in both directions.
        self._record = record
        self._delay_s = 0.0
        self._refusing = False
        self._requests_flow = threading.Event()
        self._replies_flow = threading.Event()
        self._sockets: set[socket.socket] = set()
        self._listener = socket.create_server((HOST, 0))
        self.port: int = self._listener.getsockname()[1]
        self.heal()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Closes the present connections. New ones are served."""
        for sock in self._sockets.copy():
            _shut(sock)

    def refuse(self) -> None:
        """Closes the present connections, and new ones until `heal`."""
        self._refusing = True
        self.cut()

    def stall(self, requests: bool = True, replies: bool = True) -> None:
        """Holds bytes back until `heal`, as a network that drops packets does."""
        if requests:
            self._requests_flow.clear()
        if replies:
            self._replies_flow.clear()

    def delay(self, seconds: float) -> None:
        self._delay_s = seconds

    def heal(self) -> None:
        self._delay_s = 0.0
        self._refusing = False
        self._requests_flow.set()
        self._replies_flow.set()

    def close(self) -> None:
        _shut(self._listener)
        self._listener.close()
        self.cut()
        self.heal()

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        server = self._connect()
        if not server:
            client.close()
            return
        with client, server:
            for sock in (client, server):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.add(sock)
            replies = threading.Thread(target=self._pump, daemon=True,
                                       args=(server, client, self._replies_flow))
            replies.start()
            self._pump(client, server, self._requests_flow)
            replies.join()
            self._sockets -= {client, server}

    def _connect(self) -> Optional[socket.socket]:
        try:
            return None if self._refusing else socket.create_connection((HOST, self.target_port))
        except OSError:
            return None

    def _pump(self, source: socket.socket, sink: socket.socket, flowing: threading.Event) -> None:
        with suppress(OSError):
            while not self._refusing and (chunk := source.recv(1 << 16)):
                if self._record:
                    self.recorded += chunk
                if self._delay_s:
                    time.sleep(self._delay_s)
                flowing.wait()
                sink.sendall(chunk)
        flowing.wait()  # A stalled link hides a close too.
        _shut(source)
        _shut(sink)


def _shut(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
