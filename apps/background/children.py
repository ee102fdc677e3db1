"""How to start a Python process that runs one of our functions."""

import os
import sys
from pathlib import Path


def python_command(code: str) -> list[str]:
    folder = str(Path(__file__).parents[2])
    # Another project's `apps` package may be in the current folder or in PYTHONPATH, so ours goes first.
    find_apps = f"import sys; sys.path.insert(0, {folder!r}); import apps; del sys.path[0]"
    # Ctrl-C reaches every process in the terminal. The parent handles it, and ends this one.
    ignore_ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
    return [sys.executable, "-P", "-c", f"{ignore_ctrl_c}; {find_apps}; {code}"]


def python_environment() -> dict[str, str]:
    return os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # or numpy starts a busy thread for each core
