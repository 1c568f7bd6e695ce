"""Quantities against what the API server accepts and prints."""

import re
from fractions import Fraction

from plugins.module_utils._common.errors import InputError
from plugins.module_utils._kubernetes.quantity import parse_quantity, to_units
from tests.lab.api import ApiError
from tests.support import objects
from tests.support.random_generator import RandomGenerator

NUMBERS = ["0", "1", "007", "15", "1023", "1.5", "1.1", ".5", "5.", "0.0001", "1.0000000001", "123456789012", "9" * 19]
SUFFIXES = ["", "", *"numkMGTPE", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e3", "E3", "e+2", "e-2", "e-12", "e0", "e18"]
BAD_NUMBERS = ["", ".", "1.2.3", "1,5", "1_000", "0x10", "1/2", "\uff11", "inf", "NaN", "--1", "1 "]
BAD_SUFFIXES = ["K", "GB", "gi", "KiB", "mi", "i", "e", "e1.5", "e3Mi", "e+", " Gi", "Mi1", "%", "\n", "ki"]
JSON_NUMBERS = [0, 2, 0.1, 1.5, 1e3, 1e-7, 1e21, 2**63]
# Independent of the product's parser, which is under test.
SCALES = {
    **{suffix: Fraction(1000) ** (power - 3) for power, suffix in enumerate([*"num", "", *"kMGTPE"])},
    **{f"{letter}i": Fraction(1024) ** (power + 1) for power, letter in enumerate("KMGTPE")},
}


def generate_quantity(generator):
    number = generator.choice(BAD_NUMBERS if generator.draw_boolean(0.12) else NUMBERS)
    suffix = generator.choice(BAD_SUFFIXES if generator.draw_boolean(0.12) else SUFFIXES)
    return generator.choose_one("", "", "", "", "+", " ") + number + suffix


def parse_canonical_quantity(canonical):
    number, suffix = re.fullmatch(r"(.*?)([a-zA-Z]*)", canonical).groups()
    return Fraction(number) * SCALES[suffix] if any(map(str.isdigit, number)) else 0


def get_canonical_quantity(reference_cluster, quantity):
    """Return the canonical form, or None if it is rejected. No defaulting rounds `sizeLimit`."""
    pod = objects.build_pod("probe", volumes=[{"name": "scratch", "emptyDir": {"sizeLimit": quantity}}])
    try:
        return reference_cluster.dry_run(pod)["spec"]["volumes"][0]["emptyDir"]["sizeLimit"]
    except ApiError as error:
        assert error.status == 400, error
        return None


def try_parse_quantity(quantity):
    try:
        return parse_quantity(quantity)
    except InputError:
        return None


def test_quantity_parsing_matches_api_server(reference_cluster, get_case_count, case_counts, disagreements):
    generator = RandomGenerator(reference_cluster.version)
    for index, quantity in enumerate(
        [*JSON_NUMBERS, *(generate_quantity(generator) for _ in range(get_case_count(450, 5000)))]
    ):
        canonical = get_canonical_quantity(reference_cluster, quantity)
        case_counts["refused" if canonical is None else "accepted"] += 1
        if canonical is None:
            actual, expected = try_parse_quantity(quantity), None
        else:
            value = parse_canonical_quantity(canonical)
            expected = (value, value, -(-value * 1000 // 1), -(-value // 1))
            actual = try_parse_quantity(quantity)
            if actual is not None:
                actual = (
                    actual,
                    try_parse_quantity(canonical),
                    to_units("cpu", quantity),
                    to_units("memory", quantity),
                )
        if actual != expected:
            disagreements.record_case(
                f"q{index}", f"{quantity!r}: parsed {actual}, the API server prints {canonical!r}"
            )

    assert not disagreements.lines, str(disagreements)
    assert set(case_counts) == {"accepted", "refused"}
