"""Loopback ports for the lab's servers."""

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reserve_port() -> Iterator[int]:
    """Yield a port that Linux assigns to no other socket. It refuses connections unless a server listens on it.

    The reserving socket never listens, so a server that specifies the port and sets SO_REUSEADDR can still bind it.
    """
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        port = reservation.getsockname()[1]
        if sys.platform != "linux":
            # On other systems the reservation would also block the server.
            reservation.close()
        yield port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
