"""The pull_secret check: whether the nodes can pull the images."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ..._common.text import format_count, format_name_list
from ..._kubernetes.images import parse_image
from ..._kubernetes.keyring import SECRET_TYPES, find_matching_keys
from ..._model.finding import Finding, Outcome, Status, build_finding
from ..._model.pulls import Pull, get_secret_record, plan_pulls
from ..._model.records import RegistryProbeRecord, SecretRecord
from ..._model.site import Site
from ..._model.snapshot import MissingDataError
from ..base import Check
from .reasons import PullReason
from .registry_result import evaluate_registry_result

Secrets = dict[tuple[str, str], SecretRecord]


def check_pull_secret(site: Site) -> Finding:
    try:
        site.get_nodes()
        site.get_required_client()
    except MissingDataError as error:
        return build_finding([error.to_outcome()])
    plan = site.get_cached(plan_pulls)
    outcomes = [error.to_outcome() for error in plan.read_errors]
    records: Secrets = {}
    for namespace, name in plan.secrets:
        try:
            records[namespace, name] = get_secret_record(site, namespace, name) or {"state": "missing"}
        except MissingDataError as error:
            outcomes.append(replace(error.to_outcome(), subject=name))
    outcomes += [
        _build_invalid_secret_outcome(*secret_key, record, plan.pulls)
        for secret_key, record in records.items()
        if record["state"] != "sound"
    ]
    outcomes += map(_build_invalid_image_outcome, plan.invalid)
    valid_secrets = {secret_key: record for secret_key, record in records.items() if record["state"] == "sound"}
    # An invalid secret already explains why its images fail, so they are not evaluated.
    pulls = [pull for pull in plan.pulls if all((pull.namespace, name) in valid_secrets for name in pull.secrets)]
    probes = {pull: site.get_registry_probe(pull.key) if site.options.verify_registry else None for pull in pulls}
    outcomes += _evaluate_secret_matches(pulls, valid_secrets, probes)
    outcomes += [outcome for pull in pulls for outcome in evaluate_registry_result(site, pull, probes[pull])]
    outcomes += _list_pull_failures(site, probes)
    measured = {
        "secrets": {f"{namespace}/{name}": record for (namespace, name), record in records.items()},
        "images": [
            {"image": pull.image, "matching": _find_matching_secrets(pull, valid_secrets), "registry": probes.get(pull)}
            for pull in plan.pulls
        ],
    }
    return build_finding([_build_pass_outcome(valid_secrets, probes), *outcomes], measured)


def _build_pass_outcome(valid_secrets: Secrets, probes: dict[Pull, RegistryProbeRecord | None]) -> Outcome:
    image_count = len({pull.image for pull, probe in probes.items() if probe})
    registry = f"the registry has {format_count(image_count, 'image')}" if image_count else "no registry was queried"
    if not valid_secrets:
        return Outcome(Status.PASS, PullReason.NONE_NAMED, f"No pull secret is named, and {registry}.")
    names = format_name_list(f"{namespace}/{name}" for namespace, name in valid_secrets)
    subject = f"Secret {names} is" if len(valid_secrets) == 1 else f"Secrets {names} are"
    return Outcome(Status.PASS, PullReason.SOUND, f"{subject} sound, and {registry}.")


def _build_invalid_image_outcome(image: str) -> Outcome:
    summary = f"{image[:200]!r} is not a valid image reference, so the kubelet would report InvalidImageName."
    remedy = "Write it as registry.example.com/team/app:1.2, with no scheme or login, and the repository in lower case."
    return Outcome(Status.FAIL, PullReason.INVALID_IMAGE, summary, remedy, image[:200])


def _format_create_command(namespace: str, name: str, pulls: list[Pull]) -> str:
    hosts = {parse_image(pull.image).host for pull in pulls if pull.namespace == namespace and name in pull.secrets}
    server = hosts.pop() if len(hosts) == 1 else "REGISTRY"
    login = f"--docker-server={server} --docker-username=USER --docker-password=PASSWORD"
    return f"`kubectl -n {namespace} create secret docker-registry {name} {login}`"


def _build_invalid_secret_outcome(namespace: str, name: str, record: SecretRecord, pulls: list[Pull]) -> Outcome:
    state = record["state"]
    problem = {
        "missing": f"is missing from namespace {namespace}",
        "wrong_type": f"in {namespace} has type {record.get('type')}, and only {' and '.join(SECRET_TYPES)} work",
        "empty": f"in {namespace} is empty",
        "invalid": f"in {namespace} is not a Docker config in valid JSON, which fails even a public image's pull",
    }[state]
    action = "Create it" if state == "missing" else "Delete it, and create it again"
    remedy = f"{action}: {_format_create_command(namespace, name, pulls)}."
    return Outcome(Status.FAIL, PullReason(f"secret_{state}"), f"Secret {name} {problem}.", remedy, name)


def _find_matching_secrets(
    pull: Pull, valid_secrets: Secrets, field: Literal["registries", "without_credential"] = "registries"
) -> list[str]:
    """Return the secrets with a key under `field` that the kubelet would try. It matches against all keys at once."""
    records = {
        name: valid_secrets[pull.namespace, name] for name in pull.secrets if (pull.namespace, name) in valid_secrets
    }
    keys = (key for record in records.values() for key in record["registries"] + record["without_credential"])
    matching_keys = set(find_matching_keys(keys, parse_image(pull.image)))
    return [name for name, record in records.items() if matching_keys.intersection(record[field])]


def _evaluate_secret_matches(
    pulls: list[Pull], valid_secrets: Secrets, probes: dict[Pull, RegistryProbeRecord | None]
) -> Iterator[Outcome]:
    def is_public(pull: Pull) -> bool:
        probe = probes[pull]
        return probe is not None and probe["result"] == "found"

    unmatched_pulls = [
        pull
        for pull in pulls
        if pull.secrets and not _find_matching_secrets(pull, valid_secrets) and not is_public(pull)
    ]
    secrets_without_credentials = {
        (pull.namespace, name)
        for pull in unmatched_pulls
        for name in _find_matching_secrets(pull, valid_secrets, "without_credential")
    }
    secrets_without_credentials |= {
        secret_key for secret_key, record in valid_secrets.items() if not record["registries"] and not pulls
    }
    for namespace, name in sorted(secrets_without_credentials):
        entries = format_name_list(valid_secrets[namespace, name]["without_credential"])
        cause = "as when it is copied from a desktop with a credential store"
        summary = f"Secret {name} in {namespace} has no credential for {entries}, {cause}."
        yield Outcome(
            Status.WARN,
            PullReason.NO_CREDENTIAL,
            summary,
            f"Create it again: {_format_create_command(namespace, name, pulls)}.",
            name,
        )
    if (
        unmatched_pulls
        and not secrets_without_credentials
        and not any(_find_matching_secrets(pull, valid_secrets) for pull in pulls)
    ):
        namespace, name = unmatched_pulls[0].namespace, unmatched_pulls[0].secrets[0]
        keys = (
            format_name_list(sorted({key for record in valid_secrets.values() for key in record["registries"]}))
            or "no registry"
        )
        images = format_name_list(dict.fromkeys(pull.image for pull in unmatched_pulls))
        summary = f"The secrets cover {keys}, which the kubelet would not use for {images}."
        yield Outcome(
            Status.WARN,
            PullReason.NO_MATCH,
            summary,
            f"Create it for the image's registry: {_format_create_command(namespace, name, unmatched_pulls)}.",
            name,
        )


def _list_pull_failures(site: Site, probes: dict[Pull, RegistryProbeRecord | None]) -> Iterator[Outcome]:
    client = site.client
    refused = {pull.image for pull, probe in probes.items() if probe and probe["result"] == "login_needed"}
    reported_images = set()
    for pod in site.snapshot.get("pods", ()):
        for error in pod["pull_errors"] if "pull_errors" in pod and client and client.owns_pod(pod) else ():
            if error["image"] not in reported_images:
                reported_images.add(error["image"])
                summary = f'Pod {pod["name"]} is in {error["reason"]} for {error["image"]}: "{error["message"]}".'
                remedy = f"See `kubectl -n {pod['namespace']} describe pod {pod['name']}`."
                # The kubelet's failure shows that the node has no login of its own either.
                yield Outcome(
                    Status.FAIL if error["image"] in refused else Status.WARN,
                    PullReason.PULL_FAILING,
                    summary,
                    remedy,
                    error["image"],
                )


CHECK = Check(
    "pull_secret",
    "pull",
    frozenset({"version", "runtimeclasses", "nodes", "pods", "deployments", "serviceaccounts", "secrets", "images"}),
    check_pull_secret,
    option_groups=frozenset({"workload", "images"}),
)
