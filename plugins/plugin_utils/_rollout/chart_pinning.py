"""Pins the chart's content for the run, so that an edit or a new version between two waves changes nothing.

Each machine fetches its own copy, and no site is sent a chart that another site supplied.
"""

import json
from typing import NotRequired, TypedDict

from ...module_utils._collectors.helm.chart_archive import fetch_chart
from ...module_utils._common.errors import ReadError
from ...module_utils._model.options import Options
from ...module_utils._model.records import ReadErrorRecord
from ...module_utils._model.release import ChartSource, HelmProgram
from .._config.settings import ChartOptions
from .._storage.run_state import RunState, Table
from .chart_content import ChartContent, read_chart_content
from .site_client import SiteClient


class _Pin(TypedDict):
    helm: NotRequired[HelmProgram]
    digest: NotRequired[str]
    error: NotRequired[ReadErrorRecord]


_PINS = Table[_Pin]("chart-pin")
_ARCHIVES = Table[str]("chart-archive")
_VERSIONS = Table[str]("chart-version")


def pin_chart(
    chart: ChartOptions, options: Options, client: SiteClient, state: RunState
) -> tuple[HelmProgram, ChartContent]:
    """The first call for a machine fetches the chart. Later calls return the same content, or raise the same error."""
    source = ChartSource(
        reference=chart.chart,
        repository_url=chart.chart_repo_url,
        version=chart.chart_version,
        helm_path=chart.binary_path,
    )
    key = json.dumps([client.scope, source])
    with state.acquire_lock(key):
        pin = state.read_entry(_PINS, key)
        if pin is None:
            try:
                pin = _fetch_fleet_version(source, options, client, state)
            except ReadError as error:
                pin = {"error": {"kind": error.kind, "message": str(error)}}
            state.write_entry(_PINS, key, pin)
    if "error" in pin:
        raise ReadError(pin["error"]["kind"], pin["error"]["message"])
    return pin["helm"], read_chart_content(state.read_entry(_ARCHIVES, pin["digest"]) or "")


def _fetch_fleet_version(source: ChartSource, options: Options, client: SiteClient, state: RunState) -> _Pin:
    """The first site to fetch the chart resolves its version for the whole fleet."""
    version_key = json.dumps({**source, "helm_path": None})

    def fetch_version(version: str | None) -> tuple[HelmProgram, ChartContent, bool]:
        fetched = client.call_operation(fetch_chart, options, {**source, "version": version})
        return fetched["helm"], read_chart_content(fetched["archive"]), fetched["is_local"]

    helm, content, is_local = fetch_version(state.read_entry(_VERSIONS, version_key) or source["version"])
    fleet_version = state.set_if_absent(_VERSIONS, version_key, content.version)
    if content.version != fleet_version and not is_local:
        helm, content, _ = fetch_version(fleet_version)
    if content.version != fleet_version:
        message = f"The chart has version {content.version} here, and {fleet_version} at other sites."
        raise ReadError("chart_version_differs", message)
    state.write_entry(_ARCHIVES, content.digest, content.archive)
    return {"helm": helm, "digest": content.digest}
