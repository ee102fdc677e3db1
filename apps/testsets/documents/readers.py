"""Turn a document's bytes into passages. A new format is one function and one line in `READERS`."""

from collections.abc import Callable
from itertools import islice
from pathlib import PurePath

from apps.testsets.documents.markup import read_html, read_markdown, read_text
from apps.testsets.documents.passages import split_into_passages
from apps.testsets.documents.pdf import read_pdf
from apps.testsets.documents.reading import Reading
from apps.testsets.documents.types import MAX_BYTES, SPLIT_IT, Excerpt, Unreadable
from apps.testsets.documents.word import read_word

MAX_PASSAGES = 20_000

READERS: dict[str, Callable[[bytes], Reading]] = {
    ".pdf": read_pdf,
    ".docx": read_word,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
    ".txt": read_text,
}


def reader_for(name: str, size: int) -> Callable[[bytes], Reading]:
    """Refuses what can be told without reading."""
    extension = PurePath(name).suffix.lower()
    if extension not in READERS:
        raise Unreadable("Its type cannot be read. Save it as .pdf, .docx, .md, .html or .txt.")
    if size > MAX_BYTES:
        raise Unreadable(f"It is larger than {MAX_BYTES // 2**20} MB. {SPLIT_IT}")
    if not size:
        raise Unreadable("It is empty.")
    return READERS[extension]


def read_document(name: str, content: bytes) -> tuple[list[Excerpt], str]:
    """Its passages, and a note on any part that was left out. Raises `Unreadable`.

    Nothing bounds its time or memory, so read users' files with `limits.read_within_limits`.
    """
    reading = reader_for(name, len(content))(content)
    passages = list(islice(split_into_passages(reading.blocks), MAX_PASSAGES + 1))
    if not passages:
        raise Unreadable("It holds no text. Text in pictures, or that a script writes, cannot be read.")
    if len(passages) > MAX_PASSAGES:
        raise Unreadable(f"It has more than {MAX_PASSAGES:,} sections. {SPLIT_IT}")
    return passages, reading.note
