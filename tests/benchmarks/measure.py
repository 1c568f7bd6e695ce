"""Times playbooks and functions."""

import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from plugins.module_utils._common.garbage_collection import pause_garbage_collection
from tests.lab import install
from tests.lab.playbook import COLLECTIONS, VENDOR_COLLECTIONS, build_local_inventory, run_playbook


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    # In MB: the largest one process's resident memory, and the whole tree's proportional share.
    largest: float
    total: float

    def __str__(self) -> str:
        memory = f"{self.largest:.0f} MB largest process, {self.total:.0f} MB in all"
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} s of CPU, {memory}"


def build_fleet(count: int, **variables: Any) -> dict[str, Any]:
    return build_local_inventory(**{f"site-{index}": variables for index in range(count)})


def time_playbook(
    inventory: dict[str, Any],
    variables: Any = None,
    *,
    runs: int = 3,
    forks: int = 4,
    args: Sequence[str] = (),
    **options: Any,
) -> Timing:
    """Return the timing of the run with the median duration."""
    extra_vars = {"ansible_pipelining": True, "preflight_verify_registry": False, **(variables or {})}
    timings = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as directory:
            done, peak = threading.Event(), [0]
            sampler = threading.Thread(target=_sample_memory, args=(done, peak))
            sampler.start()
            usage = Path(directory, "usage")
            default_settings = Path(directory, "ansible.cfg")
            default_settings.touch()
            start = time.perf_counter()
            wrapper = [install.get_debian_program("time"), "--quiet", "--format=%U %S %M", f"--output={usage}"]
            run = run_playbook(
                Path(directory),
                inventory,
                extra_vars,
                args=[f"--forks={forks}", *args],
                wrapper=[*wrapper, "prlimit", "--nofile=1024"],
                collections=[COLLECTIONS, VENDOR_COLLECTIONS],
                env={"ANSIBLE_CONFIG": str(default_settings)},
                timeout=3000,
                **options,
            )
            seconds = time.perf_counter() - start
            done.set()
            sampler.join()
            assert run.rc == 0, run.output[-3000:]
            user, system, kibibytes = map(float, usage.read_text().split())
            timings.append(Timing(seconds, user + system, kibibytes * 1024 / 1e6, peak[0] / 1e6))
    return statistics.median_low(timings)


def _sample_memory(done: threading.Event, peak: list[int]) -> None:
    while not done.wait(0.5):
        with suppress(psutil.Error):
            roots = [child for child in psutil.Process().children() if child.name() == "time"]
            tree = [process for root in roots for process in root.children(recursive=True)]
            peak[0] = max(peak[0], sum(process.memory_full_info().pss for process in tree))


def time_call(function: Callable[[], object], runs: int = 5) -> float:
    """Return the median duration of `function`, in seconds."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        with pause_garbage_collection():  # As in the action plugins.
            function()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)
