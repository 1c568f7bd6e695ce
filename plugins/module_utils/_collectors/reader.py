"""Runs the collectors of a live site concurrently, and stores each read's data or error in a snapshot."""

from __future__ import annotations

import time
import traceback
from collections import deque
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, cast

from .._common.errors import ReadError
from .._common.text import to_sentence
from .._kubernetes.keyring import Login
from .._model.options import Options
from .._model.records import Snapshot
from .._model.site import Site
from .._model.snapshot import ALL_KEYS, create_snapshot, describe_key, set_data
from .base import Collector, CollectorInput, Read
from .context import ReadContext
from .kubernetes.api import ApiClient
from .kubernetes.connection import connect_api
from .table import select_collectors


def read_site(
    options: Options,
    *,
    keys: Collection[str] | None = None,
    include_optional_resources: bool = False,
    base_snapshot: Snapshot | None = None,
    api: ApiClient | None = None,
) -> Snapshot:
    """Run the collectors of `keys` (None is all). A failed read is recorded in the snapshot, and never raised.

    `include_optional_resources` adds what other options could need, for a snapshot that is saved. The result starts as
    a copy of `base_snapshot`, and what that records is not read again. `api` is a connection to reuse.
    """
    snapshot = create_snapshot("none")
    if base_snapshot:
        snapshot = {**base_snapshot, "errors": dict(base_snapshot["errors"])}
    with ReadContext(options.timeout) as context:
        _SiteReader(options, context, snapshot, select_collectors(keys), include_optional_resources).run(api)
    return snapshot


@dataclass
class _CollectorState:
    collector: Collector
    has_planned: bool = False
    has_final_plan: bool = False
    planned_keys: set[str] = field(default_factory=set)
    queued_reads: deque[Read] = field(default_factory=deque)
    # Each running read, with its start time on the monotonic clock.
    running_reads: dict[Future[Mapping[str, object]], tuple[Read, float]] = field(default_factory=dict)

    @property
    def is_finished(self) -> bool:
        return self.has_final_plan and not self.queued_reads and not self.running_reads


class _SiteReader:
    """An event loop in the calling thread. Only that thread accesses the snapshot."""

    def __init__(
        self,
        options: Options,
        context: ReadContext,
        snapshot: Snapshot,
        collectors: list[Collector],
        include_optional_resources: bool,
    ) -> None:
        self._options = options
        self._context = context
        self._snapshot = snapshot
        self._include_optional_resources = include_optional_resources
        self._states = {collector.key: _CollectorState(collector) for collector in collectors}
        self._base_keys = {*snapshot, *snapshot["errors"]}
        self._logins: dict[tuple[str, str], list[Login]] = {}
        self._api: ApiClient | None = None
        self._connection: Future[ApiClient] | None = None
        self._completions: SimpleQueue[Future[Any]] = SimpleQueue()
        # Set once a required read has timed out. The site is then unverified, so the API's other reads end with it.
        self._api_timeout: ReadError | None = None

    def run(self, api: ApiClient | None) -> None:
        if api:
            self._set_api(api)
        else:
            self._connection = self._context.submit(connect_api, self._options, self._context)
            self._connection.add_done_callback(self._completions.put)
        states = list(self._states.values())
        while True:
            site = Site(self._snapshot, self._options)
            # A plan without reads finishes its collector, which may unblock an earlier one.
            while sum(self._update_plan(state, site) for state in states if not state.has_final_plan):
                pass
            states = [state for state in states if not state.is_finished]
            for state in states:
                while state.queued_reads and len(state.running_reads) < state.collector.max_concurrent_reads:
                    read = state.queued_reads.popleft()
                    future = self._start_read(state.collector, read)
                    state.running_reads[future] = read, time.monotonic()
                    future.add_done_callback(self._completions.put)
            if not self._wait_for_event(states):
                return
            self._finish_connection()
            for state in states:
                self._finish_reads(state)

    def _start_read(self, collector: Collector, read: Read) -> Future[Mapping[str, object]]:
        if collector.timeout or not self._api:
            return self._context.submit(read.fetch)
        return Future() if self._api_timeout else self._api.queue.submit(read.fetch)

    def _update_plan(self, state: _CollectorState, site: Site) -> bool:
        """Plan the reads of a collector whose dependencies have finished. Return whether `state` changed."""
        collector = state.collector
        if collector.needs_api and self._connection:
            return False
        is_final = self._are_finished(collector.replans_after)
        if not self._are_finished(collector.depends_on) or (state.has_planned and not is_final):
            return False
        state.has_planned, state.has_final_plan = True, is_final
        required_keys = [key for key in collector.depends_on if self._states[key].collector.is_required]
        if (collector.needs_api and not self._api) or any(key not in self._snapshot for key in required_keys):
            return True
        inputs = CollectorInput(site, self._context, self._include_optional_resources, self._api, self._logins)
        try:
            for read in collector.plan_reads(inputs):
                is_in_base = collector.is_reusable and self._base_keys.issuperset(read.keys)
                if not is_in_base and not state.planned_keys.issuperset(read.keys):
                    state.planned_keys.update(read.keys)
                    state.queued_reads.append(read)
        except Exception as error:
            self._record_error(collector.key, _build_internal_error(error))
        return True

    def _are_finished(self, keys: tuple[str, ...]) -> bool:
        return all(self._states[key].is_finished for key in keys)

    def _get_deadline(self, collector: Collector, start_time: float) -> float:
        if collector.timeout:
            return min(start_time + collector.timeout, self._context.deadline)
        return start_time if self._api_timeout else self._context.deadline

    def _wait_for_event(self, states: list[_CollectorState]) -> bool:
        """Wait until a read or the connection completes or times out. Return False if none is running."""
        deadlines = [
            self._get_deadline(state.collector, start_time)
            for state in states
            for _, start_time in state.running_reads.values()
        ]
        if not deadlines and not self._connection:
            return False
        with suppress(Empty):  # connect_api enforces its own timeout.
            self._completions.get(timeout=max(min(deadlines) - time.monotonic(), 0) if deadlines else None)
            while True:
                self._completions.get_nowait()
        return True

    def _finish_connection(self) -> None:
        if self._connection and self._connection.done():
            connection, self._connection = self._connection, None
            try:
                self._set_api(connection.result())
            except Exception as error:
                cause = error if isinstance(error, ReadError) else _build_internal_error(error)
                message = to_sentence(f"the cluster was not read: {cause}")
                self._snapshot["errors"][ALL_KEYS] = {"kind": cause.kind, "message": message}

    def _set_api(self, api: ApiClient) -> None:
        self._api = api
        if not self._snapshot["connection"]:
            kube_context = api.transport.kube_context
            self._snapshot["source"] = api.transport.name
            self._snapshot["connection"] = {
                "context": kube_context.name,
                "namespace": kube_context.namespace,
                "server": kube_context.cluster["server"],
            }

    def _finish_reads(self, state: _CollectorState) -> None:
        collector = state.collector
        for future, (read, start_time) in list(state.running_reads.items()):
            if not future.done() and time.monotonic() < self._get_deadline(collector, start_time):
                continue
            del state.running_reads[future]
            try:
                if self._api_timeout and not collector.timeout and not future.done():
                    raise self._api_timeout
                self._record_data(self._context.get_result(future, collector.timeout, start_time=start_time))
            except Exception as error:
                cause = _convert_exception(error, collector)
                if collector.is_required and cause.kind == "timeout":
                    self._api_timeout = cause
                if collector.convert_error and isinstance(error, ReadError):
                    self._record_data(dict.fromkeys(read.keys, collector.convert_error(error)))
                else:
                    for key in read.keys:
                        self._record_error(key, cause)

    def _record_data(self, data_by_key: Mapping[str, object]) -> None:
        for key, data in data_by_key.items():
            self._snapshot["errors"].pop(key, None)
            set_data(self._snapshot, key, data)

    def _record_error(self, key: str, error: ReadError) -> None:
        cast("dict[str, object]", self._snapshot).pop(key, None)
        message = to_sentence(f"could not read {describe_key(key)}: {error}")
        self._snapshot["errors"][key] = {"kind": error.kind, "message": message}


def _convert_exception(error: Exception, collector: Collector) -> ReadError:
    if isinstance(error, ReadError):
        return ReadError(collector.error_kind or error.kind, str(error))
    if isinstance(error, (AttributeError, LookupError, TypeError, ValueError)):  # Their text may quote the response.
        return ReadError(collector.error_kind or "bad_response", "the response does not have the expected structure")
    return _build_internal_error(error)


def _build_internal_error(error: Exception) -> ReadError:
    """Name the exception's type and location. Its text is omitted, because it could quote a credential."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return ReadError("internal_error", f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}")
