"""dockerd on a private socket, without networking. Its containers simulate k3d or kind nodes."""

import io
import os
import shutil
import signal
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import docker

from tests.lab import install
from tests.lab.process import Service, StartError

IMAGE = "lab.invalid/busybox:latest"
K3D_TOKEN = "made-up-cluster-token"


def build_k3d_labels(cluster: str, role: str) -> dict[str, str]:
    return {"app": "k3d", "k3d.cluster": cluster, "k3d.role": role, "k3d.cluster.token": K3D_TOKEN}


class Engine(Service):
    def _start(self) -> None:
        if os.geteuid() != 0:
            raise install.UnavailableError("dockerd needs root")
        dockerd, *_ = (install.get_debian_program(program) for program in ("dockerd", "containerd", "runc"))
        # A socket path is limited to about 100 bytes, and pytest's directories are longer.
        runtime_directory = Path(tempfile.mkdtemp(prefix="lab-"))
        self._cleanup.callback(shutil.rmtree, runtime_directory, ignore_errors=True)
        self.host = f"unix://{runtime_directory}/docker.sock"
        command = [
            dockerd,
            f"--host={self.host}",
            f"--config-file={self._write_file('daemon.json', '{}')}",
            f"--data-root={runtime_directory}/data",
            f"--exec-root={runtime_directory}/exec",
            f"--pidfile={runtime_directory}/pid",
            f"--containerd-namespace={runtime_directory.name.replace('_', '0')}",
            "--iptables=false",
            "--ip-forward=false",
            "--bridge=none",
            "--storage-driver=vfs",
            "--shutdown-timeout=1",
        ]
        try:
            environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
            self._start_process("dockerd", command, self._try_connect, env=environment, stop_signal=signal.SIGTERM)
        except StartError as error:
            raise install.UnavailableError(str(error)) from None
        self._cleanup.callback(self.client.close)
        self._cleanup.callback(self.reset)
        self._import_busybox()

    def _try_connect(self) -> bool:
        try:
            self.client = docker.DockerClient(self.host, version="auto")
        except docker.errors.DockerException:
            return False
        return True

    def _import_busybox(self) -> None:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
            tar.add(install.get_debian_program("busybox"), "busybox")
        self.client.api.import_image_from_data(archive.getvalue(), *IMAGE.split(":"))

    def info(self) -> dict[str, Any]:
        return self.client.info()

    def create(
        self, name: str, labels: dict[str, str] | None = None, *, memory: int | None = None, cpus: float | None = None
    ) -> Any:
        """Create an idle container without starting it. `memory` is in bytes."""
        return self.client.containers.create(
            IMAGE,
            ["/busybox", "sleep", "86400"],
            name=name,
            labels=labels or {},
            mem_limit=memory,
            nano_cpus=cpus and int(cpus * 1e9),
            network_disabled=True,
            stop_signal="SIGKILL",
        )

    def run(self, name: str, labels: dict[str, str] | None = None, **limits: Any) -> Any:
        container = self.create(name, labels, **limits)
        container.start()
        return container

    def reset(self) -> None:
        for container in self.client.containers.list(all=True):
            container.remove(force=True)
