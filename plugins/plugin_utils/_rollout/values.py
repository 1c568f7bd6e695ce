"""Computes the Helm values of a site's release."""

import math
from collections.abc import Iterator

from ...module_utils._common.errors import InputError
from ...module_utils._common.schema import Json

# Helm reads every number of a values file as a 64-bit float.
_MAX_EXACT_INTEGER = 2**53


def merge_values(base: Json, override: Json) -> Json:
    """Merge mappings recursively. Any other value of `override`, a list or null included, replaces that of `base`."""
    merged = dict(base)
    for key, value in override.items():
        both_are_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge_values(base[key], value) if both_are_mappings else value
    return merged


def build_release_values(stored: Json, profile_values: Json, client_values: Json, chart_defaults: Json) -> Json:
    """From weakest to strongest: the running revision's values, the profile's, and the operator's."""
    override = merge_values(profile_values, client_values)
    values = _remove_null_keys(merge_values(stored, override), override, chart_defaults)
    for path, value in iter_leaves(values):
        is_inexact = isinstance(value, int) and abs(value) > _MAX_EXACT_INTEGER and int(f"{float(value):.0f}") != value
        if is_inexact or (isinstance(value, float) and not math.isfinite(value)):
            raise InputError(f"Helm would change the number in value {path}. Set it in client_values, in quotes.")
    return values


def _remove_null_keys(values: Json, override: Json, defaults: object) -> Json:
    """Helm removes a null key only if the chart has a default for it. Otherwise templates would see an empty value."""
    defaults = defaults if isinstance(defaults, dict) else {}
    result = dict(values)
    for key, value in override.items():
        if value is None and key not in defaults:
            del result[key]
        elif isinstance(value, dict):
            result[key] = _remove_null_keys(values[key], value, defaults.get(key))
    return result


def iter_leaves(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Yield each scalar with its dotted path. A list item with a `name`, as in `env`, has that name in its path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from iter_leaves(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from iter_leaves(item, f"{path}[{item.get('name', index) if isinstance(item, dict) else index}]")
    else:
        yield path, value


def list_changed_keys(before: object, after: object, path: str = "") -> list[str]:
    """Return the paths of the values that were set, changed or removed, and not the values."""
    if isinstance(before, dict | None) and isinstance(after, dict) and (before or after):
        earlier = before or {}
        return [
            *list_changed_keys(earlier.get(key), after.get(key), f"{path}.{key}" if path else key)
            for key in {**earlier, **after}
        ]
    # In Python, True equals 1.
    return [] if before == after and isinstance(before, bool) == isinstance(after, bool) else [path]


def are_values_equal(left: object, right: object) -> bool:
    """Compare as Helm stores values: 1 equals 1.0, and differs from true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(are_values_equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(are_values_equal, left, right, strict=True))
    return left == right and isinstance(left, bool) == isinstance(right, bool)
