"""A TCP relay on loopback that counts bytes, and can add latency or go silent."""

import asyncio
import json
import threading
from contextlib import suppress

from tests.lab.cluster import Cluster

ROUND_TRIP = 0.3


class Link:
    def __init__(self, cluster: Cluster, round_trip: float = 0) -> None:
        self.bytes = 0
        # While true, the connections stay open and all data is dropped.
        self.is_silent = False
        self._port, self._delay = int(cluster.url.rpartition(":")[2]), round_trip / 2
        loop = asyncio.new_event_loop()
        self._server = loop.run_until_complete(
            asyncio.start_server(self._relay_connection, "127.0.0.1", 0, limit=2**20, backlog=4096)
        )
        threading.Thread(target=loop.run_forever, daemon=True).start()
        self.url = f"https://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.kubeconfig = cluster.directory / f"kubeconfig-link-{id(self)}"
        self.kubeconfig.write_text(json.dumps(cluster.kubeconfig()).replace(cluster.url, self.url))

    async def _relay_connection(self, client_reader: asyncio.StreamReader, client_writer: asyncio.StreamWriter) -> None:
        # Simulates the latency of the TCP handshake, which loopback has already completed.
        await asyncio.sleep(2 * self._delay)
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", self._port, limit=2**20)
        await asyncio.gather(
            self._copy_stream(client_reader, server_writer), self._copy_stream(server_reader, client_writer)
        )

    async def _copy_stream(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        call_later = asyncio.get_running_loop().call_later
        with suppress(ConnectionError):
            while chunk := await source.read(2**20):
                self.bytes += len(chunk)
                if self.is_silent:
                    continue
                if self._delay:
                    call_later(self._delay, sink.write, chunk)
                else:
                    sink.write(chunk)
        call_later(self._delay, sink.close)
