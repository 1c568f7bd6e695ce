"""Image references are normalised as container runtimes do it."""

import pytest

from plugins.module_utils._common.errors import InputError
from plugins.module_utils._kubernetes.images import parse_image

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("reference", "normal"),
    [
        pytest.param("nginx", "docker.io/library/nginx:latest", id="official"),
        pytest.param("team/app:1.2", "docker.io/team/app:1.2", id="hub-user"),
        pytest.param("index.docker.io/nginx:1", "docker.io/library/nginx:1", id="legacy-hub-host"),
        pytest.param("app.v2:5000", "docker.io/library/app.v2:5000", id="no-slash-so-no-host"),
        pytest.param("localhost/app", "localhost/app:latest", id="localhost"),
        pytest.param("depot:5000/app", "depot:5000/app:latest", id="port-makes-a-host"),
        pytest.param("Depot/app", "Depot/app:latest", id="capital-makes-a-host"),
        pytest.param("[::1]:5000/a/b/c:v_1", "[::1]:5000/a/b/c:v_1", id="ipv6"),
        pytest.param(f"r.example/app:1@{DIGEST}", f"r.example/app@{DIGEST}", id="digest-beats-tag"),
        pytest.param("r.example/a__b--c.d:" + "t" * 128, "r.example/a__b--c.d:" + "t" * 128, id="longest-tag"),
        pytest.param("r.example/" + "a" * 255, f"r.example/{'a' * 255}:latest", id="longest-repository"),
    ],
)
def test_a_reference_is_normalised(reference, normal):
    assert str(parse_image(reference)) == normal


@pytest.mark.parametrize(
    "reference",
    [
        pytest.param("", id="empty"),
        pytest.param("r.example/App", id="capital-in-repository"),
        pytest.param("r.example/app:", id="empty-tag"),
        pytest.param("https://r.example/app", id="scheme"),
        pytest.param("r..example/app", id="empty-label"),
        pytest.param("r.example/app:1\n", id="newline"),
        pytest.param(f"r.example/app@{DIGEST[:-1]}", id="short-digest"),
        pytest.param("r.example/app:" + "t" * 129, id="long-tag"),
        pytest.param("r.example/" + "a" * 256, id="long-repository"),
    ],
)
def test_a_bad_reference_is_refused(reference):
    with pytest.raises(InputError, match="is not an image reference"):
        parse_image(reference)


@pytest.mark.parametrize("login", ["me:hunter2", "https://me:hunter2", "me:hun/ter2", "me:hun@ter2"])
def test_a_login_in_a_reference_is_not_quoted(login):
    with pytest.raises(InputError, match=r"^'r\.example/app:1' is not"):
        parse_image(f"{login}@r.example/app:1")
