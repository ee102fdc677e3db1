"""Turn a document's bytes into passages. A new format is one function and one line in `READERS`."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from pathlib import PurePath

from apps.testsets.documents.builder import BlockBuilder
from apps.testsets.documents.markup import read_html, read_markdown, read_text
from apps.testsets.documents.pdf import read_pdf
from apps.testsets.documents.types import MAX_BYTES, SPLIT_IT, Block, BlockKind, Excerpt, Unreadable
from apps.testsets.documents.word import read_word

PASSAGE_LENGTH = 900
MAX_PASSAGES = 20_000

_BREAKS = [re.compile(pattern) for pattern in (r"[.!?।؟][\"'”’)]? |[。！？]", r"[,;:] |[，；、]", " ")]
_TABLE = (BlockKind.TABLE_HEADER, BlockKind.TABLE_ROW)

READERS: dict[str, Callable[[bytes], BlockBuilder]] = {
    ".pdf": read_pdf,
    ".docx": read_word,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
    ".txt": read_text,
}


def reader_for(name: str, size: int) -> Callable[[bytes], BlockBuilder]:
    """Raises `Unreadable` if the name or the size already rules the file out."""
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
    builder = reader_for(name, len(content))(content)
    passages = list(islice(split_into_passages(builder.blocks), MAX_PASSAGES + 1))
    if not passages:
        raise Unreadable("It holds no text. Text in pictures, or that a script writes, cannot be read.")
    if len(passages) > MAX_PASSAGES:
        raise Unreadable(f"It has more than {MAX_PASSAGES:,} sections. {SPLIT_IT}")
    return passages, builder.note


def split_into_passages(blocks: list[Block]) -> Iterator[Excerpt]:
    """Packs blocks into passages that are short enough to quote and to give to a judge.

    No passage spans two pages or sections. One that starts inside a table or list repeats its context.
    """
    lines: list[Block] = []
    length, place = 0, ""
    for block in _short_blocks(blocks):
        # A heading with no text under it says nothing alone, so it goes with the next section.
        is_new_place = block.place != place and any(line.kind is not BlockKind.HEADING for line in lines)
        if is_new_place or length + len(block.text) > PASSAGE_LENGTH:
            while lines and lines[-1] in block.context:
                lines.pop()  # it moves to the passage that it introduces
            if lines:
                yield Excerpt(_join(lines), place)
            lines = list(block.context)
            # A long header still leaves room for rows.
            length = min(sum(len(line.text) + 1 for line in lines), PASSAGE_LENGTH // 2)
        elif block.kind is BlockKind.TABLE_ROW and lines[-1].kind not in _TABLE:
            lines.append(block.context[-1])  # the table goes on after a row of running text
        lines.append(block)
        length, place = length + len(block.text) + 1, block.place
    if lines:
        yield Excerpt(_join(lines), place)


def _join(lines: list[Block]) -> str:
    """Markdown needs an empty line before and after a table."""
    parts = [lines[0].text]
    for before, line in pairwise(lines):
        is_at_table_edge = line.kind is not BlockKind.TABLE_ROW and (
            line.kind in _TABLE or before.kind in _TABLE
        )
        parts.append(f"\n{line.text}" if is_at_table_edge else line.text)
    return "\n".join(parts)


def _short_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if len(block.text) <= PASSAGE_LENGTH or block.kind in _TABLE:  # a row is never cut
            yield block
        else:
            yield from (Block(piece, block.place, context=block.context) for piece in _pieces(block.text))


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > PASSAGE_LENGTH:
        end = _last_break(text, start + PASSAGE_LENGTH // 3, start + PASSAGE_LENGTH)
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest
