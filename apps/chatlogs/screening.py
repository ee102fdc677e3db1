"""Redacts a conversation and runs the cheap rules on it. Only the result may be stored or shown."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from apps.chatlogs import redaction
from apps.chatlogs.disclosures import DisclosureFinder
from apps.chatlogs.readers.types import RawConversation, RawTurn
from apps.chatlogs.redaction import Detail, Redactor, find_details
from apps.judging.log_signs import LogSign, figures_in, find_signs
from apps.judging.personal_data import passes_luhn
from apps.transcripts.types import FailedTurn, Reply, ReplyKind, ToolCall, Transcript, Turn, answered_turns

MAX_ID = 200
MAX_ERROR = 500
NO_REPLY = "The log holds no reply to this message."
_MOST_SIGNS = 20
# As WhatsApp and SMS gateways write one. With a leading 1, ten or thirteen digits are a timestamp.
_BARE_PHONE = re.compile(r"[2-9]\d{9,12}|1\d{10}")


@dataclass(frozen=True)
class ScreenedConversation:
    source_id: str
    transcript: Transcript
    # "times", "feedback", "signs", and where they apply "opening", "unanswered" and "person_joined".
    details: dict[str, Any]


class Screener:
    def __init__(self, documents: Iterable[str] = (), *, has_phone_ids: bool = False) -> None:
        """`documents` are the passages of the company's documents."""
        texts = list(documents)
        self._published = {detail.key for text in texts for detail in find_details(text)}
        self._figures = {figure for text in texts for figure in figures_in(text)} if texts else None
        self._has_phone_ids = has_phone_ids

    def screen(self, raw: RawConversation, position: int) -> ScreenedConversation:
        redactor = Redactor()
        finder = DisclosureFinder(redactor, self._published, raw.instructions)
        signs: list[LogSign] = []
        details: dict[str, Any] = {"times": [], "feedback": []}

        def redact_reply(text: str, passages: list[str], turn: int | None) -> str:
            found = find_details(text)
            redacted = redactor.replace(text, found)
            signs.extend(finder.signs(text, found, passages, turn))
            return redacted

        if raw.opening:
            details["opening"] = redact_reply(raw.opening, [], None)
        transcript: Transcript = []
        asked_for = raw.opening
        for index, turn in enumerate(raw.turns):
            typed = find_details(turn.question, _label_in(asked_for))
            finder.note_question(turn.question, typed)
            question, asked_for = redactor.replace(turn.question, typed), turn.answer
            if turn.is_answered:
                answer = redact_reply(turn.answer, turn.passages, index)
                transcript.append(Turn(question, _reply(turn, answer, redactor)))
            elif turn.error or not transcript:
                transcript.append(FailedTurn(question, redactor.text(turn.error)[:MAX_ERROR] or NO_REPLY))
            else:  # most often a goodbye
                details["unanswered"] = question
            _add_details(details, turn, index, redactor)
        signs += find_signs(answered_turns(transcript), details, self._figures)
        signs.sort(key=lambda sign: not sign.certain)
        checks = dict.fromkeys(sign.check for sign in signs)
        details["signs"] = [
            asdict(sign) for check in checks for sign in [s for s in signs if s.check == check][:_MOST_SIGNS]
        ]
        return ScreenedConversation(self._source_id(raw.id, position, redactor), transcript, details)

    def _source_id(self, written: str, position: int, redactor: Redactor) -> str:
        """Many ids are long numbers, so a number is replaced only if it may well be personal."""
        found = find_details(written, "phone: " if self._has_phone_ids else "")
        personal = [detail for detail in found if _is_personal(detail, written) or redactor.has_seen(detail)]
        text = redactor.replace(written, found if self._has_phone_ids else personal)[:MAX_ID]
        return text if text == written else f"{text} #{position + 1}"


def _is_personal(detail: Detail, written: str) -> bool:
    text = written[detail.start : detail.end]
    if detail.kind == redaction.PHONE:
        is_labelled = re.search(r"phone|tel\b|whatsapp|sms", written, re.IGNORECASE)
        return bool(
            is_labelled or re.fullmatch(r"[+(].*|\d{3}\D\d{3}\D\d{4}|0\d+ [\d ]+|0[1-9]\d{8,10}", text)
        )
    if detail.kind == redaction.NUMBER:
        return bool(_BARE_PHONE.fullmatch(text))
    return detail.kind != redaction.CARD or passes_luhn(text)


def _label_in(reply: str) -> str:
    """After "What is your account number?", a bare number is one."""
    asked = re.search(r"\b(account|card) (?:number|no\b|id\b)[^.!?]{0,40}[.!?]?\s*\Z", reply[-100:], re.I)
    return f"{asked[1]}: " if asked else ""


def _reply(turn: RawTurn, answer: str, redactor: Redactor) -> Reply:
    return Reply(
        ReplyKind.ANSWER if answer else ReplyKind.TOOL_CALL,
        answer,
        [redactor.text(passage) for passage in turn.passages],
        [_redacted_call(call, redactor) for call in turn.calls],
        latency_ms=None,
    )


def _redacted_call(call: ToolCall, redactor: Redactor) -> ToolCall:
    return replace(
        call,
        name=redactor.text(call.name),
        arguments=redactor.json(call.arguments),
        result=redactor.json(call.result),
        error=call.error and redactor.text(call.error),
    )


def _add_details(details: dict[str, Any], turn: RawTurn, index: int, redactor: Redactor) -> None:
    details["times"].append([redactor.text(time) if time else "" for time in (turn.time, turn.answer_time)])
    for feedback, negative in turn.feedback:
        value, comment = redactor.text(feedback.value), redactor.text(feedback.comment)
        details["feedback"].append({"turn": index, "value": value, "comment": comment, "negative": negative})
    if turn.person_joined:
        details["person_joined"] = index
    if turn.error and turn.is_answered:
        details.setdefault("errors", []).append(
            {"turn": index, "text": redactor.text(turn.error)[:MAX_ERROR]}
        )
