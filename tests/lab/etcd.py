"""etcd on loopback, with save and restore of its state."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import urllib3

from tests.lab import install
from tests.lab.ports import is_listening
from tests.lab.process import Service
from tests.support.objects import encode_base64

_REGISTRY_RANGE = {"key": encode_base64("/registry/"), "range_end": encode_base64("/registry0")}
# The API server maintains these keys.
_IGNORED_PREFIXES = ("leases/kube-system/", "ranges/", "flowschemas/", "prioritylevelconfigurations/", "servicecidrs/")
_OPERATIONS_PER_TRANSACTION = 100


class Etcd(Service):
    def __init__(self, directory: Path, environment: dict[str, str]) -> None:
        super().__init__(directory)
        self._environment = environment

    def _start(self) -> None:
        port, peer = self._reserve_port(), f"http://127.0.0.1:{self._reserve_port()}"
        self.url = f"http://127.0.0.1:{port}"
        self._http = self._cleanup.enter_context(urllib3.PoolManager(timeout=60))
        command = [
            install.get_conda_program("etcd", "etcd"),
            f"--data-dir={self.directory / 'data'}",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--election-timeout=500",
            "--unsafe-no-fsync",
            f"--quota-backend-bytes={8 * 2**30}",
        ]
        self._start_process("etcd", command, lambda: is_listening(port), env=self._environment)

    def _send_request(self, method: str, body: dict[str, Any]) -> dict[str, Any]:
        response = self._http.request("POST", f"{self.url}/v3/kv/{method}", json=body)
        assert response.status == 200, response.data
        return response.json()

    def _read_entries(self) -> dict[str, str]:
        pairs = self._send_request("range", _REGISTRY_RANGE).get("kvs", [])
        return {
            pair["key"]: pair["value"]
            for pair in pairs
            if not base64.b64decode(pair["key"]).startswith(self._ignored_prefixes)
        }

    def save_state(self, ignored_prefixes: Sequence[str] = ()) -> None:
        """Record the state that `restore_state` returns to, except for keys under `ignored_prefixes`."""
        self._ignored_prefixes = tuple(
            f"/registry/{prefix}".encode() for prefix in (*_IGNORED_PREFIXES, *ignored_prefixes)
        )
        self._saved_entries = self._read_entries()

    def restore_state(self) -> None:
        """Revert every write since `save_state`. Unlike deletion through the API, this ignores finalizers."""
        current_entries = self._read_entries()
        operations: list[dict[str, Any]] = [
            {"request_delete_range": {"key": key}} for key in current_entries if key not in self._saved_entries
        ]
        operations += [
            {"request_put": {"key": key, "value": value}}
            for key, value in self._saved_entries.items()
            if current_entries.get(key) != value
        ]
        self._run_transactions(operations)

    def store(self, documents: dict[str, Any]) -> None:
        """Write `documents` by etcd key, which is much faster than creating them through the API."""
        pairs = (
            {"key": encode_base64(key), "value": encode_base64(json.dumps(document))}
            for key, document in documents.items()
        )
        self._run_transactions([{"request_put": pair} for pair in pairs])

    def _run_transactions(self, operations: list[dict[str, Any]]) -> None:
        for start in range(0, len(operations), _OPERATIONS_PER_TRANSACTION):
            self._send_request("txn", {"success": operations[start : start + _OPERATIONS_PER_TRANSACTION]})
