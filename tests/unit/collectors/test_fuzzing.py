"""Property tests of the parsers of site data: correct results, only declared errors, and no quoted credential."""

import copy
import json
import random

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.kubernetes.autoscaler import find_scalable_groups
from plugins.module_utils._collectors.kubernetes.package_transport import PackageTransport
from plugins.module_utils._common.errors import ReadError
from plugins.module_utils._kubernetes.images import parse_image
from plugins.module_utils._kubernetes.keyring import find_matching_logins, parse_pull_secret
from plugins.module_utils._model.options import Options
from tests.lab.pki import Authority
from tests.support.objects import build_secret, encode_base64

FAKE_CREDENTIAL = "Marker+Credential"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
INVALID_VALUES = [
    None,
    True,
    0,
    -1.5,
    "",
    " ",
    "\0",
    "\n",
    "é",
    "\ud800",
    "://",
    "https://[",
    "a:b@c:d",
    [],
    [[]],
    [1],
    {},
    {1: 2},
]


def iterate_entries(document):
    for key, value in document.items() if isinstance(document, dict) else enumerate(document):
        yield document, key
        if isinstance(value, dict | list):
            yield from iterate_entries(value)


def mutate_document(document, generator):
    """Return a copy of `document` in which one value is dropped, replaced, wrapped or corrupted."""
    document = copy.deepcopy(document)
    parent, key = generator.choice(list(iterate_entries(document)))
    value = parent[key]
    corrupted = [f"{value}\n:", f"é{value}"] if isinstance(value, str) else []
    parent[key] = generator.choice(
        [generator.choice(INVALID_VALUES), generator.choice(INVALID_VALUES), [value], {"x": value}, *corrupted]
    )
    if generator.random() < 0.1:
        del parent[key]
    return document


def mutate_text(text, generator):
    index = generator.randrange(len(text))
    return (
        text[:index]
        + generator.choice(["", '"', "\t", "{", ": ", "*", "&", "!!", "\n", "\0"])
        + text[index + generator.randrange(3) :]
    )


@seeded
@given(
    host=st.sampled_from(["", "docker.io", "index.docker.io", "localhost", "r.example:5000", "[::1]:5000", "Registry"]),
    path=st.lists(st.sampled_from(["app", "library", "a-b", "a__b", "0"]), min_size=1, max_size=3),
    tag=st.sampled_from([None, "latest", "5000", "V1.2_x"]),
    digest=st.sampled_from([None, "sha256:" + "0" * 64, "sha512:" + "f" * 128]),
)
def test_reference_is_parsed_into_its_normalised_components(host, path, tag, digest):
    reference = "/".join(filter(None, [host, *path])) + (f":{tag}" if tag else "") + (f"@{digest}" if digest else "")
    is_docker_hub = host in ("", "docker.io", "index.docker.io")
    expected_host = "docker.io" if is_docker_hub else host
    expected_repository = "/".join(["library", *path] if is_docker_hub and len(path) == 1 else path)
    image = parse_image(reference)
    assert image == (expected_host, expected_repository, tag, digest)
    assert str(image) == f"{expected_host}/{expected_repository}" + (f"@{digest}" if digest else f":{tag or 'latest'}")


def format_yaml_status(groups):
    entries = [
        {"name": name, "health": {"cloudProviderTarget": target_size, "minSize": 0, "maxSize": max_size}}
        for name, (target_size, max_size) in groups.items()
    ]
    return yaml.safe_dump({"autoscalerStatus": "Running", "nodeGroups": entries})


def format_text_status(groups):
    return "Cluster-wide:\n  Health: Healthy\n\nNodeGroups:\n" + "".join(
        f"  Name: {name}\n  Health: Healthy (cloudProviderTarget={target_size} (minSize=0, maxSize={max_size}))\n\n"
        for name, (target_size, max_size) in groups.items()
    )


@seeded
@given(
    st.dictionaries(st.text("ab1-", min_size=1, max_size=5), st.tuples(st.integers(0, 12), st.integers(0, 12))),
    st.sampled_from([format_yaml_status, format_text_status]),
)
def test_scalable_groups_are_those_below_their_maximum(groups, format_status):
    expected = [name for name, (target_size, max_size) in groups.items() if target_size < max_size]
    assert find_scalable_groups(format_status(groups)) == expected


def test_autoscaler_status_with_a_huge_number_is_parsed():
    assert find_scalable_groups(f"nodeGroups:\n- name: a\n  maxSize: {'9' * 5000}\n") == ["a"]


def test_mutated_secret_has_a_state_and_no_credential_in_its_record():
    generator, states = random.Random(1), set()
    entries = {
        "r.example": {"username": "me", "password": FAKE_CREDENTIAL},
        "*.example/a": {"auth": encode_base64(f"me:{FAKE_CREDENTIAL}")},
    }
    for _ in range(1500):
        text = json.dumps(mutate_document({"auths": entries}, generator))
        content = {".dockerconfigjson": mutate_text(text, generator) if generator.random() < 0.4 else text}
        record, logins = parse_pull_secret(build_secret("s", content, type="kubernetes.io/dockerconfigjson"))
        output = repr((record, find_matching_logins(logins, parse_image("r.example/app"))))
        assert FAKE_CREDENTIAL not in output
        assert encode_base64(f"me:{FAKE_CREDENTIAL}") not in output
        states.add(record["state"])
    assert states == {"sound", "empty", "invalid"}


def test_mutated_kubeconfig_is_loaded_or_rejected_without_its_credentials(tmp_path):
    authority = Authority()
    identity = authority.issue("me")
    cluster = {
        "server": f"https://me:{FAKE_CREDENTIAL}@127.0.0.1:1",
        "certificate-authority-data": encode_base64(authority.certificate),
        "proxy-url": f"http://me:{FAKE_CREDENTIAL}@127.0.0.1:1",
        "insecure-skip-tls-verify": False,
    }
    user = {
        "token": FAKE_CREDENTIAL,
        "client-certificate-data": encode_base64(identity.certificate),
        "client-key-data": encode_base64(identity.key),
        "as": "you",
        "as-groups": ["team"],
        "auth-provider": {"config": {"id-token": FAKE_CREDENTIAL}},
    }
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u", "namespace": "n"}}],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
    }
    generator, error_count, path = random.Random(2), 0, tmp_path / "config"
    for _ in range(500):
        is_file = generator.random() < 0.3
        if is_file:
            path.write_text(mutate_text(yaml.safe_dump(kubeconfig), generator))
        with ReadContext(60) as context:
            try:
                options = Options(kubeconfig=str(path) if is_file else mutate_document(kubeconfig, generator))
                kube_context = PackageTransport(options, context).kube_context
                output = f"{kube_context} {kube_context.cluster['server']}"
            except ReadError as error:
                output, error_count = str(error), error_count + 1
        assert FAKE_CREDENTIAL not in output
        assert user["client-key-data"][60:90] not in output
    assert 100 < error_count < 500
