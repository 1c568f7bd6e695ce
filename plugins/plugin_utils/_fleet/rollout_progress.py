"""Queues the ready sites of a rollout, and accounts for each wave as it ends."""

import time
from collections import Counter
from collections.abc import Mapping

from ...module_utils._common.text import format_count, format_name_list
from .._config.settings import FleetSettings
from .._rollout.deployment import build_failure
from .._rollout.waves import plan_waves, resolve_count
from .._storage.records import DEPLOYED_STATUSES, FAILED_STATUSES, DeploymentReason, DeploymentStatus, Verdict, Wave
from .._storage.run_state import RunState
from .tables import DEPLOYMENTS, GATE, PROGRESS, SITES, FleetScope, RolloutProgress


def queue_ready_sites(state: RunState, scope: FleetScope) -> RolloutProgress:
    """Record the sites that are unchanged or deferred, and plan the waves of the others."""
    queue = []
    for name in scope["sites"]:
        entry = state.read_entry(SITES, name)
        if entry and entry["result"]["verdict"] == Verdict.READY:
            if settled := entry["settled_deployment"]:
                state.write_entry(DEPLOYMENTS, name, settled)
            else:
                queue.append(name)
    waves = plan_waves(FleetSettings(**scope["settings"]).waves, queue, scope["groups"])
    progress = RolloutProgress(planned_waves=waves, finished_waves=[], wave_started_at=time.time(), stop_reason=None)
    state.write_entry(PROGRESS, "", progress)
    return progress


def list_remaining_waves(state: RunState) -> list[list[str]]:
    """Return the planned waves without the sites that have had their turn, or none if the rollout must not go on."""
    gate, progress = state.read_entry(GATE), state.read_entry(PROGRESS)
    if not gate or not gate["is_open"] or not progress:
        return []
    waves = ([name for name in wave if not state.read_entry(DEPLOYMENTS, name)] for wave in progress["planned_waves"])
    return [wave for wave in waves if wave]


def finish_wave(state: RunState, scope: FleetScope, progress: RolloutProgress, task_errors: Mapping[str, str]) -> str:
    """Account for the batch whose sites are the keys of `task_errors`, and return a line of progress.

    A site without a final result had a task that failed before the plugin ran, and its value is Ansible's message.
    """
    statuses = {}
    for name, message in task_errors.items():
        deployment = state.read_entry(DEPLOYMENTS, name)
        if deployment is None or deployment["status"] == DeploymentStatus.INTERRUPTED:
            deployment = build_failure(DeploymentReason.TASK_FAILED, f"A task of the deployment failed: {message}.")
            state.write_entry(DEPLOYMENTS, name, deployment)
        statuses[name] = deployment["status"]
    members = [name for name, status in statuses.items() if status in DEPLOYED_STATUSES | FAILED_STATUSES]
    seconds, progress["wave_started_at"] = round(time.time() - progress["wave_started_at"], 1), time.time()
    if members:
        progress["finished_waves"].append(
            Wave(number=len(progress["finished_waves"]) + 1, sites=members, seconds=seconds)
        )
        progress["stop_reason"] = _find_stop_reason(state, progress, scope["settings"]["max_failures"])
    state.write_entry(PROGRESS, "", progress)
    outcomes = ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in Counter(statuses.values()).items())
    if not members:
        return f"No site of this wave was deployed to ({outcomes}), so it does not count."
    number = len(progress["finished_waves"])
    return f"Wave {number} of {number + len(list_remaining_waves(state))} took {seconds:g} s: {outcomes}."


def describe_plan(progress: RolloutProgress) -> str:
    sizes = [len(wave) for wave in progress["planned_waves"]]
    waves = f"{format_count(len(sizes), 'wave')} of {format_name_list(map(str, sizes), 10)}"
    return f"The rollout has {format_count(sum(sizes), 'site')} to deploy to, in {waves}."


def _find_stop_reason(state: RunState, progress: RolloutProgress, max_failures: str) -> str | None:
    failed_sites = [
        name
        for wave in progress["finished_waves"]
        for name in wave["sites"]
        if (deployment := state.read_entry(DEPLOYMENTS, name)) and deployment["status"] in FAILED_STATUSES
    ]
    is_first_wave = len(progress["finished_waves"]) == 1
    budget = 0 if is_first_wave else resolve_count(max_failures, sum(map(len, progress["planned_waves"])))
    if len(failed_sites) <= budget:
        return None
    rule = (
        ""
        if max_failures == "0"
        else " The first wave tolerates no failure."
        if is_first_wave
        else f" preflight_max_failures is {max_failures}."
    )
    return f"The deployment failed at {format_name_list(failed_sites)}, so no later wave starts.{rule}"
