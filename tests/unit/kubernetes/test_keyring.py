"""Pull secrets are read, and matched to images, by the kubelet's rules."""

import json

import pytest

from plugins.module_utils._kubernetes.images import parse_image
from plugins.module_utils._kubernetes.keyring import find_matching_logins, parse_pull_secret
from tests.support.objects import build_secret, encode_base64

LOGIN = {"username": "me", "password": "pw"}


def parse_auths(content):
    text = content if isinstance(content, str) else json.dumps({"auths": content})
    return parse_pull_secret(build_secret("s", {".dockerconfigjson": text}, type="kubernetes.io/dockerconfigjson"))


@pytest.mark.parametrize(
    ("key", "image", "matches"),
    [
        pytest.param("r.example", "r.example/app:1", True, id="host"),
        pytest.param("q.example", "r.example/app:1", False, id="other-host"),
        pytest.param("https://r.example", "r.example/app", True, id="https"),
        pytest.param("http://r.example/", "r.example/app", True, id="http-and-slash"),
        pytest.param("https://r.example/v2/", "r.example/app", True, id="api-root"),
        pytest.param("https://r.example/v2", "r.example/app", False, id="api-root-without-slash-is-a-path"),
        pytest.param("r.example/v1/team", "r.example/team/app", True, id="path-under-api-root"),
        pytest.param("R.example", "r.example/app", False, id="case-counts"),
        pytest.param("r.example ", "r.example/app", False, id="trailing-space"),
        pytest.param("r.example:5000", "r.example:5000/app", True, id="same-port"),
        pytest.param("r.example", "r.example:5000/app", False, id="key-lacks-port"),
        pytest.param("r.example:443", "r.example/app", False, id="443-is-not-no-port"),
        pytest.param("[::1]:5000", "[::1]:5000/app", True, id="ipv6"),
        pytest.param("r.example/team", "r.example/team/app", True, id="path"),
        pytest.param("r.example/team", "r.example/teamx/app", True, id="path-is-a-string-prefix"),
        pytest.param("r.example/team/", "r.example/teamx/app", False, id="slash-ends-the-prefix"),
        pytest.param("r.example/other", "r.example/team/app", False, id="other-path"),
        pytest.param("r.example/app:1", "r.example/app:1", False, id="tag-is-not-looked-up"),
        pytest.param("r.example/*", "r.example/app", False, id="no-glob-in-path"),
        pytest.param("*.example", "r.example/app", True, id="glob"),
        pytest.param("eu-*.r.example", "eu-1.r.example/app", True, id="glob-within-label"),
        pytest.param("*.example", "a.r.example/app", False, id="glob-spans-one-label"),
        pytest.param("r.example", "r.example.org/app", False, id="longer-host"),
        pytest.param("docker.io", "nginx", True, id="hub"),
        pytest.param("docker.io/library", "nginx", True, id="hub-library"),
        pytest.param("https://index.docker.io/v1/", "team/app", True, id="hub-legacy"),
        pytest.param("https://index.docker.io/v1/", "r.example/app", False, id="hub-legacy-is-for-hub-only"),
        pytest.param("registry-1.docker.io", "nginx", False, id="hub-api-host"),
        pytest.param("*.docker.io", "nginx", False, id="hub-glob"),
    ],
)
def test_a_key_matches_an_image(key, image, matches):
    assert bool(find_matching_logins(parse_auths({key: LOGIN})[1], parse_image(image))) is matches


@pytest.mark.parametrize(
    ("keys", "image", "order"),
    [
        pytest.param(
            ["*.example", "r.example", "r.example/team"],
            "r.example/team/app",
            ["r.example/team", "r.example", "*.example"],
            id="most-specific-first",
        ),
        pytest.param(["index.docker.io", "docker.io"], "nginx", ["docker.io"], id="legacy-only-as-last-resort"),
    ],
)
def test_the_order_of_logins(keys, image, order):
    logins = parse_auths(dict.fromkeys(keys, LOGIN))[1]
    assert [login.key for login in find_matching_logins(logins, parse_image(image))] == order


@pytest.mark.parametrize(
    ("entry", "credential"),
    [
        pytest.param(LOGIN, b"me:pw", id="username-and-password"),
        pytest.param({**LOGIN, "auth": encode_base64("you:other")}, b"you:other", id="auth-wins"),
        pytest.param({**LOGIN, "auth": ""}, b"me:pw", id="empty-auth-does-not"),
        pytest.param({"auth": "bWU6cHc"}, b"me:pw", id="unpadded"),
        pytest.param({"auth": "bWU6\ncHc=\n"}, b"me:pw", id="wrapped"),
        pytest.param({"auth": encode_base64("me:pw\n")}, b"me:pw\n", id="encoded-newline-stays"),
        pytest.param({"Username": "me", "PASSWORD": "pw"}, b"me:pw", id="any-case"),
        pytest.param({"username": "me", "password": "pä"}, b"me:p\xc3\xa4", id="utf-8"),
        pytest.param({}, None, id="credential-store"),
        pytest.param({"identitytoken": "t"}, None, id="identity-token-is-ignored"),
    ],
)
def test_an_entry_gives_a_credential(entry, credential):
    assert [login.credential for login in parse_auths({"r.example": entry})[1]] == [credential]


@pytest.mark.parametrize(
    ("content", "state"),
    [
        pytest.param("", "empty", id="no-content"),
        pytest.param("{}", "empty", id="braces"),
        pytest.param({}, "empty", id="no-auths"),
        pytest.param(json.dumps({"r.example": LOGIN}), "empty", id="legacy-layout"),
        pytest.param('{"auths": {"r": {"password": "a"b"}}}', "invalid", id="unescaped-quote"),
        pytest.param("\ufeff{}", "invalid", id="byte-order-mark"),
        pytest.param("[]", "invalid", id="list"),
        pytest.param("[" * 100_000, "invalid", id="deep"),
        pytest.param({"r": {"auth": "me:pw"}}, "invalid", id="auth-not-encoded"),
        pytest.param({"r": {"auth": encode_base64("token")}}, "invalid", id="auth-without-colon"),
        pytest.param({"r": {"username": "me", "password": 1234}}, "invalid", id="number"),
        pytest.param({"q": LOGIN, "r": "text"}, "invalid", id="one-bad-entry-spoils-all"),
        pytest.param({"r": LOGIN}, "sound", id="sound"),
    ],
)
def test_the_state_of_a_secret(content, state):
    assert parse_auths(content)[0]["state"] == state


@pytest.mark.parametrize("key", ["https://me:hunter2@r.example", "me:hunter2/x@r.example", "me:hunter2", "r?t=hunter2"])
def test_a_password_in_a_key_is_not_recorded(key):
    assert "hunter2" not in repr(parse_auths({key: {"username": "me", "password": "hunter2"}}))
