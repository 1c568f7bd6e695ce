"""Kubernetes quantities, parsed and printed exactly.

Amounts are integers in the scheduler's *units*: millicores for CPU, whole units for everything else.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from .._common.errors import InputError

CORE = 1000
MI = 2**20
GI = 2**30
MAX_QUANTITY = 2**63 - 1

Amounts = dict[str, int]

_DECIMAL_EXPONENTS = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY_MULTIPLIERS = {"Ki": 2**10, "Mi": MI, "Gi": GI, "Ti": 2**40, "Pi": 2**50, "Ei": 2**60}
_QUANTITY_PATTERN = re.compile(r"([+-]?)([0-9]*\.?[0-9]*)(?:([KMGTPE]i|[numkMGTPE]?)|[eE]([+-]?[0-9]+))")
_NANO = 10**9
_MAX_DIGITS = 200


def parse_quantity(value: object) -> Fraction:
    text = str(value).strip(" ")
    match = _QUANTITY_PATTERN.fullmatch(text) if 0 < len(text) <= _MAX_DIGITS else None
    if not match or (
        not has_number(text) and (match[3] in ("Pi", "Ei") or int(match[4] or 0) < _DECIMAL_EXPONENTS["n"])
    ):
        raise InputError(f"{text[:40]!r} is not a Kubernetes quantity.{_suggest_unit(text)}")
    sign, digits, suffix, exponent = match.groups()
    if not has_number(text):
        return Fraction(0)
    if suffix in _BINARY_MULTIPLIERS:
        amount = min(Fraction(digits) * _BINARY_MULTIPLIERS[suffix], Fraction(MAX_QUANTITY))
    else:
        power = int(exponent) if exponent else _DECIMAL_EXPONENTS[suffix]
        if power > _MAX_DIGITS:
            raise InputError(f"{text!r} is too large to be a quantity.")
        # Any power below this one rounds up to the same nano-unit.
        amount = Fraction(digits) * Fraction(10) ** max(power, -2 * _MAX_DIGITS)
    amount = Fraction(math.ceil(amount * _NANO), _NANO)
    return -amount if sign == "-" else amount


def has_number(value: object) -> bool:
    """Return whether `value` has a digit. The API server parses most bare suffixes, such as `Gi`, as zero."""
    return bool(re.match(r" *[+-]?\.?[0-9]", str(value)))


def _suggest_unit(text: str) -> str:
    match = re.fullmatch(r"([0-9.]{1,20}) ?([KMGT])i?B?", text, re.IGNORECASE)
    return f" Did you mean {match[1]}{match[2].upper()}i?" if match else ""


@lru_cache(maxsize=4096)
def to_milli(value: str | float) -> int:
    """Return thousandths, rounded up: the precision that the API server keeps for a pod's resources."""
    return math.ceil(parse_quantity(value) * 1000)


def convert_milli_to_units(resource: str, milli: int) -> int:
    return milli if resource.rpartition(".")[2] == "cpu" else -(-milli // 1000)


def to_units(resource: str, value: str | float) -> int:
    return convert_milli_to_units(resource, to_milli(value))


def parse_amounts(quantities: Mapping[str, str] | None) -> Amounts:
    return {resource: to_units(resource, value) for resource, value in (quantities or {}).items()}


def format_quantity(resource: str, units: int) -> str:
    """Return the shortest quantity that parses back to `units`."""
    kind = resource.rpartition(".")[2]
    if kind == "cpu":
        return f"{units}m" if units % CORE else str(units // CORE)
    if 0 < abs(units) <= MAX_QUANTITY and _is_bytes(kind):
        for suffix in ("Gi", "Mi", "Ki"):
            if units % _BINARY_MULTIPLIERS[suffix] == 0:
                return f"{units // _BINARY_MULTIPLIERS[suffix]}{suffix}"
    return str(units)


def format_rounded_quantity(resource: str, units: int, *, needed: bool = False) -> str:
    """Round to two decimals: up if `needed`, else down, so that a shortfall never appears to fit."""
    if not _is_bytes(resource.rpartition(".")[2]) or units < MI or units % MI == 0:
        return format_quantity(resource, units)
    suffix = "Gi" if units >= GI else "Mi"
    hundredths = (math.ceil if needed else math.floor)(Fraction(units * 100, _BINARY_MULTIPLIERS[suffix]))
    return f"{hundredths // 100}.{hundredths % 100:02}".rstrip("0").rstrip(".") + suffix


def _is_bytes(resource: str) -> bool:
    return (
        resource in ("memory", "ephemeral-storage", "storage")
        or resource.endswith("requests.storage")
        or resource.startswith("hugepages-")
    )


def sort_resources(size: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(size.items(), key=lambda item: (item[0] != "cpu", item[0] != "memory", item[0]))


def format_size(size: Mapping[str, int]) -> str:
    """Format `size` as a setting: `cpu=2,memory=8Gi`."""
    return ",".join(f"{resource}={format_quantity(resource, units)}" for resource, units in sort_resources(size))


def describe_size(size: Mapping[str, int], *, needed: bool = False) -> str:
    """Format `size` for a message: `2 CPU / 8Gi memory`."""
    parts = [
        f"{format_rounded_quantity(name, units, needed=needed)} {'CPU' if name == 'cpu' else name}"
        for name, units in sort_resources(size)
    ]
    return " / ".join(parts) or "no resources"


def add_amounts(total: Amounts, addend: Mapping[str, int], multiplier: int = 1) -> None:
    for resource, units in addend.items():
        total[resource] = total.get(resource, 0) + units * multiplier
