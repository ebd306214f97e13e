"""Loopback ports that no other test run can take."""

import socket
from collections import deque

HOST = "127.0.0.1"
_RESERVATIONS_KEPT = 300
_reservations: deque[socket.socket] = deque()


def free_port() -> int:
    """A port for a server that sets SO_REUSEADDR.

    A socket stays bound to it without listening. So the kernel gives it to nobody else, even
    while the server restarts, and connections are refused while the server is down.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((HOST, 0))
    _reservations.append(reservation)
    if len(_reservations) > _RESERVATIONS_KEPT:
        _reservations.popleft().close()
    return int(reservation.getsockname()[1])
