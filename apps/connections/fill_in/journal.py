"""What a fill-in has done so far.

Every request and model call is recorded before it is made, together with the results so far. Interrupted work
starts again from the beginning with the recorded results, so it reaches the same point with the same budget.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from apps.background.tasks import Pause
from apps.outbound.masking import Masker

MAX_TESTS = 5
_MAX_LINE_CHARACTERS = 2000


class Stage(IntEnum):
    UNDERSTANDING = 0
    WRITING = 1
    TESTING = 2
    RESULT = 3


@dataclass
class Journal:
    save: Callable[["Journal"], None]
    results: dict[str, Any] = field(default_factory=dict)
    must_pause: Callable[[], bool] = lambda: False
    masker: Masker = field(default_factory=Masker)
    log: list[dict[str, str]] = field(default_factory=list)
    stage: Stage = Stage.UNDERSTANDING
    tests: int = 0
    has_advanced: bool = False
    missed: list[str] = field(default_factory=list)  # paths that gave 404; they share one line of the log

    def flush_missed(self) -> None:
        if missed := ", ".join(self.missed):
            self.missed.clear()
            self.add_line(f"Found nothing at {missed}.")

    def add_line(self, text: str, detail: str = "") -> None:
        self.flush_missed()
        line = {"text": text, "detail": detail}
        self.log.append(
            {name: self.masker.text(value)[:_MAX_LINE_CHARACTERS] for name, value in line.items()}
        )

    def run_once(self, name: str, act: Callable[[], dict[str, Any]]) -> dict[str, Any] | None:
        """Calls `act`, or returns its recorded result. Returns None if a worker died during the call."""
        if name not in self.results:
            if self.has_advanced and self.must_pause():
                self.save(self)
                raise Pause
            self.results[name] = None
            self.save(self)
            try:
                self.results[name] = act()
                self.has_advanced = True
            except Pause:
                del self.results[name]
                self.save(self)
                raise
        result: dict[str, Any] | None = self.results[name]
        return result
