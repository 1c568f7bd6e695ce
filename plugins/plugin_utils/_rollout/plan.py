"""Plans a site's release: renders the pinned chart with the site's values, so that the checks evaluate the result."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Literal, TypedDict

from ...module_utils._checks.release.check import find_stored_release_conflicts
from ...module_utils._collectors.helm.dry_run.operation import dry_run_release
from ...module_utils._collectors.helm.inspection import inspect_release
from ...module_utils._collectors.helm.live_objects import find_drifted_objects
from ...module_utils._collectors.helm.render import RenderRequest, render_chart
from ...module_utils._collectors.reader import read_site
from ...module_utils._common.errors import InputError, ReadError
from ...module_utils._common.redaction import redact_text
from ...module_utils._common.schema import Json
from ...module_utils._deployment.jobs import ReleaseContents
from ...module_utils._model.options import Options
from ...module_utils._model.records import Snapshot
from ...module_utils._model.release import ReleaseInspection, ReleaseRecord, ReleaseTarget, StoredRelease
from ...module_utils._model.site import Site
from ...module_utils._model.snapshot import MissingDataError, set_data
from ...module_utils._simulation.planning.deferral import has_capacity_now
from ...module_utils._simulation.planning.job_size import compute_client_values
from .._config.settings import ChartOptions
from .._config.site_config import SiteConfig
from .._storage.run_state import RunState
from .chart_content import ChartContent
from .chart_pinning import pin_chart
from .credentials import find_secret_paths, iter_secret_data, list_credentials
from .diff import ObjectDiff, build_diffs
from .dry_run import build_dry_run_request
from .manifests import RenderedObjects, build_manifests, load_objects, summarize_contents
from .record_size import find_oversized_record
from .site_client import SiteClient
from .values import are_values_equal, build_release_values

_MAX_RENDERS = 4


class ReleasePlan(TypedDict):
    """What was checked, and so what may be deployed. It holds no secret."""

    action: Literal["install", "upgrade", "none"]
    target: ReleaseTarget
    profile_values: Json
    secret_paths: list[str]
    contents: ReleaseContents
    busy_selector: str
    busy_pods: list[str]
    has_capacity_now: bool
    diffs: list[ObjectDiff]
    # See `compute_input_digest`.
    input_digest: str


@dataclass(frozen=True)
class PlannedSite:
    # Its snapshot has `release`, and its options have the rendered manifests.
    site: Site
    # None if a step failed.
    plan: ReleasePlan | None
    # Equal for two sites that name one release of one cluster.
    target_key: str | None


def compute_input_digest(options: Options, chart: ChartOptions, inspection: ReleaseInspection) -> str:
    """Return a digest of all that a plan depends on and that can change before the site's turn."""
    stored = inspection["stored"]
    revision = stored and (stored["latest_revision"], stored["latest_status"], stored["values"])
    inputs = [vars(replace(options, defer=False)), vars(chart), inspection["cluster_id"], revision]
    return hashlib.sha256(json.dumps(inputs, default=str).encode()).hexdigest()


def plan_release(config: SiteConfig, snapshot: Snapshot, client: SiteClient, state: RunState) -> PlannedSite:
    """A step that fails is recorded in the snapshot's `release`. Raise InputError only for an invalid variable."""
    planner = _Planner(config, config.get_chart(), snapshot, client, state)
    plan = None
    try:
        plan = planner.build_plan()
    except (MissingDataError, ReadError) as error:
        planner.record["error"] = {"kind": error.kind, "message": str(error)}
    if not plan and not config.options.snapshot_file and "nodes" in snapshot:
        planner.read_dependent_data()
    set_data(planner.snapshot, "release", planner.record)
    return PlannedSite(Site(planner.snapshot, planner.options), plan, planner.target_key)


class _Planner:
    """`options`, `snapshot` and `record` grow with each step, so an error loses no earlier result."""

    def __init__(
        self, config: SiteConfig, chart: ChartOptions, snapshot: Snapshot, client: SiteClient, state: RunState
    ) -> None:
        self._config, self._chart, self._client, self._state = config, chart, client, state
        self.options, self.snapshot = config.options, snapshot
        self.record = ReleaseRecord(allows_chart_change=chart.allow_chart_change)
        self.target_key: str | None = None
        self._has_dependent_data = False

    def build_plan(self) -> ReleasePlan | None:
        target = self._resolve_target()
        self._helm, content = pin_chart(self._chart, self.options, self._client, self._state)
        self.record.update({"chart_name": content.name, "chart_version": content.version})
        self.options = replace(self.options, chart_name=content.name, client_values=self._chart.values)
        busy_selector = self._get_busy_selector()
        inspection = self._client.call_operation(inspect_release, self._config.options, target, busy_selector)
        self.target_key = f"{inspection['cluster_id']}/{target['namespace']}/{target['name']}"
        if stored := inspection["stored"]:
            self._record_stored_release(stored)
        if any(find_stored_release_conflicts(self.record)):
            return None
        stored_objects = self._load_stored_objects(stored)
        profile_values, values, chart_objects = self._render_until_stable(target, content, stored, stored_objects)
        rendered = chart_objects.list_applied(is_upgrade=stored is not None)
        if busy_selector != self._get_busy_selector():  # The rendered chart selected another profile.
            busy_selector = self._get_busy_selector()
            inspection = self._client.call_operation(inspect_release, self._config.options, target, busy_selector)
        is_unchanged = self._compare_release(content, values, stored, stored_objects or [])
        secret_paths = find_secret_paths(values, rendered)
        diffs = []
        if not is_unchanged:
            secrets = list_credentials(values, self.options.stored_values, secret_paths=secret_paths)
            secrets += [text for text in iter_secret_data([*rendered, *(stored_objects or ())]) if len(text) > 7]
            request = build_dry_run_request(
                Site(self.snapshot, self.options),
                self._chart,
                self._helm,
                inspection,
                chart_objects,
                stored_objects,
                secrets,
            )
            self.record["dry_run"] = self._client.call_operation(dry_run_release, self._config.options, request)
            self.record["dry_run"]["rejections"] += find_oversized_record(
                content, values, chart_objects.templates, target["namespace"]
            )
            if self._config.includes_diff:
                diffs = build_diffs(stored_objects or [], rendered, self.record.get("drift", []), secrets)
        return {
            "action": "none" if is_unchanged else "upgrade" if stored else "install",
            "target": target,
            "profile_values": profile_values,
            "secret_paths": secret_paths,
            "contents": summarize_contents(rendered, target["namespace"]),
            "busy_selector": busy_selector,
            "busy_pods": inspection["busy_pods"],
            "has_capacity_now": is_unchanged or has_capacity_now(Site(self.snapshot, self.options)),
            "diffs": diffs,
            "input_digest": compute_input_digest(self._config.options, self._chart, inspection),
        }

    def _resolve_target(self) -> ReleaseTarget:
        options = self.options
        if options.snapshot_file:
            raise ReadError("saved_file", "A site that is evaluated from preflight_snapshot_file is never deployed to.")
        # Whatever the chart is, the release defaults to the installed client's, unless the profile is `generic`.
        site = Site(self.snapshot, replace(options, rollout=False))
        site.get_nodes()
        installed = site.get_required_client()
        name = installed.release if installed else options.release
        if not name or not (installed or options.namespace):
            raise ReadError("release_unnamed", "No client is installed to take the release's name and namespace from.")
        self.options = replace(options, release=name, namespace=site.namespace)
        self.record.update({"name": name, "namespace": site.namespace})
        return {"name": name, "namespace": site.namespace, "context": self.snapshot["connection"]["context"]}

    def _get_busy_selector(self) -> str:
        given = self.options.busy_selector
        return Site(self.snapshot, self.options).profile.busy_selector if given is None else given

    def _record_stored_release(self, stored: StoredRelease) -> None:
        self.record["installed_chart_name"] = stored["chart_name"]
        self.record["installed_chart_version"] = stored["chart_version"]
        self.record["installed_status"] = stored["latest_status"]
        self.options = replace(self.options, stored_values=stored["values"])

    def _load_stored_objects(self, stored: StoredRelease | None) -> list[Json] | None:
        try:
            return load_objects(stored["manifest"]) if stored else None
        except InputError as error:
            raise ReadError("release_not_upgradable", f"The release's stored manifest is malformed: {error}") from None

    def _render_until_stable(
        self,
        target: ReleaseTarget,
        content: ChartContent,
        stored: StoredRelease | None,
        stored_objects: list[Json] | None,
    ) -> tuple[Json, Json, RenderedObjects]:
        """The chart is rendered with the job's size, and that size is measured beside the chart's pods."""
        stored_values, values = self.options.stored_values, None
        profile_values: Json = {}
        rendered = RenderedObjects([], [])
        stored_secret_paths = find_secret_paths(stored_values, stored_objects or ())
        for _ in range(_MAX_RENDERS + 1):
            new_values = build_release_values(stored_values, profile_values, self._chart.values, content.default_values)
            if values is not None and are_values_equal(new_values, values):
                return profile_values, values, rendered
            values = new_values
            request = RenderRequest(
                helm=self._helm,
                target=target,
                archive=content.archive,
                values=values,
                is_upgrade=stored is not None,
                secrets=list_credentials(values, stored_values, secret_paths=stored_secret_paths),
            )
            rendered = self._render_chart(request, stored_objects)
            profile_values = compute_client_values(Site(self.snapshot, self.options))
        raise ReadError("render_failed", "The chart's own pods change with the job's size, so set preflight_requests.")

    def _render_chart(self, request: RenderRequest, stored_objects: list[Json] | None) -> RenderedObjects:
        try:
            # Helm makes two sequential requests for each `lookup`, which takes minutes on a slow link.
            timeout = max(self._config.options.timeout, self._chart.timeout)
            output = self._client.call_operation(render_chart, replace(self._config.options, timeout=timeout), request)
            rendered = RenderedObjects(load_objects(output["manifest"]), load_objects(output["definitions"]))
            applied = rendered.list_applied(is_upgrade=request["is_upgrade"])
            manifests = build_manifests(applied, stored_objects, self._config.options.manifests, request["secrets"])
        except InputError as error:
            message = f"The rendered chart is malformed: {redact_text(str(error), request['secrets'])}"
            raise ReadError("render_failed", message) from None
        previous_inputs = _get_read_inputs(self.options)
        self.options = replace(self.options, manifests=manifests)
        if not self._has_dependent_data or previous_inputs != _get_read_inputs(self.options):
            self.read_dependent_data()
        return rendered

    def read_dependent_data(self) -> None:
        """Read the pull secrets, images and namespaced objects that the options now name."""
        self._has_dependent_data = True
        is_saved = bool(self.options.snapshot_dir)
        self.snapshot = self._client.call_operation(
            read_site, self.options, base_snapshot=self.snapshot, include_optional_resources=is_saved
        )

    def _compare_release(
        self, content: ChartContent, values: Json, stored: StoredRelease | None, stored_objects: list[Json]
    ) -> bool:
        """Return whether the chart's content, the values and the live objects all match the stored release.

        The rendered manifest is not compared, because a chart may generate random values or read the clock.
        """
        is_same_input = bool(
            stored
            and stored["latest_status"] == "deployed"
            and content.matches_release(stored)
            and are_values_equal(stored["values"], values)
        )
        if stored and (is_same_input or self._config.includes_diff):
            self.record["drift"] = self._client.call_operation(
                find_drifted_objects, self._config.options, self.record["namespace"], stored_objects
            )
        self.record["is_unchanged"] = is_same_input and not self.record["drift"]
        return self.record["is_unchanged"]


def _get_read_inputs(options: Options) -> object:
    """The part of the manifests that decides what is read."""
    if not options.manifests:
        return None
    manifests = options.manifests
    templates = [workload["template"] for workload in manifests["workloads"]]
    return templates, [manifests.get(key) for key in ("objects", "secrets", "kinds", "settings", "analyzers")]
