"""Works out a log's columns and its format from its first records, and applies a person's corrections."""

from typing import Any

from apps.chatlogs.readers.columns import REQUIRED, Columns, bare_name, possible_formats, recognise
from apps.chatlogs.readers.messages import parsed, read_messages, role_in
from apps.chatlogs.readers.roles import is_known_role, is_user_role
from apps.chatlogs.readers.types import LogField, LogFormat, LogMapping
from apps.testsets.importers.types import BadFile

Sample = list[dict[str, Any]]  # each record has every name
_LISTS_READ = 20  # records


def find_columns(sample: Sample) -> Columns:
    """By their names, and by their values where a name can mislead."""
    names = list(sample[0])
    # A list inside the input is only the history of that question.
    lists = [name for name in names if not _is_input_or_output(name) and _holds_messages(name, sample)]
    columns = recognise(name for name in names if name not in lists)
    columns.pop(LogField.MESSAGES, None)
    if lists:
        best = recognise(lists).get(LogField.MESSAGES, lists[0])
        if not possible_formats(columns) or "history" not in bare_name(best):
            columns[LogField.MESSAGES] = best
    elif not _holds_roles(columns.get(LogField.ROLE, ""), sample):
        unused = (name for name in names if name not in columns.values())
        if role := next((name for name in unused if _holds_roles(name, sample)), None):
            columns[LogField.ROLE] = role
    return columns


def _is_input_or_output(name: str) -> bool:
    return bool({LogField.QUESTION, LogField.ANSWER} & set(recognise([name.partition(".")[0]])))


def _holds_messages(name: str, sample: Sample) -> bool:
    is_named = LogField.MESSAGES in recognise([name])
    lists = (read_messages(parsed(values[name])) for values in sample[:_LISTS_READ])
    return any(one.text and (is_named or is_known_role(one.role)) for found in lists for one in found)


def _holds_roles(name: str, sample: Sample) -> bool:
    roles = {role for values in sample if is_known_role(role := role_in(values.get(name), name))}
    return len(roles) > 1 and any(map(is_user_role, roles))


def correct_columns(columns: Columns, names: list[str], mapping: LogMapping) -> Columns:
    known = {bare_name(name): name for name in names} | {name: name for name in names}
    for field, given in mapping.columns.items():
        name = known.get(given) or known.get(bare_name(given), "") if given else ""
        if given and not name:
            raise BadFile(f"The file has no column “{given[:100]}”. It has: {_listed(names)}.")
        columns = {other: held for other, held in columns.items() if other != field and held != name}
        columns |= {LogField(field): name} if name else {}
    return columns


def choose_format(columns: Columns, sample: Sample, mapping: LogMapping) -> LogFormat:
    chosen = {field for field, name in mapping.columns.items() if name} - {LogField.CONVERSATION_ID}
    possible = possible_formats(columns)
    if corrected := [kind for kind in possible if chosen.intersection(REQUIRED[kind])]:
        return corrected[0]
    if LogFormat.ROWS in possible and _holds_roles(columns[LogField.ROLE], sample):
        return LogFormat.ROWS
    if not possible:
        raise BadFile(
            f"Auditor cannot tell where the conversations are. The file has: {_listed(list(sample[0]))}. A "
            "log needs a list of messages; or a question and an answer; or a conversation id, a role and a "
            "text. Name them in the mapping."
        )
    return possible[0]


def used_columns(columns: Columns, log_format: LogFormat) -> Columns:
    """Leaves out those that belong to another format."""
    if missing := [field.label.lower() for field in REQUIRED[log_format] if field not in columns]:
        raise BadFile(f"No column was found for: {', '.join(missing)}. Name it in the mapping.")
    unused = {field for kind, fields in REQUIRED.items() if kind is not log_format for field in fields}
    unused.discard(LogField.CONVERSATION_ID)
    if log_format is LogFormat.MESSAGES:  # the last question and answer can stand beside the list
        unused -= set(REQUIRED[LogFormat.PAIRS])
    return {field: name for field, name in columns.items() if field not in unused}


def _listed(names: list[str]) -> str:
    return ", ".join(name[:60] for name in names[:20]) + ", …" * (len(names) > 20)
