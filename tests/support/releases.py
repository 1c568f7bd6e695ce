"""Writes small charts, and evaluates their rollout in this process as `rollout --check` does."""

import json
import tempfile
from pathlib import Path

from plugins.plugin_utils._config.settings import ChartOptions
from plugins.plugin_utils._config.site_config import SiteConfig, apply_chart_options
from plugins.plugin_utils._config.variables import parse_options, parse_values
from plugins.plugin_utils._fleet.evaluation import evaluate_site
from plugins.plugin_utils._rollout.site_client import InProcessClient
from plugins.plugin_utils._storage.run_state import RunState
from tests.lab.install import get_conda_program
from tests.support.evaluation import NO_ENGINE
from tests.support.objects import build_pod_spec, build_resource, drop_none_values

RELEASE = "edge"
RESTRICTED_CONTEXT = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}
ENFORCE_LABEL = "pod-security.kubernetes.io/enforce"
_RBAC = "rbac.authorization.k8s.io"
_ADMISSION = "admissionregistration.k8s.io/v1"


def write_chart(directory, templates, definitions=(), **metadata):
    """A template is an object or the text of a file. Return `directory`."""
    files = {"Chart.yaml": {"apiVersion": "v2", "name": "app", "version": "1.0.0", **metadata}}
    files |= {f"templates/{index:02}.yaml": template for index, template in enumerate(templates)}
    files |= {f"crds/{index}.yaml": definition for index, definition in enumerate(definitions)}
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        # Helm reads a manifest that starts with a brace as one JSON document.
        (directory / name).write_text(content if isinstance(content, str) else f"# {name}\n{json.dumps(content)}\n")
    return directory


def evaluate_rollout(kubeconfig, chart, namespace, *, helm="4", client=None, **variables):
    """Return the site's evaluation. `client` and `variables` are the client_* and preflight_* variables."""
    binary_path = str(get_conda_program(f"helm-{helm}", "helm"))
    chart_variables = {"chart": str(chart), "release": RELEASE, "binary_path": binary_path, **(client or {})}
    chart_options = parse_values(ChartOptions, chart_variables)
    defaults = {"kubeconfig": kubeconfig, "namespace": namespace, "docker_host": NO_ENGINE, "verify_registry": False}
    config = SiteConfig(
        namespace, apply_chart_options(parse_options(defaults | variables), chart_options), chart_options
    )
    with tempfile.TemporaryDirectory() as state_directory:
        return evaluate_site(config, InProcessClient(), RunState(Path(state_directory)))


def build_object(kind, name, **fields):
    """An object of the core group."""
    return build_resource("v1", kind, name, **fields)


def build_service(name, node_port=None, **fields):
    port = drop_none_values(name="http", port=80, nodePort=node_port)
    return build_object(
        "Service", name, spec={"type": "NodePort" if node_port else "ClusterIP", "ports": [port]}, **fields
    )


def build_claim(name, size="1Gi", **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    return build_object("PersistentVolumeClaim", name, spec=spec)


def build_workload(kind, name, **spec):
    """A Deployment, StatefulSet, DaemonSet, Job or CronJob. `spec` holds fields of the pod."""
    pod_spec = build_pod_spec("10m", "16Mi", terminationGracePeriodSeconds=0, **spec)
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec}
    if kind not in ("Job", "CronJob"):
        return build_resource(
            "apps/v1", kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template}
        )
    pod_spec["restartPolicy"] = "Never"
    job = {"template": template}
    return build_resource(
        "batch/v1", kind, name, spec=job if kind == "Job" else {"schedule": "0 0 30 2 *", "jobTemplate": {"spec": job}}
    )


def mark_as_hook(api_object, events, weight=0, policy=None):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight), "helm.sh/hook-delete-policy": policy}
    api_object["metadata"]["annotations"] = drop_none_values(**annotations)
    return api_object


def build_definition(group):
    """Defines Widget, whose `spec.size` is a required integer of at most 10."""
    spec = {"type": "object", "required": ["size"], "properties": {"size": {"type": "integer", "maximum": 10}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    names = {"kind": "Widget", "plural": "widgets"}
    body = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
    return build_resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=body)


def build_widget(group, **spec):
    return build_resource(f"{group}/v1", "Widget", "widget", spec=spec)


def build_role_and_binding(name, namespace, subject, rules, kind=None):
    kind = kind or ("Role" if namespace else "ClusterRole")
    reference = {"apiGroup": _RBAC, "kind": kind, "name": name}
    return [
        build_resource(f"{_RBAC}/v1", kind, name, namespace, rules=rules),
        build_resource(f"{_RBAC}/v1", f"{kind}Binding", name, namespace, roleRef=reference, subjects=[subject]),
    ]


def _build_rule(plural, operations):
    return {"apiGroups": ["*"], "apiVersions": ["*"], "operations": list(operations), "resources": [plural]}


def build_policy(
    name, plural, expression, *, operations=("CREATE", "UPDATE"), action="Deny", message=None, **selectors
):
    """A ValidatingAdmissionPolicy and its binding."""
    constraints = {"resourceRules": [_build_rule(plural, operations)], **selectors}
    spec = {"matchConstraints": constraints, "validations": [drop_none_values(expression=expression, message=message)]}
    binding = {"policyName": name, "validationActions": [action]}
    return [
        build_resource(_ADMISSION, "ValidatingAdmissionPolicy", name, spec=spec),
        build_resource(_ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding),
    ]


def build_webhook(name, plural, **fields):
    """Without `clientConfig`, it names a Service that does not exist."""
    webhook = {
        "name": f"{name}.lab.invalid",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
        "rules": [_build_rule(plural, ("CREATE", "UPDATE"))],
    }
    return build_resource(_ADMISSION, "ValidatingWebhookConfiguration", name, webhooks=[webhook | fields])


def build_pending_quota(namespace, hard, name="quota"):
    """Without a status, which the quota controller writes."""
    return build_object(
        "ResourceQuota", name, namespace=namespace, spec={"hard": {key: str(hard[key]) for key in hard}}
    )


def select_namespace(name):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}
