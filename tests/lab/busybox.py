"""The content of a runnable image: one layer with the machine's static busybox."""

import functools
import io
import subprocess
import tarfile

from tests.lab import install

# PID 1 ignores SIGTERM unless it has a handler.
COMMAND = ["sh", "-c", "trap 'exit 0' TERM; sleep 86400 & wait"]


@functools.cache
def build_layer() -> bytes:
    """Return an uncompressed tar archive with /bin/busybox and a link for each applet."""
    program = install.get_debian_program("busybox")
    applets = subprocess.run([program, "--list"], capture_output=True, text=True, check=True).stdout.split()
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        tar.add(program, "bin/busybox")
        for applet in sorted(set(applets) - {"busybox"}):
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
    return archive.getvalue()
