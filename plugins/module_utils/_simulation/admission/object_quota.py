"""The ResourceQuota admission plugin for storage and object counts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._kubernetes.quantity import Amounts
from ..._model.records import QuotaRecord
from .quota import QuotaExcess


def find_object_excesses(quotas: Iterable[QuotaRecord], added: Amounts) -> Iterator[QuotaExcess]:
    """Yield each limit that `added` exceeds. A quota with scopes counts no object but pods."""
    for quota in quotas:
        for resource, hard in () if quota["scopes"] else quota["hard"].items():
            remaining = hard - quota.get("used", {}).get(resource, 0)
            if added.get(resource, 0) > max(remaining, 0):
                yield QuotaExcess(quota["name"], resource, added[resource], remaining)
