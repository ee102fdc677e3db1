"""Finds the judge's process by its socket, and starts one if there is none."""

import fcntl
import hashlib
import os
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from apps.background.children import python_command
from apps.judging.local.download import child_environment, hub_environment


def socket_path(model: str) -> Path:
    """Runs share a process if they have the same code, the same models and the same way to the hub."""
    code = [
        (str(path), (status := path.stat()).st_mtime_ns, status.st_size)
        for path in sorted(Path(__file__).parents[1].rglob("*.*"))
        if path.parent.name != "__pycache__"
    ]
    identity = repr((sys.prefix, code, model, sorted(hub_environment().items())))
    return _private_folder() / hashlib.sha256(identity.encode()).hexdigest()[:16]


def connect(path: Path, model: str) -> socket.socket:
    """Does not wait for a new process to be ready: the socket holds what is sent until then."""
    with _locked(path):
        try:
            return _connected(path)
        except (FileNotFoundError, ConnectionRefusedError):  # the second is left by a process that was killed
            path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            listener.listen()
            _start(listener, model)
            return _connected(path)


def remove_socket(path: Path) -> None:
    """The next run then starts a new process."""
    with _locked(path):
        path.unlink(missing_ok=True)


def _connected(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.setblocking(False)
    try:
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection


def _start(listener: socket.socket, model: str) -> None:
    process = subprocess.Popen(
        python_command(f"from {__package__}.server import serve; serve({listener.fileno()}, {model!r})"),
        env=child_environment(),
        pass_fds=[listener.fileno()],
        # It outlives this process, so it must not keep this one's pipes open.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Signals to our group must not reach it. In a session of its own, Linux would ignore its niceness.
        process_group=0,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with path.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _private_folder() -> Path:
    """/tmp comes first: it is the same for every process, and a socket's path may have only 100 bytes."""
    for parent in ("/tmp", tempfile.gettempdir()):
        folder = Path(parent) / f"auditor-judge-{os.getuid()}"
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            status = folder.lstat()
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
                return folder
    raise PermissionError(f"{folder.name} in the temporary folder is not private to this user")
