"""Tests start hundreds of processes. This makes each start cheaper, and pytest loads it before Django."""

import os
import runpy
import sys
from pathlib import Path

from _pytest.main import wrap_session

STARTUP = Path(__file__).with_name("startup")

startup = runpy.run_path(str(STARTUP / "sitecustomize.py"))
startup["make_room_for_frames"](wrap_session)  # every test runs inside it
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))

# Compile each module once: Python's, and those of Playwright's driver.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["NODE_COMPILE_CACHE"] = str(Path(__file__).parents[2] / ".pytest_cache" / "node")

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or numpy starts a busy thread for each core
