"""Runs the `helm` program against exactly the cluster that was checked."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Collection, Mapping

from ..._common.errors import ReadError
from ..._common.redaction import redact_text
from ..._common.schema import Json
from ..._common.text import to_single_line
from ..._model.options import Options
from ..._model.release import HelmProgram, ReleaseTarget
from ..context import ReadContext, find_program
from ..kubernetes.kubeconfig import build_kubeconfig_environment

_MIN_VERSION = (3, 13)
_MAX_ERROR_LENGTH = 600
_CONNECTION_OVERRIDES = "APISERVER TOKEN CAFILE CONTEXT ASUSER ASGROUPS INSECURE_SKIP_TLS_VERIFY TLS_SERVER_NAME"
_ENVIRONMENT = {
    # Each of these would override the kubeconfig.
    **{f"HELM_KUBE{name}": "" for name in _CONNECTION_OVERRIDES.split()},
    # Debug output holds values and manifests.
    "HELM_DEBUG": "",
    # Helm is short-lived, and would spend much of its time collecting garbage.
    "GOGC": "400",
}
# YAML refuses these characters or reads them as line breaks. It also refuses escaped surrogate pairs.
_NEEDS_ESCAPE = re.compile("[\x7f-\uffff]")


def find_helm(context: ReadContext, path: str | None) -> HelmProgram:
    program = find_program(path or "helm")
    if not program:
        raise ReadError("helm_missing", f"The site has no program {path or 'helm'}.")
    output = run_helm(context, program, "helm_missing", "version", "--short")
    version = tuple(map(int, re.findall(r"[0-9]+", output)[:2]))
    if version < _MIN_VERSION:
        raise ReadError("helm_missing", f"{program} has version {to_single_line(output, 40)}, not 3.13 or later.")
    return {"path": program, "major_version": version[0]}


def run_helm(
    context: ReadContext,
    program: str,
    error_kind: str,
    *arguments: str,
    environment: Mapping[str, str] | None = None,
    secrets: Collection[str] = (),
) -> str:
    """Return Helm's output. If it fails, raise ReadError(`error_kind`) with `secrets` masked in its message."""
    try:
        result = context.run_program([program, *arguments], {**_ENVIRONMENT, **(environment or {})})
    except OSError as error:
        raise ReadError("helm_missing", f"{program} can't be run: {error.strerror}.") from None
    if result.return_code:
        # Log lines precede the error.
        text = (result.stderr.partition("Error: ")[2] or result.stderr).replace("Use --debug flag to render out", "")
        message = to_single_line(redact_text(text.removesuffix(" invalid YAML\n"), secrets), _MAX_ERROR_LENGTH)
        raise ReadError(error_kind, f"helm {arguments[0]} failed: {message or f'exit status {result.return_code}'}.")
    return result.stdout.decode(errors="replace")


class ReleaseCommand:
    """Runs Helm commands on one release. Files that they need are removed with `context`."""

    def __init__(
        self, options: Options, context: ReadContext, helm: HelmProgram, target: ReleaseTarget, secrets: Collection[str]
    ) -> None:
        self._context, self._helm, self._target, self._secrets = context, helm, target, secrets
        self._environment = build_kubeconfig_environment(options, context)

    def write_chart_arguments(self, archive: str, values: Json) -> list[str]:
        chart_path = self._context.write_private_file(base64.b64decode(archive))
        return [chart_path, f"--values={self._context.write_private_file(encode_values(values))}"]

    def run(self, error_kind: str, command: str, *arguments: str) -> str:
        target = self._target
        scope = f"--kube-context={target['context']}", f"--namespace={target['namespace']}"
        return run_helm(
            self._context,
            self._helm["path"],
            error_kind,
            *(command, target["name"], *arguments, *scope),
            environment=self._environment,
            secrets=self._secrets,
        )


def encode_values(values: Json) -> bytes:
    """Return JSON that Helm's YAML parser reads with every type and character intact."""
    text = json.dumps(values, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()
