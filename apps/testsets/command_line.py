"""The options that every command which reads a test file shares."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from apps.judging.checks import KINDS, BadCheck, parse_check
from apps.judging.types import Check
from apps.projects.commands import BadInput, read_file
from apps.testsets.cases import MAX_CASES, CaseData
from apps.testsets.importers import BadFile, read_tests
from apps.testsets.importers.behaviours import behaviour_note
from apps.testsets.importers.limits import MAX_BYTES


def add_check_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="append",
        default=[],
        metavar="KIND[:VALUE]",
        help=f"A check for every question; give it once for each. One of: {', '.join(KINDS)}. With none, "
        "each question's reference, key points and own checks choose them.",
    )


def read_tests_option(
    path: str, options: dict[str, Any], say: Callable[[str], None]
) -> tuple[list[CaseData], list[Check]]:
    """The file's cases, and the set's checks from `--check`. The file's notes go to `say`."""
    try:
        checks = [parse_check(text) for text in options["check"]]
    except BadCheck as error:
        raise BadInput(f"--check: {error}") from None
    try:
        imported = read_tests(read_file(path, MAX_BYTES), Path(path).name)
    except BadFile as error:
        raise BadInput(f"{path}: {error}") from None
    if len(imported.cases) > MAX_CASES:
        raise BadInput(
            f"{path} has {len(imported.cases):,} questions, and a set holds at most {MAX_CASES:,}. Split the "
            "file, or upload it on the project's Questions page, which offers to split it."
        )
    for note in imported.notes:
        say(f"Warning: {note}")
    if behaviours := behaviour_note(imported):
        say(behaviours)
    return imported.cases, checks


def set_name(path: str) -> str:
    """What a set that comes from this file is called."""
    return "Questions" if path == "-" else Path(path).stem
