"""The outcome of each probe result other than `found`, before the nodes' image caches are considered."""

from __future__ import annotations

from typing import NamedTuple

from ..._common.text import format_name_list
from ..._kubernetes.images import Image
from ..._model.finding import Outcome, Status
from ..._model.pulls import Pull
from ..._model.records import RegistryProbeRecord
from .reasons import PullReason


class _OutcomeTemplate(NamedTuple):
    status: Status
    reason: PullReason
    summary: str
    remedy: str


_RETRY_REMEDY = "Check again later, or pull through a mirror."
_IMAGE_RESULTS = ("missing", "obsolete", "policy")
_TEMPLATES = {
    "refused": _OutcomeTemplate(
        Status.FAIL,
        PullReason.CREDENTIAL_REFUSED,
        "{host} refuses every matching credential for {image}",
        "Renew the password in {secrets}, and check that the account may pull this repository and that it exists.",
    ),
    "node_login_refused": _OutcomeTemplate(
        Status.FAIL,
        PullReason.CREDENTIAL_REFUSED,
        "{host} refuses the node's login for {image}",
        "Renew the login in the node's registries.yaml or containerd configuration, or name a pull secret.",
    ),
    "missing": _OutcomeTemplate(
        Status.FAIL,
        PullReason.IMAGE_MISSING,
        "{host} does not have {image}",
        "Correct the repository or tag, or push the image.",
    ),
    "policy": _OutcomeTemplate(
        Status.FAIL,
        PullReason.REGISTRY_POLICY,
        "A policy of {host} forbids pulling {image}",
        "Sign the image or fix its vulnerabilities, as the registry's project requires, or have it exempted.",
    ),
    "obsolete": _OutcomeTemplate(
        Status.WARN,
        PullReason.OBSOLETE_MANIFEST,
        "{image} has a schema 1 manifest, which containerd 2 refuses",
        "Build and push the image again.",
    ),
    "login_needed": _OutcomeTemplate(
        Status.UNKNOWN,
        PullReason.ANONYMOUS_REFUSED,
        "{host} refuses an anonymous request for {image}, and no secret matches it",
        "Name a pull secret for {host}. If the nodes have their own login, run the check on a node, or waive this.",
    ),
    "rate_limited": _OutcomeTemplate(
        Status.UNKNOWN, PullReason.RATE_LIMITED, "{host} limits the rate, so {image} was not verified", _RETRY_REMEDY
    ),
    "tls": _OutcomeTemplate(
        Status.UNKNOWN,
        PullReason.REGISTRY_TLS,
        "TLS with {host} failed, so {image} was not verified",
        "Set preflight_registry_ca to the registry's CA, and make sure that the nodes trust it too.",
    ),
    "no_route": _OutcomeTemplate(
        Status.UNKNOWN,
        PullReason.REGISTRY_UNREACHABLE,
        "{host} can't be reached from the site, so {image} was not verified",
        "Check the site's DNS, firewall and HTTPS_PROXY. If the nodes use a mirror, run the check on a node.",
    ),
    "no_answer": _OutcomeTemplate(
        Status.UNKNOWN,
        PullReason.REGISTRY_NO_ANSWER,
        "{host} gave no usable response, so {image} was not verified",
        _RETRY_REMEDY,
    ),
    "node_config": _OutcomeTemplate(
        Status.UNKNOWN,
        PullReason.NODE_CONFIG_UNREADABLE,
        "The node's mirrors and logins for {host} can't be read, so {image} was not verified",
        "Run the check as root at the site (ansible_become=true), or correct that file.",
    ),
}


def build_probe_failure_outcome(pull: Pull, image: Image, probe: RegistryProbeRecord | None) -> Outcome:
    if probe is None:
        summary = "The saved file does not record the registry's responses."
        remedy = "Check the live site, or set preflight_verify_registry=false."
        return Outcome(Status.UNKNOWN, PullReason.REGISTRY_NOT_ASKED, summary, remedy)
    template = _TEMPLATES[probe["result"]]
    values = {"host": image.host, "image": pull.image, "secrets": f"secret {format_name_list(pull.secrets)}"}
    summary = f"{template.summary.format(**values)} ({probe['detail']})."
    subject = pull.image if probe["result"] in _IMAGE_RESULTS else image.host
    return Outcome(template.status, template.reason, summary, template.remedy.format(**values), subject)
