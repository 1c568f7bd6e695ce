"""The records that describe a Helm release and its chart."""

from __future__ import annotations

from typing import TypedDict

from .._common.schema import Json
from .dry_run import DryRunRecord
from .records import ReadErrorRecord


class ReleaseTarget(TypedDict):
    name: str
    namespace: str
    # The kubeconfig context that the site was read with.
    context: str


class HelmProgram(TypedDict):
    path: str
    major_version: int


class ChartSource(TypedDict):
    """`reference` and `repository_url` can hold a login."""

    reference: str
    repository_url: str | None
    version: str | None
    helm_path: str | None


class FetchedChart(TypedDict):
    helm: HelmProgram
    # A gzipped tar archive, in base64.
    archive: str
    # True if the chart is a path at the site, so that no other version of it can be requested.
    is_local: bool


class StoredRelease(TypedDict):
    """The revision that an upgrade starts from. `values` and `manifest` hold secrets."""

    # The status and number of the newest revision, which differs from `revision` after a failure.
    latest_status: str
    latest_revision: int
    revision: int
    description: str
    chart_name: str
    chart_version: str
    app_version: str
    # The SHA-256 of each template and file of the chart. Helm does not store subcharts.
    file_digests: dict[str, str]
    default_values: Json
    values: Json
    manifest: str


class ReleaseInspection(TypedDict):
    # None if the release does not exist, or was uninstalled.
    stored: StoredRelease | None
    # True only if the API server says so.
    is_namespace_missing: bool
    cluster_id: str
    # The pods that match the busy selector and are unfinished, or finished recently.
    busy_pods: list[str]


class ObjectReference(TypedDict):
    kind: str
    namespace: str | None
    name: str


class Drift(ObjectReference):
    """A difference between the stored manifest and the cluster that an upgrade would undo."""

    is_missing: bool
    changed_fields: list[str]


class ReleaseRecord(TypedDict, total=False):
    """The snapshot's `release`: the evidence of the check of that name. It holds no secret."""

    name: str
    namespace: str
    chart_name: str
    chart_version: str
    installed_chart_name: str
    installed_chart_version: str
    installed_status: str
    allows_chart_change: bool
    is_unchanged: bool
    drift: list[Drift]
    # Absent if the release is unchanged, because Helm then does not run.
    dry_run: DryRunRecord
    # The step that failed. The fields of later steps are then absent.
    error: ReadErrorRecord
