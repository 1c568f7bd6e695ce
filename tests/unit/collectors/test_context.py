"""A ReadContext's child processes and private files end with it, on close, on timeout and on a signal."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from plugins.module_utils._collectors.context import ProgramResult, ReadContext
from plugins.module_utils._common.errors import ReadError
from tests.lab.install import ROOT
from tests.lab.process import wait_until

# The context is opened in a thread, as it is when many sites are read by one process.
READER_SCRIPT = """
import signal, sys, threading
from plugins.module_utils._collectors.context import ReadContext
from plugins.module_utils._collectors.signals import close_contexts_on_signal
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, getattr(signal, sys.argv[1]))
def read_site():
    with ReadContext(60) as context:
        key_path = context.write_private_file(b"key")
        context.start_server(["sleep", "600"], {}, key_path)
        print(key_path, flush=True)
        threading.Event().wait()
with close_contexts_on_signal():
    threading.Thread(target=read_site, daemon=True).start()
    sys.stdin.readline()
"""
SIGNAL_DURING_REMOVAL = """
import signal, sys
pending_signals = [signal.SIGTERM]
def send_signal(event, _):
    if event == "shutil.rmtree" and pending_signals:
        signal.raise_signal(pending_signals.pop())
sys.addaudithook(send_signal)
"""


def start_reader(hangup_handler="SIG_DFL", environment=None, prelude=""):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", prelude + READER_SCRIPT, hangup_handler]
    return subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **pipes)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("signal_number", "hangup_handler", "expected_return_code"),
    [
        pytest.param(signal.SIGINT, "SIG_DFL", -signal.SIGINT, id="interrupt"),
        pytest.param(signal.SIGTERM, "SIG_DFL", -signal.SIGTERM, id="terminate"),
        pytest.param(signal.SIGHUP, "SIG_DFL", -signal.SIGHUP, id="hangup"),
        pytest.param(signal.SIGHUP, "SIG_IGN", 0, id="hangup-under-nohup"),
    ],
)
def test_signal_removes_files_and_kills_children(signal_number, hangup_handler, expected_return_code):
    with start_reader(hangup_handler) as reader:
        key_path = Path(reader.stdout.readline().strip())
        (child,) = psutil.Process(reader.pid).children()
        assert (key_path.stat().st_mode & 0o777, key_path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        reader.send_signal(signal_number)
        if expected_return_code:
            reader.wait(30)
        reader.communicate("\n")
    assert (reader.returncode, key_path.parent.exists(), has_exited(child)) == (expected_return_code, False, True)


def test_second_signal_during_cleanup_leaves_no_file():
    """Ansible sends a worker SIGTERM immediately after SIGINT."""
    with start_reader(prelude=SIGNAL_DURING_REMOVAL) as reader:
        key_path = Path(reader.stdout.readline().strip())
        reader.send_signal(signal.SIGINT)
        reader.wait(30)
    assert (reader.returncode, key_path.parent.exists()) == (-signal.SIGTERM, False)


def test_server_exits_when_its_parent_is_killed(tmp_path):
    with start_reader(environment={"TMPDIR": str(tmp_path), "PATH": "/usr/bin:/bin"}) as reader:
        reader.stdout.readline()
        (server,) = psutil.Process(reader.pid).children()
        reader.kill()
    wait_until(lambda: has_exited(server), "the server to exit", timeout=10)


def test_context_installs_no_signal_handler():
    previous_handler = signal.getsignal(signal.SIGTERM)
    with ReadContext(60):
        assert signal.getsignal(signal.SIGTERM) is previous_handler


def test_program_gets_stdin_and_environment():
    with ReadContext(60) as context:
        result = context.run_program(["sh", "-c", 'cat; echo "$NAME" >&2; exit 3'], {"NAME": "value"}, b"input")
    assert result == ProgramResult(3, b"input", "value\n")


def test_program_is_killed_at_its_own_timeout():
    with ReadContext(60) as context:
        with pytest.raises(ReadError, match=r"^timed out after 0\.1 s$"):
            context.run_program(["sleep", "600"], timeout=0.1)
        assert [child for child in psutil.Process().children() if child.name() == "sleep"] == []


def test_closed_context_creates_no_file():
    with ReadContext(60) as context:
        directory = Path(context.get_private_directory())
    with pytest.raises(ReadError):
        context.write_private_file(b"key")
    assert not directory.exists()
