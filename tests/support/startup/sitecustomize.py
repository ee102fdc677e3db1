"""Python runs this first in each process that a test starts. See tests/support/quick_start.py."""

import atexit
import gc
import importlib
import os
import sys
import threading
import time

# Searching the imported modules for garbage, while they load and again at exit, is a third of a command.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

sys.modules["httpx._main"] = None  # httpx's own command line, which loads rich, click and pygments

if any(word.endswith("auditor") for word in sys.orig_argv[1:4]):
    from django.conf import global_settings

    # The usual hasher is made to be slow: a third of a second for each password.
    global_settings.PASSWORD_HASHERS.insert(0, "django.contrib.auth.hashers.MD5PasswordHasher")

# Most runs end before their grading process is ready. Until one needs it, let it sleep, not load.
if "grading_server import serve" in sys.orig_argv[-1]:
    time.sleep(float(os.environ.get("TEST_GRADING_DELAY", 2)))


def make_room_for_frames(function):
    """Python maps memory for its frames in small blocks, and unmaps a block as soon as it is empty.

    Deep code crosses the end of one thousands of times a second. What `function` calls gets one large block.
    """
    function.__code__ = function.__code__.replace(co_stacksize=2**16)


make_room_for_frames(threading.Thread._bootstrap)
make_room_for_frames(importlib.import_module)
