"""Selects a site's profile from `options.profile`, the chart and the installed client."""

from __future__ import annotations

from ..options import Options
from ..records import DeploymentRecord, Manifests
from .base import ClientProfile
from .generic import GenericProfile
from .tracebloc.current import CurrentTraceblocProfile
from .tracebloc.discovery import CHART_NAME, find_clients, has_prefixed_settings
from .tracebloc.profile import TraceblocProfile


def select_profile(options: Options, manifests: Manifests, deployments: list[DeploymentRecord]) -> ClientProfile:
    is_other_chart = options.chart_name not in (None, CHART_NAME) and "settings" not in manifests
    if options.profile == GenericProfile.name or (options.profile == "auto" and is_other_chart):
        return GenericProfile(options)
    clients = find_clients(deployments, options)
    settings = manifests.get("settings", clients[0].manager["settings"] if len(clients) == 1 else {})
    profile_class = CurrentTraceblocProfile if has_prefixed_settings(settings) else TraceblocProfile
    return profile_class(options, clients, settings, manifests)
