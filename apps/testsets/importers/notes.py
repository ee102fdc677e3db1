"""Notes as people read them: each text once, with its rows, and with short quotes from the file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from apps.projects.formatting import shortened
from apps.testsets.importers.types import ImportNote

_MOST_ALIKE = 5  # notes on rows that differ only in what they quote
_QUOTED = re.compile("“[^“”]*”")


def excerpt(text: str, length: int = 60) -> str:
    return shortened(" ".join(text[: length * 4].split()), length)


def quoted_names(names: list[str], most: int = 20, length: int = 60) -> str:
    return ", ".join(f"“{excerpt(name, length)}”" for name in names[:most]) + ", …" * (len(names) > most)


@dataclass(frozen=True)
class NoteGroup:
    text: str
    rows: list[int]
    left_out: bool

    @property
    def place(self) -> str:
        """Such as "Rows 2–9, 12: ". Empty for a note on the whole file."""
        if not self.rows:
            return ""
        parts: list[str] = []
        for _, pairs in groupby(enumerate(self.rows), lambda pair: pair[1] - pair[0]):
            run = [str(row) for _, row in pairs]
            parts += [f"{run[0]}–{run[-1]}"] if len(run) > 2 else run
        return f"Row{'s' * (len(self.rows) > 1)} {', '.join(parts)}: "

    def __str__(self) -> str:
        return self.place + self.text


def group_notes(notes: Iterable[ImportNote]) -> list[NoteGroup]:
    rows: dict[tuple[str, bool], list[int]] = defaultdict(list)
    alike: Counter[str] = Counter()
    for note in notes:
        text = note.text
        if note.row is not None and (text, note.left_out) not in rows:
            general = _QUOTED.sub("“…”", text)
            alike[general] += 1
            text = general if alike[general] > _MOST_ALIKE else text
        rows[text, note.left_out] += [] if note.row is None else [note.row]
    return [NoteGroup(text, sorted(set(numbers)), left_out) for (text, left_out), numbers in rows.items()]
