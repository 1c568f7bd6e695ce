"""Tests whether a host name or address is this machine's."""

from __future__ import annotations

import ipaddress
import socket


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def is_local_address(host: str) -> bool:
    if is_loopback(host) or host.endswith(".docker.internal"):
        return True
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, TypeError, ValueError):
        return False
    return True
