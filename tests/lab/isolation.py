"""Runs a command in private namespaces and cgroups, so that a kubelet cannot change the machine.

`python -m tests.lab.isolation COMMAND...` creates the cgroups, starts `unshare`, and removes the cgroups on any exit
but SIGKILL. Inside, this module is PID 1: when COMMAND exits, the kernel kills every other process and drops every
mount. The network namespace has only a loopback interface and no default route.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from tests.lab.process import wait_until

# The exit status when the machine denies a step. It is EX_UNAVAILABLE of sysexits.h.
UNAVAILABLE_STATUS = 69
ISOLATED_VARIABLE = "LAB_ISOLATED"
_INIT_FLAG = "--init"
_UNSHARE = ("unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_PRIVATE_DIRECTORIES = ("/run", "/var/lib", "/var/log", "/etc/containerd")
# The kubelet writes these, and no namespace covers them.
_GLOBAL_SYSCTLS = (
    *("vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"),
    *("kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes"),
)


class Hierarchy(NamedTuple):
    mount_point: Path
    # As in /proc/self/cgroup: "cpu,cpuacct" or "name=systemd", and empty for cgroup v2.
    controllers: str
    own_cgroup: str


def is_isolated() -> bool:
    return ISOLATED_VARIABLE in os.environ


def run_command(*command: object) -> str:
    """Return the command's output. Raise OSError with its error output if it fails."""
    arguments = [str(argument) for argument in command]
    process = subprocess.run(arguments, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if process.returncode:
        raise OSError(f"`{' '.join(arguments)}` exited with {process.returncode}: {process.stderr.strip()}")
    return process.stdout


def _list_hierarchies() -> list[Hierarchy]:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    hierarchies = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, own_cgroup = line.split(":", 2)
        for _, mount_point, filesystem, options, *_ in mounts:
            is_v1_match = filesystem == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
            if is_v1_match or (filesystem == "cgroup2" and not controllers):
                hierarchies.append(Hierarchy(Path(mount_point), controllers, own_cgroup.lstrip("/")))
                break
    return hierarchies


def _create_cgroup(hierarchy: Hierarchy, cleanup: ExitStack) -> Path:
    cgroup = hierarchy.mount_point / hierarchy.own_cgroup / f"lab-{os.getpid()}"
    cgroup.mkdir()
    cleanup.callback(wait_until, lambda: _try_remove_cgroup(cgroup), f"the removal of {cgroup}")
    if "cpuset" in hierarchy.controllers:
        for name in ("cpuset.cpus", "cpuset.mems"):
            (cgroup / name).write_text((cgroup.parent / name).read_text())
    if hierarchy.mount_point == _CGROUP_ROOT and "memory" not in (cgroup / "cgroup.controllers").read_text():
        raise OSError(f"{cgroup.parent} delegates no memory controller")
    return cgroup


def _try_remove_cgroup(cgroup: Path) -> bool:
    """Return False while a process in the cgroup is still exiting."""
    for directory, _, _ in cgroup.walk(top_down=False):
        with suppress(OSError):
            directory.rmdir()
    return not cgroup.exists()


def _run_supervisor(command: Sequence[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with ExitStack() as cleanup:
        cgroups = [_create_cgroup(hierarchy, cleanup) for hierarchy in _list_hierarchies()]
        run_command(*_UNSHARE, "--mount-proc", "true")

        def enter_cgroups() -> None:
            for cgroup in cgroups:
                (cgroup / "cgroup.procs").write_text("0")

        init_command = [*_UNSHARE, "--mount-proc", sys.executable, "-m", __spec__.name, _INIT_FLAG, *command]
        unshare = subprocess.Popen(init_command, preexec_fn=enter_cgroups, close_fds=False)
        cleanup.callback(unshare.kill)
        return unshare.wait()


def _mount_cgroups() -> None:
    hierarchies = _list_hierarchies()
    # The kernel refuses a second sysfs directly on top of the first.
    run_command("umount", "--lazy", "/sys")
    run_command("mount", "-t", "sysfs", "sysfs", "/sys")
    run_command("mount", "-t", "tmpfs", "tmpfs", _CGROUP_ROOT)
    for mount_point, controllers, _ in hierarchies:
        mount_point.mkdir(exist_ok=True)
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers or "rw"
        run_command("mount", "-t", "cgroup" if controllers else "cgroup2", "-o", options, "cgroup", mount_point)
        if mount_point == _CGROUP_ROOT:
            # In cgroup v2, only a cgroup without processes can delegate controllers.
            (mount_point / "init").mkdir()
            for process_id in (mount_point / "cgroup.procs").read_text().split():
                (mount_point / "init" / "cgroup.procs").write_text(process_id)


def _run_init(command: Sequence[str]) -> int:
    if os.getpid() != 1:
        raise OSError(f"{_INIT_FLAG} requires a private PID namespace")
    _mount_cgroups()
    for directory in _PRIVATE_DIRECTORIES:
        # The size is only a limit. It is the capacity that the node reports.
        run_command("mount", "-t", "tmpfs", "-o", "size=64g,mode=755", "tmpfs", directory)
    for name in _GLOBAL_SYSCTLS:
        sysctl, private_copy = Path("/proc/sys", name), Path("/run", name.replace("/", "."))
        private_copy.write_text(sysctl.read_text())
        run_command("mount", "--bind", private_copy, sysctl)
    run_command("mount", "--make-rshared", "/")
    run_command("ip", "link", "set", "lo", "up")
    command_id = os.posix_spawnp(command[0], command, {**os.environ, ISOLATED_VARIABLE: "1"})
    while True:  # PID 1 also reaps orphans, such as containerd's shims.
        process_id, wait_status = os.wait()
        if process_id == command_id:
            return os.waitstatus_to_exitcode(wait_status)


def main() -> int:
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    try:
        return _run_init(sys.argv[2:]) if sys.argv[1] == _INIT_FLAG else _run_supervisor(sys.argv[1:])
    except (OSError, subprocess.SubprocessError) as error:
        print(f"The machine denies private namespaces or cgroups: {error}", file=sys.stderr)
        return UNAVAILABLE_STATUS


if __name__ == "__main__":
    sys.exit(main())
