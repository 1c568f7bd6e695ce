"""Evaluates a site in this process, through the same parsing and reading as the playbooks."""

import json

from plugins.module_utils._checks.table import CHECKS
from plugins.module_utils._collectors.dump import build_snapshot_from_dump
from plugins.module_utils._collectors.reader import read_site
from plugins.module_utils._model.kinds import KINDS
from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.variables import parse_options
from plugins.plugin_utils._fleet.verdict import build_site_result

# A dump with no pod in it does not show that there are none. This does.
NO_PODS = {"apiVersion": "v1", "kind": "PodList", "items": []}
NO_NODES = {"apiVersion": "v1", "kind": "NodeList", "items": []}
NO_SECRETS = {"apiVersion": "v1", "kind": "SecretList", "items": []}
EMPTY_LISTS = [{"kind": f"{kind.name}List", "items": []} for kind in KINDS.values()]
NO_ENGINE = "unix:///nonexistent/docker.sock"


def build_site(*objects, recorded=None, **variables):
    """`objects` are as the API serves them. `recorded` is merged into their snapshot, where ... removes a key."""
    options = parse_options({"verify_registry": False, **variables})
    snapshot = build_snapshot_from_dump(json.loads(json.dumps([*EMPTY_LISTS, NO_SECRETS, *objects])), options)
    snapshot = {"engine": None, **snapshot, **(recorded or {})}
    return Site({key: value for key, value in snapshot.items() if value is not ...}, options)


def run_check(name, site):
    """Return the finding record of one check. Unlike `run_checks`, this lets an exception reach the test."""
    return CHECKS[name].run(site).to_record()


def run_all_checks(site):
    return {name: run_check(name, site) for name, check in CHECKS.items() if check.applies(site)}


def run_checks_on_objects(*objects, **variables):
    """The findings by check."""
    return run_all_checks(build_site(*objects, **variables))


def evaluate_objects(*objects, **variables):
    """The verdict, with its causes and the findings."""
    site = build_site(*objects, **variables)
    return build_site_result(site, run_all_checks(site))


def build_read_error(key, kind="forbidden"):
    """For `recorded`: the read of `key` failed."""
    return {key: ..., "errors": {key: {"kind": kind, "message": f"Could not read {key}: {kind}."}}}


def read_live_site(kubeconfig, **variables):
    options = parse_options({"kubeconfig": kubeconfig, "docker_host": NO_ENGINE, "verify_registry": False, **variables})
    return Site(read_site(options), options)


def run_checks_on_cluster(kubeconfig, **variables):
    return run_all_checks(read_live_site(kubeconfig, **variables))


def get_status_and_reason(finding):
    return finding["status"], finding["reason"]
