"""Resource names, and a size as operators and the client's settings write it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._common.errors import InputError, find_close_match, format_suggestion
from .quantity import MAX_QUANTITY, MI, Amounts, has_number, parse_quantity, to_units

_NATIVE_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_GPU_NAMES = ("nvidia.com/gpu", "nvidia.com/gpu.shared", "amd.com/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe")
_GPU = re.compile(r"nvidia\.com/.+|amd\.com/.+|gpu\.intel\.com/(i915|xe)|[^/]+/v?gpu(\.shared)?")
_EXTENDED = re.compile(r"[a-z0-9][a-z0-9.-]*/[A-Za-z0-9][A-Za-z0-9._-]*")


def is_gpu(resource: str) -> bool:
    return bool(_GPU.fullmatch(resource))


def filter_gpus(size: Mapping[str, int]) -> Amounts:
    return {resource: units for resource, units in sorted(size.items()) if units and is_gpu(resource)}


def validate_resource_name(resource: str) -> None:
    if (
        resource in _NATIVE_RESOURCES
        or re.fullmatch(r"hugepages-[0-9]+[KMG]i", resource)
        or _EXTENDED.fullmatch(resource)
    ):
        return
    hint = {"gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu", "ram": "memory"}.get(resource.lower(), resource)
    raise InputError(
        f"{resource[:80]!r} is not a resource name.{format_suggestion(hint, _NATIVE_RESOURCES + _GPU_NAMES)}"
    )


def validate_resource_amount(resource: str, value: object) -> None:
    amount = parse_quantity(value)
    if amount < 0:
        raise InputError(f"'{resource}={value}' is negative.")
    if amount > MAX_QUANTITY:
        raise InputError(f"'{resource}={value}' is more than Kubernetes can count.")
    if "/" in resource and amount.denominator != 1:
        raise InputError(f"'{resource}={value}' is not a whole number of devices.")


def describe_memory_typo(value: str | float) -> str | None:
    """Return an error message if `value` is positive and below 1Mi, which is almost certainly a typo."""
    if not 0 < to_units("memory", value) < MI:
        return None
    digits = re.match(r"[0-9.]*", str(value).strip())
    number = digits[0] if digits else ""
    unit = "Mi" if str(value).endswith("m") or len(number) > 2 else "Gi"
    cause = "as a bare number is bytes and m is thousandths"
    return f"'memory={value}' is less than 1Mi, {cause}. Did you mean {number}{unit}?"


def parse_size(value: object) -> Amounts:
    """Parse `cpu=2, memory=8Gi,` or a dictionary."""
    if isinstance(value, Mapping):
        pairs = [(str(name), str(amount).strip()) for name, amount in value.items()]
    elif isinstance(value, str):
        pairs = [_parse_pair(part) for part in re.sub(r"\s*=\s*", "=", value).split(",") if part.strip()]
    else:
        raise InputError(f"{value!r} is not a size such as cpu=2,memory=8Gi.")
    size: Amounts = {}
    for resource, amount in pairs:
        validate_resource_name(resource)
        validate_resource_amount(resource, amount)
        _reject_typos(resource, amount)
        if resource in size:
            raise InputError(f"{resource} is given twice.")
        size[resource] = to_units(resource, amount)
    return size


def _parse_pair(part: str) -> tuple[str, str]:
    resource, _, amount = part.strip().partition("=")
    if not amount or "=" in amount:
        raise InputError(f"{part.strip()[:80]!r} is not one name=quantity pair. Write cpu=2,memory=8Gi.")
    return resource, amount


def _reject_typos(resource: str, amount: str) -> None:
    if not has_number(amount):
        raise InputError(f"'{resource}={amount}' has no number.")
    if resource == "memory" and (typo := describe_memory_typo(amount)):
        raise InputError(typo)
    if resource == "cpu" and re.search(r"[iMGT]$", amount):
        raise InputError(f"'cpu={amount}' has a unit of memory. CPU is in cores (2) or millicores (500m).")
    if resource not in _GPU_NAMES and (close_match := find_close_match(resource, _GPU_NAMES, cutoff=0.92)):
        raise InputError(f"{resource!r} is not a known GPU resource. Did you mean {close_match}?")
