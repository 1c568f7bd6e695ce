"""The values of a release, and which of them are credentials."""

import pytest

from plugins.module_utils._common.errors import InputError
from plugins.plugin_utils._rollout.credentials import find_secret_paths, list_credentials
from plugins.plugin_utils._rollout.values import are_values_equal, build_release_values, list_changed_keys
from tests.support import objects


@pytest.mark.parametrize(
    ("stored", "profile_values", "client_values", "expected"),
    [
        pytest.param(
            {"a": {"x": 1, "y": 1}},
            {"a": {"y": 2, "z": 2}},
            {"a": {"z": 3}},
            {"a": {"x": 1, "y": 2, "z": 3}},
            id="precedence",
        ),
        pytest.param({"a": [1, 2]}, {}, {"a": [None]}, {"a": [None]}, id="a-list-is-replaced"),
        pytest.param({"env": {"own": "x"}}, {}, {"env": {"own": None}}, {"env": {}}, id="null-removes-a-stored-key"),
        pytest.param({}, {}, {"env": {"preset": None}}, {"env": {"preset": None}}, id="null-stays-over-a-default"),
        pytest.param({"env": {"own": "x"}}, {"env": {"own": None}}, {}, {"env": {}}, id="the-profile-removes-a-key"),
        pytest.param({"own": None}, {}, {}, {"own": None}, id="a-stored-null-stays"),
        pytest.param({"env": "x"}, {}, {"env": {"a": 1}}, {"env": {"a": 1}}, id="a-mapping-replaces-a-scalar"),
    ],
)
def test_merge(stored, profile_values, client_values, expected):
    defaults = {"env": {"preset": "x"}}
    assert build_release_values(stored, profile_values, client_values, defaults) == expected
    assert build_release_values(expected, profile_values, client_values, defaults) == expected


@pytest.mark.parametrize("number", [2**53 + 1, float("inf"), float("nan")])
def test_a_number_that_helm_would_change_is_refused(number):
    with pytest.raises(InputError, match=r"value a\.b\[0\]"):
        build_release_values({}, {}, {"a": {"b": [number]}}, {})


@pytest.mark.parametrize(
    ("left", "right", "expected"), [(1, 1.0, True), (1, True, False), ([0], [False], False), ("1", 1, False)]
)
def test_equality_respects_types(left, right, expected):
    assert are_values_equal({"a": left}, {"a": right}) is expected


def test_changed_keys_include_removed_ones():
    assert list_changed_keys({"a": {"b": 1, "c": 1}, "d": 1}, {"a": {"b": 2}, "d": 1, "e": {"f": 1}}) == [
        "a.b",
        "a.c",
        "e.f",
    ]


def test_credentials_are_found_by_key_by_form_and_by_use():
    harmless = {
        "mode": "production",
        "resources": {"memory": "128Mi"},
        "image": {"repository": "registry.invalid/team2/app", "tag": "1.18.0-abcdef12"},
        "auth": {"enabled": True, "existingSecret": "logins"},
        "imagePullSecrets": [{"name": "regcred"}],
        "tolerations": [{"key": "dedicated"}],
        "env": {"RESOURCE_REQUESTS": "cpu=2,memory=4Gi"},
    }
    credentials = {
        "clientPassword": "00918273",
        "db": {"rootPassword": 123456},
        "extraEnv": [{"name": "API_TOKEN", "value": "swordfish"}],
        "other": "q8Zr1mWx0pLk3v",
        "greeting": "open sesame",
    }
    paths = find_secret_paths(credentials, [objects.build_secret("s", {"phrase": "open sesame"})])
    assert list_credentials(harmless, credentials, secret_paths=paths) == [
        "00918273",
        "123456",
        "open sesame",
        "q8Zr1mWx0pLk3v",
        "swordfish",
    ]
