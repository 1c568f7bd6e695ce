"""Installs the lab's programs on first use. `python -m tests.lab.install` fetches all of them ahead of a run."""

import asyncio
import fcntl
import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy import rattler

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"

CONDA = {
    "kubernetes-1.34": ["kubernetes-server==1.34.3", "kubernetes-client==1.34.3"],
    "kubernetes-1.30": ["kubernetes-server==1.30.3"],
    "etcd": ["etcd==3.4.16"],
    "helm-4": ["kubernetes-helm==4.2.0"],
    "helm-3": ["kubernetes-helm==3.19.0"],
    "actionlint": ["actionlint==1.7.12"],
    "openssh": ["openssh==10.5p1"],
    "python-3.9": ["python=3.9"],
    "python-3.13": ["python=3.13"],
}
OLDEST_ANSIBLE = "ansible-core==2.22.0"
CNI_BRIDGE = "/usr/lib/cni/bridge"
# The Python libraries of sites, by name. Ubuntu 22.04 and RHEL 9 ship urllib3 1.26.5, and Debian 12 a later 1.26.
SITE_LIBRARIES = {
    "oldest": ["kubernetes==12.0.1", "urllib3==1.26.5", "requests==2.25.1", "PyYAML==5.4.1", "docker==5.0.3"],
    "unsupported": ["kubernetes==12.0.1", "urllib3==1.25.11", "requests==2.25.1", "PyYAML==5.4.1"],
}
DEBIAN = {
    "dockerd": "docker.io",
    "docker": "docker.io",
    "containerd": "containerd",
    "runc": "runc",
    "docker-registry": "docker-registry",
    "busybox": "busybox-static",
    CNI_BRIDGE: "containernetworking-plugins",
    "ip": "iproute2",
    "iptables": "iptables",
    "time": "time",
    "chromium": "chromium",
    "chromedriver": "chromium-driver",
}


class UnavailableError(Exception):
    """This machine cannot provide a part of the lab. A test that raises it is skipped."""


@contextmanager
def _lock_installation() -> Iterator[None]:
    """Serialize installation across test workers."""
    CACHE.mkdir(exist_ok=True)
    with (CACHE / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def get_conda_program(environment: str, program: str) -> Path:
    """Return the path of `program` in one of the `CONDA` environments."""
    prefix = _install_conda_environment(environment)
    return prefix / "bin" / program


def _install_conda_environment(environment: str) -> Path:
    specs = CONDA[environment]
    prefix = CACHE / "lab" / environment
    specs_file = prefix / ".specs"
    with _lock_installation():
        if not specs_file.exists() or specs_file.read_text().split() != specs:
            # In a child process, because rattler's threads can crash an interpreter that forks or exits.
            subprocess.run([sys.executable, "-m", "tests.lab.install", environment], cwd=ROOT, check=True)
            specs_file.write_text("\n".join(specs))
    return prefix


async def _install_conda_packages(environment: str) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        CONDA[environment],
        gateway=rattler.Gateway(cache_dir=CACHE / "conda" / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    prefix = CACHE / "lab" / environment
    await rattler.install(records, prefix, cache_dir=CACHE / "conda" / "packages", show_progress=False)


def install_oldest_ansible(python: Path | str = sys.executable) -> Path:
    """Install the oldest supported ansible-core for `python`, and return its interpreter. .venv has the newest."""
    uv = Path(sys.executable).with_name("uv")
    environment_directory = CACHE / "lab" / f"oldest-ansible-{Path(python).resolve().name}"
    controller = environment_directory / "bin" / "python"
    with _lock_installation():
        subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", python, environment_directory], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--compile", "--python", controller, OLDEST_ANSIBLE], check=True)
    return controller


def install_site_libraries(name: str) -> Path:
    """Return a Python 3.9 interpreter that has `SITE_LIBRARIES[name]`."""
    uv, base_python = Path(sys.executable).with_name("uv"), get_conda_program("python-3.9", "python")
    environment_directory = CACHE / "lab" / f"site-libraries-{name}"
    python = environment_directory / "bin" / "python"
    with _lock_installation():
        subprocess.run(
            [uv, "venv", "-q", "--allow-existing", "--python", base_python, environment_directory], check=True
        )
        subprocess.run([uv, "pip", "install", "-q", "--compile", "--python", python, *SITE_LIBRARIES[name]], check=True)
    return python


def get_root_prefix() -> list[str]:
    """Return the arguments that run a command as root without a password prompt."""
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo") and subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0:
        return ["sudo", "-n"]
    raise UnavailableError("this needs root or passwordless sudo")


def _find_program(program: str) -> str | None:
    return shutil.which(program, path=f"/usr/sbin:/usr/bin:{os.environ['PATH']}")


def get_debian_program(program: str) -> Path:
    """Return the path of one of the `DEBIAN` programs, installing it if necessary."""
    with _lock_installation():
        if not _find_program(program):
            try:
                _install_debian_packages(
                    sorted({package for name, package in DEBIAN.items() if not _find_program(name)})
                )
            except UnavailableError as error:
                raise UnavailableError(
                    f"{program} is missing, and {DEBIAN[program]} can't be installed: {error}"
                ) from None
    if path := _find_program(program):
        return Path(path)
    raise UnavailableError(f"{DEBIAN[program]} does not provide {program} here")


def _install_debian_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        raise UnavailableError("there is no apt-get")
    apt = [*get_root_prefix(), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    for arguments in (["update"], ["install", "-y", "--no-install-recommends", *packages]):
        process = subprocess.run([*apt, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if process.returncode:
            raise UnavailableError(f"apt-get {arguments[0]} failed: {process.stderr.strip()[-500:]}")


def install_kubelet_programs() -> None:
    """Install what the isolated tests may use, since their namespaces have no network."""
    for program in ("containerd", "runc", "docker-registry", "busybox", CNI_BRIDGE, "ip", "iptables"):
        get_debian_program(program)
    for environment in CONDA:
        _install_conda_environment(environment)
    get_sshd_program()


def get_sshd_program() -> Path:
    """Return the path of sshd. As root, it requires the privilege separation account and directory."""
    if os.geteuid() == 0:
        with _lock_installation():
            Path("/var/empty").mkdir(mode=0o755, exist_ok=True)
            if not any(account.pw_name == "sshd" for account in pwd.getpwall()):
                subprocess.run(["useradd", "--system", "-d", "/var/empty", "-s", "/bin/false", "sshd"], check=True)
    return get_conda_program("openssh", "sshd")


def main() -> None:
    if len(sys.argv) > 1:
        asyncio.run(_install_conda_packages(sys.argv[1]))
        os._exit(0)
    for environment in CONDA:
        _install_conda_environment(environment)
    install_oldest_ansible()
    for name in SITE_LIBRARIES:
        install_site_libraries(name)
    for program in DEBIAN:
        try:
            get_debian_program(program)
        except UnavailableError as error:
            print(f"Tests that need it will be skipped: {error}")


if __name__ == "__main__":
    main()
