"""Takes the place of the built-in judge's decisions in its process. The reply says what to do."""

import os
import time
from pathlib import Path

from apps.judging.judge import passed


def decide(load, exchange, criterion):
    command, _, argument = exchange.turns[-1].answer.partition(" ")
    if command == "load":
        load(argument == "multilingual")
    elif command == "raise":
        raise ValueError(argument)
    elif command == "die":
        os._exit(1)
    elif command == "wait":
        Path(argument).touch()
        while Path(argument).exists():
            time.sleep(0.01)
    return passed(f"{os.getpid()} {command}")
