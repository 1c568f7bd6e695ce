"""Detects the optional Python packages of a site."""

from __future__ import annotations

from importlib.util import find_spec


def is_package_installed(name: str) -> bool:
    """Return whether `name` can be imported, without importing it."""
    spec = find_spec(name)
    # Any directory of that name on sys.path is found as a namespace package, which has no origin.
    return bool(spec and spec.origin)
