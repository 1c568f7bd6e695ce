"""Renders a chart as the site's Helm would, without changing the cluster."""

from __future__ import annotations

import base64
import gzip
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ..._common.errors import ReadError
from ..._common.schema import Json
from ..._model.options import Options
from ..._model.release import HelmProgram, ReleaseTarget
from ..context import ReadContext
from .program import ReleaseCommand

_CRD_PATH = re.compile(r"[^/]+/(charts/[^/]+/)*crds/")
# Any other error is the chart's own.
_ERROR_KINDS = {
    r"chart requires kubeVersion": "kube_version_unsupported",
    r"is forbidden: User .* cannot \w+ resource": "deployer_forbidden",
    r"(?i)cluster unreachable|could not get (server version|apiVersions)": "release_unreadable",
    r"error calling lookup: .*(dial tcp|timeout|EOF|unable to handle|connection reset)": "release_unreadable",
}


class RenderRequest(TypedDict):
    helm: HelmProgram
    target: ReleaseTarget
    archive: str
    values: Json
    is_upgrade: bool
    secrets: list[str]


class RenderedChart(TypedDict):
    # The templates, hooks included.
    manifest: str
    # The files of `crds/` in the chart and its enabled subcharts.
    definitions: str


def render_chart(options: Options, request: RenderRequest) -> RenderedChart:
    with ReadContext(options.timeout, "client_timeout") as context:
        command = ReleaseCommand(options, context, request["helm"], request["target"], request["secrets"])
        # A server dry run shows the chart the cluster's version, its kinds, and the chart's own earlier Secrets.
        arguments = [*command.write_chart_arguments(request["archive"], request["values"]), "--dry-run=server"]
        # `helm template` always renders revision 1.
        if request["is_upgrade"] and b".Revision" in gzip.decompress(base64.b64decode(request["archive"])):
            with suppress(ReadError):  # The steps below find the same fault, and name its cause.
                return _render_upgrade(command, arguments)
        # With an output directory, Helm resolves no kinds and tests no ownership. It would otherwise refuse a kind
        # that the chart itself defines. It also downloads no OpenAPI documents.
        output_directory = Path(context.create_private_directory())
        arguments += [f"--output-dir={output_directory}", "--include-crds"]
        arguments += ["--is-upgrade"] if request["is_upgrade"] else []
        arguments += ["--validate"] if request["helm"]["major_version"] == 3 else []
        try:
            command.run("render_failed", "template", *arguments)
        except ReadError as error:
            kind = next((kind for pattern, kind in _ERROR_KINDS.items() if re.search(pattern, str(error))), error.kind)
            raise ReadError(kind, str(error)) from None
        return _read_output(output_directory)


def _render_upgrade(command: ReleaseCommand, arguments: list[str]) -> RenderedChart:
    flags = "--reset-values", "--disable-openapi-validation", "--output=json"
    release = json.loads(command.run("render_failed", "upgrade", *arguments, *flags))
    manifests = [release.get("manifest", ""), *(hook["manifest"] for hook in release.get("hooks") or ())]
    return {"manifest": "\n---\n".join(manifests), "definitions": ""}


def _read_output(directory: Path) -> RenderedChart:
    templates: list[str] = []
    definitions: list[str] = []
    for path in sorted(path for path in directory.rglob("*") if path.is_file()):
        is_definition = _CRD_PATH.match(path.relative_to(directory).as_posix())
        (definitions if is_definition else templates).append(path.read_bytes().decode(errors="replace"))
    # Helm starts each file with a document separator.
    return {"manifest": "".join(templates), "definitions": "".join(definitions)}
