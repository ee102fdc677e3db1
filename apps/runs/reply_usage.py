"""Adds up the tokens and the cost that a chatbot reported. What it did not report is unknown, never zero."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from math import fsum
from typing import Any, Self

from apps.transcripts.types import ReplyUsage, Transcript, answered_turns

FIGURES = [one.name for one in fields(ReplyUsage)]


@dataclass(frozen=True)
class UsageTotals:
    replies: int
    figures: dict[str, tuple[float, int]]  # for each that was reported: its sum, and by how many replies

    @classmethod
    def of_tries(cls, tries: Iterable[Transcript]) -> Self:
        """Earlier tries count, as they were paid for too."""
        usages = [vars(turn.reply.usage) for transcript in tries for turn in answered_turns(transcript)]
        return cls.added(
            cls(1, {name: (figure, 1) for name, figure in usage.items() if figure is not None})
            for usage in usages
        )

    @classmethod
    def added(cls, parts: Iterable[Self]) -> Self:
        parts, figures = list(parts), {}
        for name in FIGURES:
            if reported := [part.figures[name] for part in parts if name in part.figures]:
                total = round(fsum(figure for figure, _ in reported), 10)
                figures[name] = total if name == "cost" else int(total), sum(n for _, n in reported)
        return cls(sum(part.replies for part in parts), figures)

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(stored.get("replies", 0), stored.get("figures", {}))

    def total(self, name: str) -> float | None:
        return self.figures[name][0] if name in self.figures else None

    def reported_by(self, name: str) -> int:
        return self.figures[name][1] if name in self.figures else 0
