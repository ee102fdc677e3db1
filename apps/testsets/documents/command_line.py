"""The option `--document`."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from apps.projects.commands import BadInput, read_file
from apps.testsets.documents.limits import read_within_limits
from apps.testsets.documents.types import MAX_BYTES, Excerpt, Unreadable


def add_document_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--document",
        action="append",
        default=[],
        metavar="FILE",
        help="A PDF, Word, Markdown, HTML or text file for the check `grounded`; give it once for each. "
        "The run then uses these files, and not the project's documents.",
    )


def read_document_options(paths: list[str], say: Callable[[str], None]) -> dict[str, list[Excerpt]]:
    """The passages of each file, by the name that a report cites it under."""
    if "-" in paths:
        raise BadInput("--document needs a file, as its name tells its type.")
    files = list({Path(path).resolve(): Path(path) for path in paths}.values())
    names = [file.name for file in files]
    documents = {}
    for file in files:
        try:
            passages, note = read_within_limits(file.name, read_file(str(file), MAX_BYTES))
        except Unreadable as error:
            raise BadInput(f"{file}: {error}") from None
        if note:
            say(f"Warning: {file}: {note}")
        name = file.name if names.count(file.name) == 1 else str(file)
        documents[name.encode(errors="replace").decode()] = passages
    return documents
