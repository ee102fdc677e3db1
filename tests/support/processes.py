"""Finds what a process that a test started has started in turn."""

from contextlib import suppress

import psutil


def descendants(pid):
    return [child.pid for child in psutil.Process(pid).children(recursive=True)]


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def talking_to(port, pids):
    """Those of the processes that have a connection open to this port."""
    found = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            if any(link.raddr and link.raddr.port == port for link in psutil.Process(pid).net_connections()):
                found.append(pid)
    return found


def kill(*pids):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).kill()


def judge_processes(pid):
    """The built-in judge's, if this process or one of its descendants started it."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "local.server import serve" in " ".join(child.cmdline()):
                found.append(child.pid)
    return found
