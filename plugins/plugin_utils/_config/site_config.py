"""Everything that the evaluation of one site needs from Ansible, as plain data."""

from dataclasses import dataclass, replace

from ...module_utils._common.errors import InputError
from ...module_utils._model.options import Options
from .settings import ChartOptions


@dataclass(frozen=True)
class SiteConfig:
    name: str
    options: Options
    # None outside a rollout.
    chart: ChartOptions | None = None
    # True for one of several local sites that names neither a kubeconfig nor a context.
    is_cluster_unnamed: bool = False
    # True under `--diff`.
    includes_diff: bool = False

    def get_chart(self) -> ChartOptions:
        if self.chart is None:
            raise TypeError("only the configuration of a rollout has a chart")
        return self.chart


def apply_chart_options(options: Options, chart: ChartOptions) -> Options:
    if not chart.chart:
        raise InputError("client_chart is not set, and a rollout needs it.")
    for name in ("release", "namespace"):
        site_value, chart_value = getattr(options, name), getattr(chart, name)
        if site_value and chart_value and site_value != chart_value:
            raise InputError(f"client_{name} is {chart_value}, but preflight_{name} is {site_value}. Set only one.")
    release, namespace = options.release or chart.release, options.namespace or chart.namespace
    return replace(options, rollout=True, waits_for_release=chart.wait, release=release, namespace=namespace)
