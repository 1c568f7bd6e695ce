"""The options that only the controller uses: the chart, the fleet and the run."""

from dataclasses import dataclass

from ...module_utils._common.schema import Json
from ...module_utils._model.option_spec import declare_option

SITE_PREFIX = "preflight_"
CHART_PREFIX = "client_"


@dataclass(frozen=True)
class ChartOptions:
    """The `client_*` variables."""

    chart: str = declare_option(
        "program_argument",
        "chart",
        "The chart: a name, an `oci://` reference, a URL, or a path where Helm runs. A URL may hold a login.",
        default_text="Required",
        no_log=True,
    )
    chart_version: str | None = declare_option(
        "chart_version", "chart", "The chart's version, or a range.", default_text="The latest"
    )
    chart_repo_url: str | None = declare_option(
        "program_argument", "chart", "The repository that holds the chart. It may hold a login.", no_log=True
    )
    release: str | None = declare_option("name", "chart", "The release's name.", default_text="The installed client's")
    namespace: str | None = declare_option(
        "name", "chart", "Another name for `preflight_namespace`.", default_text="The installed client's"
    )
    values: Json = declare_option("mapping", "chart", "Helm values.", default={}, no_log=True)
    wait: bool = declare_option("boolean", "chart", "Wait for the release, and roll it back if it fails.", default=True)
    timeout: float = declare_option("positive_seconds", "chart", "Seconds for a render, and each wait.", default=300)
    test: bool = declare_option(
        "boolean",
        "chart",
        "Run the chart's `helm test` hooks after deploying, and roll back if one fails.",
        default=False,
    )
    allow_chart_change: bool = declare_option(
        "boolean", "chart", "Allow the chart to replace a release of another chart.", default=False
    )
    binary_path: str | None = declare_option("line", "chart", "The `helm` program.", default_text="From `PATH`")


@dataclass(frozen=True)
class FleetSettings:
    """Any site may set these, and all that do must agree."""

    min_ready: float = declare_option(
        "percent", "fleet", "The percentage of targeted sites, offline ones included, that opens the gate.", default=100
    )
    min_ready_by_group: dict[str, float] = declare_option(
        "group_percents", "fleet", "`{GROUP: PERCENT}`. Each must hold beside `preflight_min_ready`.", default={}
    )
    report_dir: str | None = declare_option(
        "path", "fleet", "A directory on the controller for the reports.", default_text="No files"
    )
    baseline: str | None = declare_option(
        "path",
        "fleet",
        "An earlier `report.json`, or its directory, to compare with.",
        default_text="The earlier reports in `preflight_report_dir`",
    )
    waves: list[str] = declare_option(
        "waves",
        "fleet",
        "A rollout's waves: counts, percentages and inventory groups. A size in the last entry repeats.",
        default=["1", "10%", "100%"],
    )
    max_failures: str = declare_option(
        "count_or_percent",
        "fleet",
        "Failed deployments that the waves after the first tolerate, as a count or a percentage.",
        default="0",
    )
    concurrency: int = declare_option(
        "positive_integer", "fleet", "Sites that the controller reads at once, whatever `forks` is.", default=64
    )


@dataclass(frozen=True)
class RunSettings:
    hosts: list[str] = declare_option("lines", "run", "The pattern of the sites. Pass it with `-e`.", default=["all"])
    reports: list[str] = declare_option(
        "paths", "run", "For `merge`: the slices' report directories or files. Globs work.", default=[]
    )
    max_report_age: float = declare_option(
        "seconds", "run", "For `merge`: seconds after which a site's result is stale.", default=3600
    )
    publish_slice: bool = declare_option(
        "boolean", "run", "Pass this run's report to the next job of an AWX workflow.", default=False
    )
