"""Whatever is given as a quantity, size, pod or chart is refused with an InputError, or can be evaluated."""

import copy
import datetime
import json
import random
from collections import Counter
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._common.errors import InputError
from plugins.module_utils._kubernetes.quantity import (
    MAX_QUANTITY,
    format_quantity,
    format_rounded_quantity,
    parse_quantity,
    to_units,
)
from tests.support.evaluation import build_site, run_all_checks, run_check
from tests.support.objects import build_node, build_pod
from tests.support.sample_manifests import SAMPLE_CHART, SAMPLE_POD
from tests.support.scheduling import GPU, SERVED, build_storage_class

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
QUANTITIES = st.text("0123456789.+-eEmKMGPi ", max_size=8) | st.text(max_size=4) | st.integers() | st.floats()
NAMES = st.sampled_from(["cpu", "memory", GPU, "hugepages-2Mi", "gpu", ""])
UNEXPECTED_VALUES = [
    *(None, True, 0, -1, 3, 2**70, 1.5, float("nan"), datetime.date(2026, 1, 1), b"bytes"),
    *("", " ", "0", "x", "1e199", "100%", "{node}", "a/b", "\ud800", "Exists", "List", "Pod"),
    *([], [None], [{}], ["x"], [[]], {}, {"": ""}, {1: 2, "a": None}, {"name": {}}, {"cpu": "0"}),
]
SITE = [
    build_node("a", 16, labels={"zone": "east", "generation": "2"}, extra={GPU: 2}),
    build_node("b", 2),
    build_pod("old", 1, node="a", labels={"app": "manager"}),
    build_storage_class("usual", default=True),
]
RECORDED = {**SERVED, "apis/node.k8s.io/v1": ["RuntimeClass"]}


@seeded
@given(st.sampled_from(["cpu", "memory"]), st.integers(0, 2**62))
def test_quantity_formatting_round_trips(resource, units):
    assert to_units(resource, format_quantity(resource, units)) == units


@seeded
@given(QUANTITIES)
def test_any_quantity_is_refused_or_round_trips(text):
    for resource in ("cpu", "memory"):
        try:
            units = to_units(resource, text)
        except InputError:
            continue
        assert abs(units) > MAX_QUANTITY or to_units(resource, format_quantity(resource, units)) == units


@seeded
@given(st.integers(0, 2**62) | st.integers(2**20, 2**36))
def test_rounding_is_directed_and_within_one_percent(units):
    rounded_down = parse_quantity(format_rounded_quantity("memory", units))
    rounded_up = parse_quantity(format_rounded_quantity("memory", units, needed=True))
    assert units * Fraction(99, 100) <= rounded_down <= units <= rounded_up <= units * Fraction(101, 100)


@seeded
@given(st.integers(1, 64_000), st.integers(1, 2**17), st.sampled_from(["text", "spaced", "dictionary"]))
def test_the_requested_size_is_the_evaluated_size(millicores, mebibytes, form):
    requests = {
        "text": f"cpu={millicores}m,memory={mebibytes}Mi",
        "spaced": f" memory = {mebibytes * 1024}Ki , cpu={millicores / 1000},",
        "dictionary": {"cpu": millicores / 1000, "memory": mebibytes * 2**20},
    }[form]
    finding = run_check("node_fit", build_site(build_node("a", 32, "64Gi"), requests=requests))
    assert finding["measured"]["requests"] == {"cpu": millicores, "memory": mebibytes * 2**20}
    assert finding["fits"] == (millicores <= 32_000 and mebibytes <= 2**16)


@seeded
@given(st.dictionaries(NAMES, QUANTITIES, min_size=1, max_size=2), st.booleans())
def test_any_size_is_refused_or_evaluated(pairs, as_text):
    requests = ",".join(f"{name}={amount}" for name, amount in pairs.items()) if as_text else pairs
    assert classify_input(requests=requests) in ("refused", "evaluated")


def iter_locations(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from iter_locations(value[key])


def corrupt_document(document, generator):
    document = json.loads(json.dumps(document))
    for _ in range(generator.choice([1, 1, 2])):
        parent, key = generator.choice(list(iter_locations(document)))
        if generator.random() < 0.2:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(generator.choice(UNEXPECTED_VALUES))
    return document


def classify_input(**variables):
    try:
        site = build_site(*SITE, recorded=RECORDED, **variables)
    except InputError as error:
        assert str(error).startswith(tuple(f"{name}: " for name in variables))
        return "refused"
    json.dumps(run_all_checks(site), allow_nan=False)
    return "evaluated"


def test_corrupted_pods():
    generator = random.Random("pods")
    result_counts = Counter(classify_input(pod=corrupt_document(SAMPLE_POD, generator)) for _ in range(1000))
    assert min(result_counts["refused"], result_counts["evaluated"]) > 100


def test_corrupted_charts():
    generator = random.Random("charts")
    result_counts = Counter(classify_input(manifests=corrupt_document(SAMPLE_CHART, generator)) for _ in range(500))
    assert min(result_counts["refused"], result_counts["evaluated"]) > 50
