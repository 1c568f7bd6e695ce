"""A rollout runs the chart's Preflight specs and the operator's rules, also in a site's second check."""

import shutil

import yaml

from tests.lab import helm
from tests.support import objects
from tests.support.preflight_specs import build_analyzer, build_spec, list_statuses


def test_specs_of_the_chart_and_rules_gate_a_rollout(fleet, run_rollout, tmp_path):
    chart = shutil.copytree(helm.APP_CHART, tmp_path / "app")
    spec = build_spec(build_analyzer("secret", secretName="license"), build_analyzer("postgres"))
    labels, data = {"troubleshoot.sh/kind": "preflight"}, {"preflight.yaml": yaml.safe_dump(spec)}
    secret = objects.build_resource("v1", "Secret", "preflight", labels=labels, stringData=data)
    (chart / "templates/preflight.yaml").write_text(yaml.safe_dump(secret))
    for name in ("licensed", "refused"):
        fleet.apply(objects.build_namespace(name), objects.build_secret("license", {"key": "x"}, namespace=name))
    variables = {
        "client_chart": chart,
        "client_wait": False,
        "preflight_min_ready": 1,
        "preflight_max_age": 0,
        "preflight_rules": [{"name": "custom", "that": "site.node_count == 1 and inventory_hostname != 'refused'"}],
    }
    run = run_rollout({"licensed": {}, "unlicensed": {}, "refused": {}}, variables)

    assert run.deployments == {"licensed": "installed", "unlicensed": None, "refused": None}
    assert {name: list_statuses(site["checks"]["rules"]) for name, site in run.report["sites"].items()} == {
        "licensed": {"custom": "pass", "secret": "pass", "postgres": "warn"},
        "unlicensed": {"custom": "pass", "secret": "fail", "postgres": "warn"},
        "refused": {"custom": "fail", "secret": "pass", "postgres": "warn"},
    }
