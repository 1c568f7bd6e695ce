"""The interface between `ApiClient` and the two ways to reach an API server, and the code that both share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Callable, Protocol

from ..._common.errors import ReadError
from ..context import ReadContext
from .kubeconfig import KubeContext

MAX_RESPONSE_BYTES = 256 * 2**20
CHUNK_BYTES = 2**20
# For each site. 64 concurrent sites then stay below the usual limit of 1,024 open files.
MAX_CONNECTIONS = 10
# Receives the first chunk of a response's body, while the rest is still in transit.
HeadCallback = Callable[[bytes], None]


@dataclass(frozen=True)
class ApiResponse:
    status_code: int
    body: bytes = field(repr=False)
    retry_after: str = ""
    date: str = ""


class Transport(Protocol):
    name: str
    kube_context: KubeContext
    # In DER form, if the transport has seen it.
    server_certificate: bytes | None

    def send_request(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], report_head: HeadCallback | None
    ) -> ApiResponse:
        """Return the response, whatever its status. Raise `ReadError` if there is none. Thread-safe."""


def read_response_body(chunks: Iterable[bytes], context: ReadContext, report_head: HeadCallback | None = None) -> bytes:
    """Join `chunks`. Raise `ReadError` at the deadline of `context`, or above `MAX_RESPONSE_BYTES`."""
    received_chunks, byte_count = [], 0
    for chunk in chunks:
        context.get_remaining_seconds()
        if report_head and chunk and not byte_count:
            report_head(chunk)
        received_chunks.append(chunk)
        byte_count += len(chunk)
        if byte_count > MAX_RESPONSE_BYTES:
            raise ReadError("too_large", f"one response exceeds the limit of {MAX_RESPONSE_BYTES // 2**20} MiB")
    return b"".join(received_chunks)


def get_socket_timeout(context: ReadContext) -> float:
    """Return a timeout just after the deadline: the deadline is what is reported, and this only ends the thread."""
    return context.get_remaining_seconds() + 1
