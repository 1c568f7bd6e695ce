"""Decides once for the whole fleet."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction

from ...module_utils._common.errors import InputError, format_suggestion
from ...module_utils._common.schema import Json
from ...module_utils._common.text import format_count, format_name_list
from ...module_utils._model.option_spec import get_option_specs
from ...module_utils._model.snapshot import format_timestamp
from .._config.settings import SITE_PREFIX, FleetSettings
from .._config.variables import parse_values
from .._rollout.waves import is_wave_size
from .._storage.records import REPORT_FORMAT, GateResult, GroupCount, Report, SiteResult, Verdict

_IMPLICIT_GROUPS = ("all", "ungrouped")


def resolve_fleet_settings(per_site_values: Iterable[Json], groups: Collection[str]) -> tuple[FleetSettings, list[str]]:
    """Return the values on which the sites agree, and an error for each value that is invalid or in conflict."""
    agreed, errors = {}, []
    distinct_values = {repr(values): values for values in per_site_values}.values()
    for name in get_option_specs(FleetSettings):
        given = [{name: values[name]} for values in distinct_values if values.get(name) not in (None, "")]
        try:
            parsed = [getattr(parse_values(FleetSettings, values, SITE_PREFIX), name) for values in given]
        except InputError as error:
            errors.append(str(error))
            continue
        if any(value != parsed[0] for value in parsed):
            listed = format_name_list(sorted({str(value).removesuffix(".0") for value in parsed}))
            errors.append(f"{SITE_PREFIX}{name} holds for the whole fleet, but it is set to {listed}.")
        elif parsed:
            agreed[name] = parsed[0]
    settings = FleetSettings(**agreed)
    named_groups = {"waves": [entry for entry in settings.waves if not is_wave_size(entry)]}
    for name, group_names in {**named_groups, "min_ready_by_group": list(settings.min_ready_by_group)}.items():
        errors += [
            f"{SITE_PREFIX}{name} names {group}, which is no group of the inventory.{format_suggestion(group, groups)}"
            for group in group_names
            if group not in groups
        ]
    return settings, errors


def decide_gate(
    sites: dict[str, SiteResult],
    settings: FleetSettings,
    errors: Iterable[str] = (),
    groups: Mapping[str, Collection[str]] | None = None,
) -> Report:
    """Any of `errors` keeps the gate closed. `groups` maps each inventory group to its hosts."""
    groups = groups or {"all": sites}
    counts = Counter(site["verdict"] for site in sites.values())
    group_counts = _count_groups(sites, groups, settings)
    sentences = [
        f"In group {name}, {_describe_count(count['ready'], count['total'], count['min_ready'] or 0)}."
        for name, count in group_counts.items()
        if is_below_threshold(count["ready"], count["total"], count["min_ready"])
    ]
    sentences += errors
    is_open = bool(sites) and not sentences and not is_below_threshold(counts["ready"], len(sites), settings.min_ready)
    overall = _describe_count(counts["ready"], len(sites), settings.min_ready)
    gate = GateResult(
        open=is_open,
        summary=" ".join([f"The gate is {'open' if is_open else 'shut'}: {overall}.", *sentences]),
        min_ready=settings.min_ready,
        total=len(sites),
        ready=counts[Verdict.READY],
        blocked=counts[Verdict.BLOCKED],
        unverified=counts[Verdict.UNVERIFIED],
        groups=group_counts,
        inventory_total=len({*groups["all"], *sites}),
    )
    memberships: dict[str, list[str]] = {name: [] for name in sites}
    for group in sorted(groups.keys() - _IMPLICIT_GROUPS):
        for name in memberships.keys() & groups[group]:
            memberships[name].append(group)
    return Report(
        format=REPORT_FORMAT,
        generated_at=format_timestamp(),
        gate=gate,
        baseline_at=None,
        changes={},
        waves=[],
        sites={name: {**site, "groups": memberships[name]} for name, site in sites.items()},
    )


def is_below_threshold(ready_count: int, total_count: int, min_percent: float | None) -> bool:
    return ready_count * 100 < Fraction(str(min_percent or 0)) * total_count


def list_closing_sites(report: Report) -> list[str]:
    """Return the sites that are not ready and that count toward a threshold that is missed."""
    gate = report["gate"]
    is_fleet_below = is_below_threshold(gate["ready"], gate["total"], gate["min_ready"])
    missed_groups = {
        name
        for name, count in gate["groups"].items()
        if is_below_threshold(count["ready"], count["total"], count["min_ready"])
    }
    return [
        name
        for name, site in report["sites"].items()
        if site["verdict"] != Verdict.READY and (is_fleet_below or missed_groups & {*site["groups"], *_IMPLICIT_GROUPS})
    ]


def _describe_count(ready_count: int, total_count: int, min_percent: float) -> str:
    return f"{ready_count} of {format_count(total_count, 'site')} ready, and {min_percent:g}% must be"


def _count_groups(
    sites: Mapping[str, SiteResult], groups: Mapping[str, Collection[str]], settings: FleetSettings
) -> dict[str, GroupCount]:
    """A group with no targeted site has no count, and so no threshold."""
    counts = {}
    for name, hosts in sorted(groups.items()):
        verdicts = [sites[host]["verdict"] for host in hosts if host in sites]
        min_ready = settings.min_ready_by_group.get(name)
        if verdicts and (name not in _IMPLICIT_GROUPS or min_ready is not None):
            counts[name] = GroupCount(total=len(verdicts), ready=verdicts.count(Verdict.READY), min_ready=min_ready)
    return counts
