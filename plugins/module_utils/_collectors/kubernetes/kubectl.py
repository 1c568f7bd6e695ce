"""Finds a site's kubectl, and builds the command and environment that select the site's context."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass

from ..._common.errors import ReadError
from ..._model.options import Options
from ..context import ReadContext, find_program
from .credential_plugin import run_credential_plugin, uses_plugin
from .kubeconfig import KubeContext, build_kubeconfig_environment, build_no_kubeconfig_error, select_context
from .kuberc import read_plugin_policy

_SUBCOMMANDS = {"kubectl": (), "k3s": ("kubectl",), "microk8s": ("kubectl",)}
# A user's kuberc can alias a command, or change the defaults of its flags.
_DISABLE_KUBERC = {"KUBERC": "off"}
# The parts of kubectl's error about a kubeconfig that are safe to quote. The rest can contain every token in the file.
_SAFE_ERROR_FRAGMENTS = re.compile(
    r"(?:yaml: )?line [0-9]+|permission denied|is a directory|duplicate name|illegal base64|cannot unmarshal \w+"
    r"|did not find expected \w+|cannot start any token|no kind|(?<=Go struct field )[\w.-]+"
)
# klog lines, warnings, and the logrus lines that k3s prints when its config.yaml is unreadable.
_LOG_LINE = re.compile(
    r'^(?:[IWEF][0-9]{4} |Warning:|WARN\[|INFO\[|time="[^"]*" level=(?:warn|info)).*\n?', re.MULTILINE
)


@dataclass(frozen=True)
class Kubectl:
    command: list[str]
    environment: dict[str, str]
    kube_context: KubeContext


def configure_kubectl(options: Options, context: ReadContext) -> Kubectl:
    """Resolve the context with `kubectl config view`, since the site may have no YAML parser."""
    kubeconfig_environment = build_kubeconfig_environment(options, context)
    kubeconfig_paths = kubeconfig_environment.get("KUBECONFIG")
    command = _find_kubectl(has_kubeconfig=bool(kubeconfig_paths))
    environment = {**kubeconfig_environment, **_DISABLE_KUBERC}
    try:
        result = context.run_program([*command, "config", "view", "--raw", "--output=json"], environment)
    except OSError as error:
        raise ReadError("no_client_program", f"{command[0]} can't be run: {error.strerror}") from None
    if result.return_code:
        location = f" {kubeconfig_paths}" if kubeconfig_paths and not isinstance(options.kubeconfig, dict) else ""
        fragments = dict.fromkeys(_SAFE_ERROR_FRAGMENTS.findall(strip_log_lines(result.stderr)))
        detail = ", ".join(fragments) or "`kubectl config view` prints the cause"
        raise ReadError("kubeconfig", f"kubectl can't load the kubeconfig{location}: {detail}")
    try:
        kubeconfig = json.loads(result.stdout)
    except ValueError:
        raise ReadError("no_client_program", f"the output of `{command[0]} config view` is not JSON") from None
    kube_context = select_context([(kubeconfig, "")], options.context)
    if uses_plugin(kube_context) and read_plugin_policy():
        # The site may have no YAML parser, so kubectl reads the kuberc and runs the plugin itself.
        environment = dict(kubeconfig_environment)
    elif kubeconfig_paths and uses_plugin(kube_context) and not _has_relative_plugin_path(kube_context):
        # The first file that defines a user wins.
        environment["KUBECONFIG"] = os.pathsep.join([_write_plugin_credential(kube_context, context), kubeconfig_paths])
    return Kubectl([*command, f"--context={kube_context.name}"], environment, kube_context)


def strip_log_lines(stderr: str) -> str:
    return _LOG_LINE.sub("", stderr).strip()


def _find_kubectl(*, has_kubeconfig: bool) -> list[str]:
    # The MicroK8s wrapper always uses its own private kubeconfig, whichever one is named.
    for name in ("kubectl", "k3s") if has_kubeconfig else ("microk8s",):
        if path := find_program(name):
            return [path, *_SUBCOMMANDS[name]]
    if not has_kubeconfig and any(map(find_program, _SUBCOMMANDS)):
        raise build_no_kubeconfig_error()
    raise ReadError("no_client_program", "the site has neither kubectl nor the Python package kubernetes")


def _has_relative_plugin_path(kube_context: KubeContext) -> bool:
    """Return whether kubectl must run the plugin: `config view` does not show which file the path is relative to."""
    command = kube_context.user["exec"]["command"]
    return os.sep in command and not os.path.isabs(command)


def _write_plugin_credential(kube_context: KubeContext, context: ReadContext) -> str:
    """Run the plugin here, where its failure is reported without secrets. Return a kubeconfig with its credential."""
    user = {"name": kube_context.user_name, "user": run_credential_plugin(kube_context, context)}
    return context.write_private_file(json.dumps({"apiVersion": "v1", "kind": "Config", "users": [user]}).encode())
