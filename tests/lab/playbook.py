"""Runs the real ansible-playbook, cut off from the developer's own clusters, engine and settings."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tests.lab import install
from tests.lab.process import stop_process_tree

COLLECTIONS = install.CACHE / "collections"
VENDOR_COLLECTIONS = install.CACHE / "vendor-collections"
BIN = Path(sys.executable).parent


@dataclass(frozen=True)
class PlaybookRun:
    rc: int
    output: str
    report: Any
    report_dir: Path

    @property
    def verdicts(self) -> dict[str, str]:
        assert self.report, self.output
        return {name: site["verdict"] for name, site in self.report["sites"].items()}

    @property
    def deployments(self) -> dict[str, str | None]:
        assert self.report, self.output
        return {name: site.get("deployment", {}).get("status") for name, site in self.report["sites"].items()}

    @property
    def all_text(self) -> str:
        """The output and every report file."""
        return self.output + "".join(path.read_text() for path in self.report_dir.iterdir())

    def get_reasons(self, check: str) -> dict[str, str]:
        assert self.report, self.output
        return {name: site["checks"][check]["reason"] for name, site in self.report["sites"].items()}

    def get_deployment(self, site: str) -> dict[str, Any]:
        assert self.report, self.output
        return self.report["sites"][site]["deployment"]


def build_environment(
    directory: Path, *, helm: str | None = "4", kubectl: bool = True, collections: Sequence[Path] | None = None
) -> dict[str, str]:
    """Built from nothing, so no KUBECONFIG, proxy or ANSIBLE_* variable leaks in."""
    home, programs = directory / "home", directory / "bin"
    home.mkdir()
    programs.mkdir()
    if kubectl:
        (programs / "kubectl").symlink_to(install.get_conda_program("kubernetes-1.34", "kubectl"))
    if helm:
        (programs / "helm").symlink_to(install.get_conda_program(f"helm-{helm}", "helm"))
    settings = directory / "ansible.cfg"
    # At its default of 1 ms, each waiting playbook takes a noticeable share of a core.
    settings.write_text("[defaults]\ninternal_poll_interval = 0.01\n")
    paths = (COLLECTIONS,) if collections is None else collections
    return {
        "HOME": str(home),
        "PATH": f"{programs}:{BIN}:/usr/bin:/bin",
        "LC_ALL": "C.UTF-8",
        "DOCKER_HOST": f"unix://{directory}/absent.sock",
        "ANSIBLE_CONFIG": str(settings),
        "ANSIBLE_COLLECTIONS_PATH": ":".join(map(str, paths)),
        # `~` would be the account's home whatever HOME says.
        "ANSIBLE_REMOTE_TMP": str(home / ".ansible" / "tmp"),
        "ANSIBLE_ASYNC_DIR": str(home / ".ansible" / "async"),
        "ANSIBLE_NOCOLOR": "1",
        "PYTHONWARNINGS": "ignore:DSA is deprecated",  # From ansible-core itself, at each start.
    }


def build_local_inventory(**sites: dict[str, Any]) -> dict[str, Any]:
    """An inventory from each host's variables. Hosts use the local connection and this Python unless they say so."""
    return {
        "all": {"vars": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}, "hosts": sites}
    }


def _write(path: Path, document: Any) -> Path:
    # Through JSON, which turns paths into text.
    path.write_text(yaml.safe_dump(json.loads(json.dumps(document, default=str)), sort_keys=False) if document else "")
    return path


def run_playbook(
    directory: Path,
    inventory: dict[str, Any] | Path,
    extra_vars: dict[str, Any] | None = None,
    *,
    playbook: str | Path | list[dict[str, Any]] = "edge.preflight.check",
    args: Sequence[str] = (),
    env: dict[str, str] | None = None,
    report: bool = True,
    wrapper: Sequence[str] = (),
    timeout: float = 300,
    while_running: Callable[[subprocess.Popen[bytes]], None] = lambda child: None,
    **tools: Any,
) -> PlaybookRun:
    """`playbook` is a name, a path or a list of plays. With `report`, `preflight_report_dir` is set if it is not yet.

    Each run has its own subdirectory of `directory`. `tools` are the options of `build_environment`.
    """
    run_directory = Path(tempfile.mkdtemp(prefix="run-", dir=directory))
    variables = {**({"preflight_report_dir": run_directory / "report"} if report else {}), **(extra_vars or {})}
    command = [
        *wrapper,
        BIN / "ansible-playbook",
        "-i",
        _write(run_directory / "inventory.yml", inventory) if isinstance(inventory, dict) else inventory,
        _write(run_directory / "playbook.yml", playbook) if isinstance(playbook, list) else playbook,
        *(["-e", f"@{_write(run_directory / 'extra-vars.yml', variables)}"] if variables else []),
        *args,
    ]
    log = run_directory / "output.log"
    with log.open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=run_directory,
            env={**build_environment(run_directory, **tools), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        while_running(child)
        rc = child.wait(timeout)
    finally:
        stop_process_tree(child)
    report_dir = run_directory / variables.get("preflight_report_dir", "report")
    report_file = report_dir / "report.json"
    return PlaybookRun(
        rc, log.read_text(), json.loads(report_file.read_text()) if report_file.exists() else None, report_dir
    )


def run_tool(
    directory: Path, command: Sequence[Any], *, cwd: Path | None = None, env: dict[str, str] | None = None, **tools: Any
) -> str:
    """The output of another program, cut off in the same way. It must succeed."""
    run_directory = Path(tempfile.mkdtemp(prefix="tool-", dir=directory))
    result = subprocess.run(
        command,
        cwd=cwd or run_directory,
        env={**build_environment(run_directory, **tools), **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout
