"""Botium's scripts: a conversation of `#me` and `#bot` steps, or a list of utterances."""

import json
import re
from dataclasses import dataclass
from typing import Any

from apps.testsets.cases import TURN_SEPARATOR
from apps.testsets.importers import limits
from apps.testsets.importers.header import filled_rows
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.source import ImportSource
from apps.testsets.importers.types import BadFile, ColumnMapping, ImportNote, Table, TableRow
from apps.testsets.importers.values import as_list, as_text

_LINE_END = re.compile(r"\r\n?|\n")
_STEP = re.compile(r"#(me|bot|begin|end|include)(?:[ \t]+(.*))?", re.IGNORECASE)  # then a channel, or a name
_USER_STEP = re.compile(r"(?:\A|[\r\n])[ \t]*+#me(?:[ \t]++[\w#@-]++)?[ \t]*+(?:[\r\n]|\Z)", re.IGNORECASE)
_LIST_NAME = re.compile(r"UTT_\w+|\w+_UTT")
_STARTS_WITH_LIST_NAME = re.compile(r"\s*+UTT_\w++[ \t]*+[\r\n]")
# Botium's own instructions of one word. The others, and those of its plug-ins, look like JSON_PATH.
_INSTRUCTION = re.compile(
    r"BUTTONS?|MEDIA|CARDS|FORMS?|INTENT|ENTITIES|PAUSE|WAITFORBOT|INCLUDE|TEXT|[A-Z]+(?:_[A-Z]+)+"
)
_TEXT_CHECK = re.compile(r"TEXT(?:_(CONTAINS|WILDCARD|EQUALS|REGEXP))?(?:_(ANY|ALL))?(?:_IC)?")
_MEMORY = re.compile(r"\$[A-Za-z]\w*")

Checks = list[dict[str, Any]]


@dataclass
class _Step:
    sender: str
    row: int
    lines: list[tuple[int, str]]  # each with its row


def accepts(source: ImportSource) -> bool:
    if not source.has_unknown_extension:
        return False
    return _is_convo(source) or ".utterances." in source.filename.lower() or _has_list_name(source)


def read(source: ImportSource, mapping: ColumnMapping) -> Table:
    limits.check_lines(max(source.text.count("\n"), source.text.count("\r")))
    lines = _LINE_END.split(source.text)
    if not _is_convo(source):
        return _utterances(lines)
    steps: list[_Step] = []
    for row, line in enumerate(map(str.strip, lines), 1):
        if found := _STEP.fullmatch(line):
            steps.append(_Step(found[1].lower(), row, []))
        elif steps and line:  # the lines above the first step are its name and description
            steps[-1].lines.append((row, line))
    return _table([steps])


def is_document(data: dict[str, Any]) -> bool:
    return any(isinstance(convo, dict) and "steps" in convo for convo in as_list(data.get("convos")))


def read_document(data: dict[str, Any]) -> Table:
    """The same conversations in YAML or JSON. A row is a conversation's position."""
    convos = [
        [
            _Step(str(sender), row, [(row, _line(item)) for item in as_list(items)])
            for step in as_list(convo.get("steps") if isinstance(convo, dict) else None)
            if isinstance(step, dict)
            for sender, items in step.items()
        ]
        for row, convo in enumerate(as_list(data["convos"]), 1)
    ]
    names = data.get("utterances")
    return _table(convos, frozenset(names if isinstance(names, dict) else ()))


def _is_convo(source: ImportSource) -> bool:
    return source.filename.lower().endswith("convo.txt") or _USER_STEP.search(source.text) is not None


def _has_list_name(source: ImportSource) -> bool:
    return _STARTS_WITH_LIST_NAME.match(source.text) is not None


def _utterances(lines: list[str]) -> Table:
    rows = filled_rows([line] for line in lines)
    notes = [ImportNote("It was taken as the name of a Botium list.", row.number) for row in rows[:1]]
    return Table(["question"], rows[1:], notes=notes)


def _line(item: Any) -> str:
    """An instruction that is written as an object, as the text format spells it."""
    if not isinstance(item, dict) or not item:
        return as_text(item).strip()
    if "args" in item or "asserter" in item:
        name = item.get("asserter") or item.get("userinput") or item.get("logichook")
        arguments = item.get("args")
    else:
        name, arguments = next(iter(item.items()))
    marks = "?" * bool(item.get("optional")) + "!" * bool(item.get("not"))
    name = re.sub("^NOT_", "!", as_text(name))
    return f"{marks}{name} " + "|".join(as_text(one).replace("|", "\\|") for one in as_list(arguments))


def _table(convos: list[list[_Step]], list_names: frozenset[str] = frozenset()) -> Table:
    reader = _Reader(list_names)
    rows = [
        TableRow(
            row, [str(number), _turn_cell(text), json.dumps(checks, ensure_ascii=False) if checks else ""]
        )
        for number, steps in enumerate(convos, 1)
        for row, text, checks in reader.turns(steps)
    ]
    limits.check_limit(len(rows), limits.MAX_QUESTIONS, "questions")
    if not rows:
        reasons = [str(note) for note in reader.notes[:3]] or ["Write each one below a line “#me”."]
        raise BadFile(" ".join(["The Botium script has no message to send.", *reasons]))
    if any(row.cells[2] for row in rows):
        reader.notes.append(ImportNote("As in Botium, the reply must contain the text of a “#bot” step."))
    return Table(["conversation id", "question", "checks"], rows, notes=reader.notes)


def _turn_cell(text: str) -> str:
    return json.dumps([text], ensure_ascii=False) if TURN_SEPARATOR in text or text[0] == "[" else text


class _Reader:
    def __init__(self, list_names: frozenset[str]) -> None:
        self.list_names = list_names
        self.notes: list[ImportNote] = []

    def turns(self, steps: list[_Step]) -> list[tuple[int, str, Checks]]:
        turns: list[tuple[int, str, Checks]] = []
        for step in steps:
            if step.sender == "bot" and turns:
                turns[-1][2].extend(self._checks(step))
            elif step.sender == "bot":
                self._leave_out("What the chatbot says before the first message is not checked.", step.row)
            elif reason := self._why_not_sent(step):
                self._leave_out(f"It and the rest of the conversation were not imported: {reason}.", step.row)
                break
            elif text := self._message(step):
                turns.append((step.row, text, []))
        return turns

    def _why_not_sent(self, step: _Step) -> str:
        words = {line.partition(" ")[0] for _, line in step.lines}
        if step.sender == "include" or "INCLUDE" in words:
            return "it includes another script, which is never opened"
        if step.sender != "me":
            return ""
        if words & {"MEDIA", "FORM"}:
            return "it sends a file or a form"
        if name := next((line for _, line in step.lines if self._is_list_name(line)), None):
            return f"“{excerpt(name)}” names a list of utterances. Write one of them in its place"
        return ""

    def _message(self, step: _Step) -> str:
        lines = []
        for row, line in step.lines:
            word, _, rest = line.partition(" ")
            if step.sender == "me" and word == "BUTTON":
                lines += _arguments(rest)[-1:]
                self.notes.append(ImportNote("The button's text is typed, as no button is pressed.", row))
            elif step.sender != "me" or _INSTRUCTION.fullmatch(word):
                self._leave_out_instruction(word, row)
            else:
                lines.append(line)
        if _MEMORY.search(text := "\n".join(lines)):
            self.notes.append(ImportNote("A Botium variable, such as $name, is sent as typed.", step.row))
        return text

    def _checks(self, step: _Step) -> Checks:
        checks: Checks = []
        said: list[tuple[int, str]] = []
        for row, line in step.lines:
            is_optional, is_negated, text = _marks(line)
            word, _, rest = text.partition(" ")
            if self._is_list_name(text):
                self._leave_out(f"“{excerpt(text)}” names a list of replies, and was not imported.", row)
            elif (found := _TEXT_CHECK.fullmatch(word)) and not is_optional and _arguments(rest):
                checks += _text_checks(
                    _arguments(rest), found[1] or "WILDCARD", found[2] == "ALL", is_negated
                )
            elif _INSTRUCTION.fullmatch(word):
                self._leave_out_instruction(word, row)
            else:
                said.append((row, line))
        if said:
            is_optional, is_negated, text = _marks("\n".join(line for _, line in said))
            if is_optional:
                self._leave_out("An optional reply is not checked.", said[0][0])
            elif text.strip("* \n"):
                checks += _text_checks([text], "WILDCARD", False, is_negated)
        return checks

    def _is_list_name(self, text: str) -> bool:
        return text in self.list_names or _LIST_NAME.fullmatch(text) is not None

    def _leave_out_instruction(self, name: str, row: int) -> None:
        self._leave_out(f"“{excerpt(name)}” was taken as an instruction to Botium, and not imported.", row)

    def _leave_out(self, text: str, row: int) -> None:
        self.notes.append(ImportNote(text, row, left_out=True))


def _marks(text: str) -> tuple[bool, bool, str]:
    """Whether it is optional (?) and negated (!), and the rest. A doubled mark is that character."""
    marked = []
    for mark in "?!":
        marked.append(text.startswith(mark) and not text.startswith(mark * 2))
        text = text.removeprefix(mark)
    return marked[0], marked[1], text.strip()


def _arguments(text: str) -> list[str]:
    return [part.strip().replace("\\|", "|") for part in re.split(r"(?<!\\)\|", text) if part.strip()]


def _text_checks(texts: list[str], mode: str, needs_all: bool, is_negated: bool) -> Checks:
    is_plain = mode == "CONTAINS" or (
        mode == "WILDCARD" and not any("*" in text or _MEMORY.search(text) for text in texts)
    )
    if is_plain and not is_negated and len(texts) > 1:
        return [{"kind": "contains_all" if needs_all else "contains_any", "value": texts}]
    if is_plain and (len(texts) == 1 or not needs_all):
        return [{"kind": "not_contains" if is_negated else "contains", "value": text} for text in texts]
    patterns = [_pattern(text, mode) for text in texts]
    joined = r"\A" + "".join(f"(?=.*(?:{one}))" for one in patterns) if needs_all else "|".join(patterns)
    return [{"kind": "not_regex" if is_negated else "regex", "value": f"(?is){joined}"}]


def _pattern(text: str, mode: str) -> str:
    if mode == "REGEXP":
        return text
    # A star stands for any text, and so does a variable that Botium would fill from the reply.
    parts = _MEMORY.sub("*", text).split("*") if mode == "WILDCARD" else [text]
    pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in parts if part.strip())
    return rf"\A\s*{pattern}\s*\Z" if mode == "EQUALS" else pattern or "."
