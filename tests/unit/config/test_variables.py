"""Variables as people type them."""

import re

import pytest
from ansible.parsing.splitter import parse_kv
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._common.errors import InputError
from plugins.module_utils._model.option_spec import get_option_specs
from plugins.module_utils._model.options import Options
from plugins.plugin_utils._config.settings import ChartOptions, FleetSettings, RunSettings
from plugins.plugin_utils._config.variables import parse_values, validate_extra_variables, validate_spelling
from tests.support.objects import encode_base64

CLASSES = {name: owner for owner in (Options, FleetSettings, RunSettings) for name in get_option_specs(owner)}
KUBECONFIG = "clusters: []\nusers: [{name: a, user: {token: made-up-token}}]\n"


@pytest.mark.parametrize(
    ("name", "typed", "clean"),
    [
        ("timeout", " 90 ", 90),
        ("timeout", "1.5m", 90),
        ("verify_registry", "No", False),
        ("anchor", "Every ", "every"),
        ("required", "node_fit, envelope,", ["node_fit", "envelope"]),
        ("required", "['node_fit']", ["node_fit"]),
        ("images", "a:1\nb:2\n", ["a:1", "b:2"]),
        ("namespace", 2024, "2024"),
        ("min_ready", "90 %", 90),
        ("waves", "1,10%,100%", ["1", "10%", "100%"]),
        ("requests", "{cpu: 0.5, memory: 1Gi}", {"cpu": 500, "memory": 2**30}),
        ("gpu_requests", "", {}),
        ("busy_selector", "", ""),
        ("busy_selector", {"app": "trainer"}, "app=trainer"),
        ("waves", "eu-west, 10%", ["eu-west", "10%"]),
        ("max_failures", "5 %", "5%"),
        ("min_ready_by_group", "{eu: 90%}", {"eu": 90}),
        (
            "kubeconfig",
            encode_base64(KUBECONFIG),
            {"clusters": [], "users": [{"name": "a", "user": {"token": "made-up-token"}}]},
        ),
        ("kubeconfig", "current-context: a\nkind: Config\n", {"current-context": "a", "kind": "Config"}),
    ],
)
def test_a_value_as_typed(name, typed, clean):
    assert getattr(parse_values(CLASSES[name], {name: typed}), name) == clean


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("requests", "memroy=8Gi", "'memroy' is not a resource name. Did you mean memory?"),
        ("requests", "cpu=-1", "'cpu=-1' is negative"),
        ("requests", "memory=8", "Did you mean 8Gi?"),
        ("requests", "memory=8m", "Did you mean 8Mi?"),
        ("busy_selector", "app: trainer", "not a label selector"),
        ("kubeconfig", encode_base64("made-up-token" * 9), "neither a path nor a kubeconfig"),
        ("timeout", 0, "more than 0 seconds"),
        ("min_ready", 0.9, "Write 90"),
        ("min_ready", 101, "from 0 to 100"),
        ("waves", [1, 0], "counts and percentages"),
        ("required", ["nodefit"], "Did you mean node_fit?"),
        ("namespace", "../kube-system", "not a Kubernetes name"),
        ("waivers", [{"check": "node_fit", "reason": "busy", "why": "x"}], "waiver.until is missing"),
        ("waivers", [{"check": "node_fit", "reason": "busy", "why": "x", "until": "01/02/2030"}], "not a date"),
        ("node_pools", [{"name": "gpu", "allocatable": {"cpu": 4}}], "needs both cpu and memory"),
        ("manifests", "# Source: nothing\n---\n", "holds no Kubernetes object"),
        ("pod", "/nonexistent.yml", "can't be read"),
    ],
)
def test_a_bad_value_is_named(name, value, words):
    with pytest.raises(InputError, match=f"^preflight_{name}: .*{re.escape(words)}"):
        parse_values(CLASSES[name], {name: value}, "preflight_")


@pytest.mark.parametrize("typed", ["preflight_request", "preflight_Requests", "prefligt_requests"])
def test_a_misspelt_variable_is_named(typed):
    with pytest.raises(InputError, match=f"^{typed} .* Did you mean preflight_requests"):
        validate_spelling([typed], "preflight_", CLASSES)


def test_an_operators_own_variables_are_left_alone():
    own = ["preflight", "preflight_gate", "preflight_owner", "preflight_requests_large", "client_id", "client_secret"]
    assert (
        validate_spelling(own, "preflight_", CLASSES)
        is validate_spelling(own, "client_", get_option_specs(ChartOptions))
        is None
    )


@pytest.mark.parametrize(
    "text",
    ["preflight_requests=cpu=2, memory=800Gi", "preflight_requests=cpu=2 memory=800Gi", "preflight_images=a:1, b:2"],
)
def test_a_value_that_ansible_split_is_named(text):
    with pytest.raises(InputError, match="Ansible split its value at a space"):
        validate_extra_variables(parse_kv(text), ["preflight_requests", "preflight_images"])


@pytest.mark.parametrize(
    "text", ["preflight_requests=cpu=2,", "memory=1 preflight_requests=cpu=2", "preflight_requests='cpu=2, memory=1Gi'"]
)
def test_a_whole_value_is_not_taken_for_a_split_one(text):
    assert validate_extra_variables(parse_kv(text), ["preflight_requests"]) is None


WORDS = st.sampled_from(["name", "allocatable", "cpu", "memory", "taints", "check", "until", "spec", "containers"])
TEXT = WORDS | st.text("{}[]:,=%-. \n'\"&*!1Gi", max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(VALUES)
def test_any_value_is_read_or_refused_by_name(value):
    for name, owner in [*CLASSES.items(), *dict.fromkeys(get_option_specs(ChartOptions), ChartOptions).items()]:
        try:
            assert isinstance(parse_values(owner, {name: value}), owner)
        except InputError as error:
            assert str(error).startswith(f"{name}: ")
