"""Quantities and sizes, parsed and formatted."""

import pytest

from plugins.module_utils._common.errors import InputError
from plugins.module_utils._kubernetes.quantity import format_quantity, format_rounded_quantity, parse_quantity, to_units
from plugins.module_utils._kubernetes.resources import parse_size

GI = 2**30


@pytest.mark.parametrize(
    ("resource", "text", "units"),
    [
        ("cpu", "2", 2000),
        ("cpu", 0.1, 100),
        ("cpu", ".5", 500),
        ("cpu", "5.", 5000),
        ("cpu", "+250m", 250),
        ("cpu", "1n", 1),
        ("cpu", "1001u", 2),
        ("cpu", "1e-400", 1),
        ("requests.cpu", "1", 1000),
        ("memory", "400m", 1),
        ("memory", "1.1Gi", 1181116007),
        ("memory", "6657199308800m", 6657199309),
        ("memory", "1k", 1000),
        ("memory", "1Ki", 1024),
        ("memory", "1E", 10**18),
        ("memory", "1E3", 1000),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "9Ei", 2**63 - 1),
        ("memory", "Gi", 0),
    ],
)
def test_quantity_is_parsed(resource, text, units):
    assert to_units(resource, text) == units


@pytest.mark.parametrize("text", ["", "1K", "8GB", "1gi", "1e3Mi", "1 Gi", "1\n", "1_0", "Ei", "1e999", True, None])
def test_invalid_quantity_is_rejected(text):
    with pytest.raises(InputError, match="quantity"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("resource", "units", "precise", "offered", "needed"),
    [
        ("cpu", 2000, "2", "2", "2"),
        ("cpu", 5800, "5800m", "5800m", "5800m"),
        ("memory", 8 * GI, "8Gi", "8Gi", "8Gi"),
        ("memory", 1536 * 2**20, "1536Mi", "1536Mi", "1536Mi"),
        ("memory", 8 * GI - 1, "8589934591", "7.99Gi", "8Gi"),
        ("memory", 8 * GI + 1024, "8388609Ki", "8Gi", "8.01Gi"),
        ("nvidia.com/gpu", 1024, "1024", "1024", "1024"),
    ],
)
def test_quantity_is_formatted(resource, units, precise, offered, needed):
    formatted = (
        format_quantity(resource, units),
        format_rounded_quantity(resource, units),
        format_rounded_quantity(resource, units, needed=True),
    )
    assert formatted == (precise, offered, needed)


@pytest.mark.parametrize("text", ["cpu=2,memory=8Gi", " cpu = 2 , memory=8Gi, ", {"cpu": 2, "memory": "8Gi\n"}])
def test_sizes(text):
    assert parse_size(text) == {"cpu": 2000, "memory": 8 * GI}


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("memory=8GB", "'8GB' is not a Kubernetes quantity. Did you mean 8Gi?"),
        ("memroy=8Gi", "'memroy' is not a resource name. Did you mean memory?"),
        ("cpu=-1", "'cpu=-1' is negative."),
        ("memory=10E", "'memory=10E' is more than Kubernetes can count."),
        ("memory=Gi", "'memory=Gi' has no number."),
        ("memory=8", "Did you mean 8Gi?"),
        ("cpu=2Gi", "has a unit of memory"),
        ("cpu=2 memory=8Gi", "is not one name=quantity pair"),
        ("cpu=1,cpu=2", "cpu is given twice."),
        ("nvidia.com/gpu=0.5", "not a whole number of devices"),
        ("nvidia.com/gpus=1", "Did you mean nvidia.com/gpu?"),
        (8, "8 is not a size"),
    ],
)
def test_bad_sizes(text, expected_text):
    with pytest.raises(InputError) as caught:
        parse_size(text)
    assert expected_text in str(caught.value)
