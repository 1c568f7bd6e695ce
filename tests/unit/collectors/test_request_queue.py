"""A site's calls run in parallel only while the process has CPU time to spare."""

import threading
import time

import pytest

from plugins.module_utils._collectors.cpu_load import CpuLoad, measure_cpu_load
from plugins.module_utils._collectors.kubernetes import request_queue
from plugins.module_utils._collectors.kubernetes.request_queue import RequestQueue

IDLE, BUSY = CpuLoad(process=0, idle=2), CpuLoad(process=1, idle=1)


@pytest.fixture(autouse=True)
def _disable_time_limits(monkeypatch):
    monkeypatch.setattr(request_queue, "_BLOCKED_SECONDS", 600)
    monkeypatch.setattr(request_queue, "_FAST_CALL_SECONDS", 0)


def count_threads(load, call_count, sample_count=1):
    """Return the number of threads that run `call_count` blocked calls, after `sample_count` samples of `load`."""
    is_submitted, is_released, samples = threading.Event(), threading.Event(), [load] * sample_count

    def measure_load(seconds):
        is_submitted.wait()
        if samples:
            return samples.pop()
        is_released.set()
        time.sleep(0.01)
        return BUSY

    def get_thread():
        is_released.wait(30)
        return threading.current_thread()

    queue = RequestQueue(measure_load)
    futures = [queue.submit(get_thread) for _ in range(call_count)]
    is_submitted.set()
    return len({future.result(60) for future in futures})


def run_calls_together(queue, count=4):
    barrier = threading.Barrier(count, timeout=30)
    return sorted(future.result(60) for future in [queue.submit(barrier.wait) for _ in range(count)])


def test_an_idle_process_runs_all_calls_in_parallel():
    assert run_calls_together(RequestQueue(lambda seconds: time.sleep(seconds) or IDLE)) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("load", "call_count", "sample_count", "expected_count"),
    [
        (BUSY, 12, 50, 1),
        (CpuLoad(process=0.5, idle=0), 12, 50, 1),
        (CpuLoad(process=0.5, idle=1), 12, 1, 3),
        (CpuLoad(process=0.5, idle=1), 12, 2, 5),
        (IDLE, 2, 50, 1),
    ],
    ids=["busy-process", "busy-machine", "spare-core", "spare-core-twice", "short-backlog"],
)
def test_threads_follow_the_load(load, call_count, sample_count, expected_count):
    assert count_threads(load, call_count, sample_count) == expected_count


@pytest.mark.parametrize(("load", "fast_call_seconds"), [(IDLE, 600), (BUSY, 0)], ids=["fast-link", "busy-process"])
def test_calls_that_keep_completing_stay_on_one_connection(monkeypatch, load, fast_call_seconds):
    """One call completes in each sample, and all of them take longer than a blocked call may."""
    permits, clock, started = threading.Semaphore(0), [0], threading.Semaphore(0)
    monkeypatch.setattr(request_queue, "_FAST_CALL_SECONDS", fast_call_seconds)
    monkeypatch.setattr(request_queue, "_BLOCKED_SECONDS", 3)
    monkeypatch.setattr(request_queue, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    is_submitted = threading.Event()

    def measure_load(seconds):
        is_submitted.wait()
        clock[0] += 1
        permits.release()
        started.acquire()
        return load

    def get_thread():
        started.release()
        permits.acquire(timeout=30)
        return threading.current_thread()

    queue = RequestQueue(measure_load)
    futures = [queue.submit(get_thread) for _ in range(10)]
    started.acquire()
    is_submitted.set()
    threads = {future.result(60) for future in futures[:-1]}
    permits.release()
    assert threads == {futures[-1].result(60)}


def test_a_blocked_call_delays_the_others_for_a_bounded_time(monkeypatch):
    monkeypatch.setattr(request_queue, "_BLOCKED_SECONDS", 0.05)
    assert run_calls_together(RequestQueue(lambda seconds: time.sleep(seconds) or BUSY)) == [0, 1, 2, 3]


def test_an_exception_reaches_only_its_own_future():
    queue = RequestQueue()
    failed, succeeded = queue.submit(int, "x"), queue.submit(int, "7")
    with pytest.raises(ValueError, match="invalid literal"):
        failed.result(30)
    assert succeeded.result(30) == 7


def test_the_load_includes_the_other_threads():
    is_measured = threading.Event()

    def spin():
        while not is_measured.is_set():
            pass

    threading.Thread(target=spin).start()
    load = measure_cpu_load(0.3)
    is_measured.set()
    assert load.process > 0
    assert load.idle >= 0
