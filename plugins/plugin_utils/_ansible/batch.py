"""Finds the hosts of the current batch that one worker may evaluate for all the others."""

from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._common.errors import InputError
from .host_variables import LOCAL_CONNECTIONS, HostVariables

_LOCKSTEP_STRATEGIES = ("linear", "debug")


def has_lockstep_strategy(task: Any) -> bool:
    """Whether every host finishes a task before any host starts the next one."""
    return str(task.get_play().strategy).rpartition(".")[2].removeprefix("mitogen_") in _LOCKSTEP_STRATEGIES


def can_share_task(task: Any) -> bool:
    """Whether one worker can do the task for other hosts without changing what its keywords mean."""
    has_own_schedule = task.throttle or task.timeout or task.run_once or task.delegate_to or task.loop or task.until
    is_looped = any(include.loop or include.loop_with or include.run_once for include in _iter_includes(task))
    return has_lockstep_strategy(task) and not has_own_schedule and not is_looped


def iter_local_hosts(
    task: Any, own: HostVariables, names: list[str], play_hosts: list[str] | None = None
) -> Iterator[HostVariables]:
    """Yield each of `names` that runs the task with a local connection, no `become`, and the controller's Python.

    The variables are those that Ansible gives the host's own worker: play, role and task variables included.
    `play_hosts` replaces the play's own hosts in them.
    """
    manager, play = task.get_variable_manager(), task.get_play()
    targeted, active = (play_hosts or own.variables[name] for name in ("ansible_play_hosts_all", "ansible_play_batch"))
    hosts = own.variables["hostvars"]._inventory
    conditions = [*task.when, *(condition for include in _iter_includes(task) for condition in include.when)]
    for name in names:
        variables = manager.get_vars(
            play=play, host=hosts.get_host(name), task=task, _hosts=active, _hosts_all=targeted
        )
        host = HostVariables(variables, own.templar.copy_with_new_env(available_variables=variables), is_local=True)
        try:
            # Ansible fails a host's task if it can't template one of its connection variables.
            templated = [key for key in variables if key.startswith("ansible_") and _is_template(variables[key])]
            settings = host.read_values("", {"ansible_connection", "ansible_become", *templated})
            is_eligible = (
                settings.get("ansible_connection", task.connection) in LOCAL_CONNECTIONS
                and not boolean(settings.get("ansible_become", task.become or False))
                and host.uses_controller_python()
                and all(map(host.templar.evaluate_conditional, conditions))
            )
        except AnsibleError, InputError, TypeError:
            continue  # The host's own worker reports the error.
        if is_eligible:
            yield host


def _is_template(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def _iter_includes(task: Any) -> Iterator[Any]:
    while task := task.get_first_parent_include():
        yield task
