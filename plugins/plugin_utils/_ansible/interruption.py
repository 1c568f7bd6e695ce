"""Writes the reports of a rollout when ansible-playbook receives a termination signal.

Ansible runs no task after such a signal, and kills its workers. Only a handler in its main process can record what
happened to each site before that process exits.
"""

import multiprocessing
import os
import shutil
import signal
import threading
from contextlib import suppress
from functools import cache, partial
from types import FrameType

from ...module_utils._common.errors import InputError
from ...module_utils._common.text import escape_unprintable
from .._fleet.fleet_report import build_fleet_report, publish_report
from .._fleet.rollout_progress import list_remaining_waves
from .._fleet.tables import INTERRUPTION, SCOPE
from .._reports.view import describe_deployments
from .run_directory import get_run_state


@cache
def install_interruption_handler() -> None:
    """Do nothing in a worker. An ignored signal, as under nohup, stays ignored."""
    if multiprocessing.parent_process() or threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if (previous_handler := signal.getsignal(number)) not in (signal.SIG_IGN, None):
            signal.signal(number, partial(_handle_signal, os.getpid(), previous_handler))


def _handle_signal(main_pid: int, previous_handler: signal._HANDLER, number: int, _: FrameType | None) -> None:
    signal.signal(number, previous_handler)
    if os.getpid() == main_pid:  # A worker inherits this handler until it installs its own.
        with suppress(InputError, OSError):
            _write_final_report(signal.Signals(number).name)
        if number != signal.SIGINT:  # Ansible removes its temporary directory only after SIGINT.
            for worker in multiprocessing.active_children():
                worker.terminate()
            shutil.rmtree(get_run_state().directory.parent, ignore_errors=True)
    signal.raise_signal(number)


def _write_final_report(signal_name: str) -> None:
    state = get_run_state()
    if not (scope := state.read_entry(SCOPE)):
        return
    has_remaining_waves = bool(list_remaining_waves(state))
    state.write_entry(INTERRUPTION, "", signal_name)
    report = build_fleet_report(state, scope)
    statuses = {site["deployment"]["status"] for site in report["sites"].values() if "deployment" in site}
    # A finished run keeps its report, whatever happens in the operator's later plays.
    if has_remaining_waves or "interrupted" in statuses:
        publish_report(state, scope, report)
        message = f"\nThe run was interrupted by {signal_name}. {escape_unprintable(describe_deployments(report))}\n"
        os.write(2, message.encode())  # Ansible's Display takes a lock that the interrupted code may hold.
