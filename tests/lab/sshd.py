"""sshd on loopback with temporary keys, so that a site can be a remote host."""

import getpass
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.lab import install
from tests.lab.ports import is_listening
from tests.lab.process import Service


class Sshd(Service):
    """Sessions get `home` as HOME and only `bin` and the system's directories on PATH."""

    def _start(self) -> None:
        self.port = self._reserve_port()
        self.home, self.bin = self.directory / "home", self.directory / "bin"
        self.reset()
        host_key, self._user_key = self._generate_key("host"), self._generate_key("user")
        self._known_hosts = self._write_file(
            "known_hosts", f"[127.0.0.1]:{self.port} {Path(f'{host_key}.pub').read_text()}"
        )
        settings = [
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {host_key}",
            f"AuthorizedKeysFile {self._user_key}.pub",
            "AuthenticationMethods publickey",
            "StrictModes no",
            "PidFile none",
            "PermitUserRC no",
            "PerSourcePenalties no",
            "MaxStartups 100",
            "Subsystem sftp internal-sftp",
            f"SetEnv HOME={self.home} PATH={self.bin}:/usr/bin:/bin DOCKER_HOST=unix://{self.directory}/absent.sock",
        ]
        command = [
            install.get_sshd_program(),
            "-D",
            "-e",
            "-f",
            self._write_file("sshd_config", "\n".join(settings) + "\n"),
        ]
        self._start_process("sshd", command, lambda: is_listening(self.port))

    def _generate_key(self, name: str) -> Path:
        path = self.directory / f"{name}_key"
        subprocess.run(
            [install.get_conda_program("openssh", "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path],
            check=True,
        )
        return path

    def install_program(self, name: str, program: Path) -> None:
        """Add `program` to the site's PATH until the next reset."""
        (self.bin / name).symlink_to(program)

    def wrap_python(self, **environment: object) -> Path:
        """Return a wrapper that runs stock Python 3.9 with `environment`. It exists until the next reset."""
        settings = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in environment.items())
        path = self.bin / "python-with"
        path.write_text(f'#!/bin/sh\n{settings} exec {install.get_conda_program("python-3.9", "python")} "$@"\n')
        path.chmod(0o755)
        return path

    def get_host_variables(self, python: Path | str | None = None) -> dict[str, object]:
        """Return the inventory variables of a host on this server. `python` defaults to stock Python 3.9."""
        return {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": getpass.getuser(),
            "ansible_ssh_private_key_file": str(self._user_key),
            "ansible_ssh_executable": str(install.get_conda_program("openssh", "ssh")),
            "ansible_sftp_executable": str(install.get_conda_program("openssh", "sftp")),
            "ansible_scp_executable": str(install.get_conda_program("openssh", "scp")),
            # Without ControlPersist, whose master process would outlive the test.
            "ansible_ssh_args": f"-F /dev/null -o IdentitiesOnly=yes -o UserKnownHostsFile={self._known_hosts}",
            "ansible_remote_tmp": str(self.home / ".ansible"),
            "ansible_python_interpreter": str(python or install.get_conda_program("python-3.9", "python")),
        }

    def reset(self) -> None:
        for directory in (self.home, self.bin):
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
