"""The interface of a collector: it plans reads, and `reader.read_site` runs them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Callable

from .._common.errors import ReadError
from .._kubernetes.keyring import Login
from .._model.site import Site
from .context import ReadContext
from .kubernetes.api import ApiClient


@dataclass(frozen=True)
class CollectorInput:
    # A view of what has been read so far. Use it only while planning: other reads change its snapshot.
    site: Site
    context: ReadContext
    include_optional_resources: bool
    api: ApiClient | None
    # The logins of each pull secret, by (namespace, name). They never enter the snapshot.
    logins: dict[tuple[str, str], list[Login]] = field(repr=False)

    def get_api(self) -> ApiClient:
        if self.api is None:
            raise TypeError("only a collector with needs_api=True has an API client")
        return self.api


@dataclass(frozen=True)
class Read:
    """`fetch` runs in another thread, and returns data by snapshot key. Its error is recorded under `keys`."""

    keys: tuple[str, ...]
    fetch: Callable[[], Mapping[str, object]]


def create_read(key: str, function: Callable[..., object], *args: object) -> Read:
    """Return a read that stores `function(*args)` under `key`."""
    return Read((key,), lambda: {key: function(*args)})


@dataclass(frozen=True)
class Collector:
    # The first path segment of its snapshot keys.
    key: str
    # Does no I/O. A read whose keys were already planned is ignored.
    plan_reads: Callable[[CollectorInput], Iterable[Read]]
    # Collectors that finish before `plan_reads` is called. Selecting this collector selects them too.
    depends_on: tuple[str, ...] = ()
    # Like `depends_on`, but `plan_reads` is called both before and after they finish, so most reads do not wait.
    replans_after: tuple[str, ...] = ()
    # Seconds for each read, within preflight_timeout. A read without one may wait in the API client's queue.
    timeout: float | None = None
    # A required collector runs whichever keys are selected, and its dependents are skipped if it fails.
    is_required: bool = False
    needs_api: bool = True
    max_concurrent_reads: int = 32
    # Whether a base snapshot's entry is kept instead of being read again.
    is_reusable: bool = True
    # Replaces the kind of each `ReadError`.
    error_kind: str | None = None
    # Converts a `ReadError` to data, for a collector whose records describe their own failure.
    convert_error: Callable[[ReadError], object] | None = None
