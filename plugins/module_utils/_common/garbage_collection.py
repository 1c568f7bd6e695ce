"""Restrains Python's cycle collector, which would take a third of the time while millions of objects are made."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_REDUCED_THRESHOLD = 50_000


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@contextmanager
def reduce_garbage_collection() -> Iterator[None]:
    """For work that is too long to go without collection. Objects that exist already are not traversed."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(_REDUCED_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
