"""Evaluates many sites in the threads of one Ansible worker, so that `forks` does not limit how many are read at once.

Ansible starts one worker for each site. The first becomes the leader: it claims each site that the controller reaches
itself, and evaluates it in a thread. Any other worker waits for the leader's result, or evaluates its own site if the
leader has not claimed it.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from queue import SimpleQueue

from ...module_utils._common.garbage_collection import reduce_garbage_collection
from .._storage.run_state import RunState, Table
from .tables import SiteEntry

_LEADERS = Table[str]("batch-leader")
_CLAIMS = Table[str]("batch-claim")
_RESULTS = Table[SiteEntry]("batch-result")
_POLL_SECONDS = 0.02
_MAX_QUEUED_TASKS = 16
# Each thread that waits for the GIL wakes at this interval. At the default of 5 ms, that takes a fifth of the CPU time.
_SWITCH_INTERVAL_SECONDS = 0.05


def run_concurrently[K, T](tasks: Iterable[tuple[K, Callable[[], T]]], concurrency: int) -> Iterator[tuple[K, T]]:
    """Yield each task's key and result as it completes. `tasks` is consumed in the calling thread.

    A task holds its site's parsed variables, so only a few are prepared ahead of the threads.
    """
    keys: dict[Future[T], K] = {}
    completed: SimpleQueue[Future[T]] = SimpleQueue()

    def take_result() -> tuple[K, T]:
        future = completed.get()
        return keys.pop(future), future.result()

    with reduce_garbage_collection(), ExitStack() as cleanup, ThreadPoolExecutor(concurrency) as executor:
        cleanup.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        for key, task in tasks:
            keys[future := executor.submit(task)] = key
            future.add_done_callback(completed.put)
            while len(keys) >= concurrency + _MAX_QUEUED_TASKS or not completed.empty():
                yield take_result()
        while keys:
            yield take_result()


@dataclass(frozen=True)
class ConcurrentReader:
    state: RunState
    # Identifies one execution of one task over one batch of hosts.
    batch_id: str
    site_name: str

    def try_claim(self, name: str) -> bool:
        """Return whether this worker, and no other, evaluates site `name`."""
        return self.state.set_if_absent(_CLAIMS, self._get_key(name), self.site_name) == self.site_name

    def lead_if_first(self, tasks: Iterable[tuple[str, Callable[[], SiteEntry]]], concurrency: int) -> None:
        """`tasks` is consumed only by the leader, in this thread. Each task evaluates a site that it has claimed."""
        if self.state.read_entry(_LEADERS, self.batch_id):
            return
        with self.state.acquire_lock(self.batch_id, blocking=False) as is_acquired:
            if is_acquired and self.state.set_if_absent(_LEADERS, self.batch_id, self.site_name) == self.site_name:
                for name, entry in run_concurrently(tasks, concurrency):
                    self.state.write_entry(_RESULTS, self._get_key(name), entry)

    def wait_for_result(self) -> SiteEntry | None:
        """Return None if this worker must evaluate its own site: the leader did not claim it, or has died."""
        key = self._get_key(self.site_name)
        is_leader_done = self.try_claim(self.site_name)
        while (entry := self.state.read_entry(_RESULTS, key)) is None and not is_leader_done:
            time.sleep(_POLL_SECONDS)
            with self.state.acquire_lock(self.batch_id, blocking=False) as is_leader_done:
                pass
        # A result is used once, so a loop or `until` evaluates the site again.
        self.state.delete_entry(_RESULTS, key)
        return entry

    def _get_key(self, name: str) -> str:
        return f"{self.batch_id} {name}"
