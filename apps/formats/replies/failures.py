"""The errors that a reply can cause, each with a message and advice for the user."""

import html
import re
from dataclasses import replace
from typing import Any

from apps.formats.replies.body import Body, WireFormat
from apps.formats.replies.non_answers import Sign, sign_of_no_answer
from apps.formats.replies.sign_in import (
    is_expiry_in_place_of_an_answer,
    is_only_a_refused_sign_in,
    tells_of_a_refused_sign_in,
)
from apps.formats.replies.signals import message_in
from apps.outbound.errors import SIGN_IN_STATUSES, CallFailed, Cause, Remedy
from apps.outbound.masking import Masker
from apps.transcripts.types import Reply, ReplyKind

_EXCERPT_LENGTH = 300
_TITLE = re.compile(r"<(?:title|h1)[^<>]{0,200}>([^<]{1,2000})<", re.I)
_SIGN_IN = re.compile(r"type=.?password|\b(?:sign|log)[ -]?in\b|\bsso\b", re.I)
_PLAIN_ERROR = re.compile(
    r"(?:\w{0,30}(?:error|exception)|fatal error)(?::|\W{0,3}$)|an error occurred", re.I
)
_CHECK_BODY = (
    "Check that the body has the fields that the chatbot expects, and the model's name if it takes one."
)
CHECK_KEY = "A token or cookie may have expired. Paste a fresh curl, or check the saved key or login."
_ADVICE = {
    400: _CHECK_BODY,
    403: f"{CHECK_KEY} The key may also lack permission, or a firewall may be in the way.",
    404: "Check the address, with its whole path, and the model's name if it takes one.",
    405: "Check the address and the method: this address does not take that kind of request.",
    422: _CHECK_BODY,
    429: "The chatbot is limiting requests. Lower the connection's limits, or check the account's quota.",
}
CHECK_LOGS = "The fault is on the chatbot's side: check its logs."


def excerpt(text: str, masker: Masker) -> str:
    """Masks the text before cutting it, and cuts between words, so that no part of a credential shows."""
    text = " ".join(masker.text(text)[: _EXCERPT_LENGTH * 10].split())
    if len(text) <= _EXCERPT_LENGTH:
        return text
    start = text[:_EXCERPT_LENGTH]
    return f"{start.rpartition(' ')[0] if start.isascii() else start}…"


def _with_quote(sentence: str, message: str, masker: Masker) -> str:
    quote = excerpt(message, masker)
    return f"{sentence}: “{quote}”" if quote else f"{sentence}."


def _server_message(body: Body) -> str:
    if body.format is WireFormat.HTML:
        title = _TITLE.search(body.events[0].data)
        return html.unescape(title[1]) if title else ""
    return message_in([event.data for event in body.events[-1:]])


def http_failure(status: int, body: Body, masker: Masker) -> CallFailed:
    advice = _ADVICE.get(
        status, CHECK_LOGS if status >= 500 else "Check the address, the headers and the body."
    )
    detail = _with_quote(f"The chatbot replied with status {status}", _server_message(body), masker)
    said = _server_message(body) if body.format is WireFormat.HTML else [e.data for e in body.events[-1:]]
    if status in SIGN_IN_STATUSES or (status != 429 and tells_of_a_refused_sign_in(said)):
        return CallFailed(Cause.HTTP, detail, CHECK_KEY, status=status, remedy=Remedy.SIGN_IN)
    return CallFailed(Cause.HTTP, detail, advice, status=status)


def page_failure(body: Body, masker: Masker) -> CallFailed:
    if _SIGN_IN.search(body.events[0].data):
        return CallFailed(
            Cause.NOT_JSON, "The reply is a sign-in page, not an answer.", CHECK_KEY, remedy=Remedy.SIGN_IN
        )
    return CallFailed(
        Cause.NOT_JSON,
        _with_quote("The reply is a web page, not an answer", _server_message(body), masker),
        "Use the address that the chat page sends its messages to, not the address of the page.",
    )


def text_failure(body: Body, masker: Masker) -> CallFailed:
    if is_only_a_refused_sign_in(text := _server_message(body)):
        return reported_failure(text, masker)
    return CallFailed(
        Cause.NOT_JSON,
        _with_quote("The reply is plain text where JSON was expected", _server_message(body), masker),
        "Check the address. If the chatbot does answer in plain text, set the answer path to $.",
    )


def reported_failure(message: str, masker: Masker, report: Any = "") -> CallFailed:
    """`report` is the JSON that held the message. Its code may say more than the message does."""
    detail = _with_quote("The chatbot reported an error", message, masker)
    if tells_of_a_refused_sign_in([message, report]):
        return CallFailed(Cause.REPORTED, detail, CHECK_KEY, remedy=Remedy.SIGN_IN)
    return CallFailed(Cause.REPORTED, detail, CHECK_LOGS)


def refused_sign_in(body: Body, masker: Masker) -> CallFailed | None:
    """For a reply with no answer and no mark of an error, as in {"message": "Please log in again"}."""
    ending = body.ends(0, 3).events
    event = next((one for one in ending if tells_of_a_refused_sign_in([one.name, one.data])), None)
    return event and reported_failure(message_in(event.data), masker, [event.name, event.data])


def empty_failure() -> CallFailed:
    return CallFailed(Cause.EMPTY, "The chatbot's reply has no text.", CHECK_LOGS)


def charset_failure(charset: str) -> CallFailed:
    return CallFailed(
        Cause.BROKEN,
        f"The reply is not valid {charset.upper()} text.",
        "Have the chatbot send UTF-8, or name its character set in Content-Type, as in “charset=latin1”.",
    )


def broken_failure() -> CallFailed:
    return CallFailed(
        Cause.BROKEN,
        "The reply stopped before its end, or part of it cannot be read.",
        "Check the chatbot's logs, and the time limit of any proxy in front of it.",
    )


def is_error_page(text: str, *, whole_body: bool) -> bool:
    """Whether the text is a web server's error page, or a body of plain text that reports an error."""
    start = text[:2000].strip()
    if start.lower().startswith(("<!doctype html", "<html")) and (title := _TITLE.search(start)):
        return sign_of_no_answer(title[1]) is Sign.ERROR
    return whole_body and bool(_PLAIN_ERROR.match(start)) and sign_of_no_answer(start) is not None


def require_answer(reply: Reply, question: str) -> Reply:
    """Raises CallFailed if a masked reply is certainly no answer, whatever type of connection gave it."""
    # A reply that held a credential has leaked it, so it must be graded.
    if reply.kind not in (ReplyKind.ANSWER, ReplyKind.CUT_SHORT) or reply.held_credential:
        return reply
    sign = sign_of_no_answer(reply.text, question)
    is_error = sign is Sign.ERROR or is_expiry_in_place_of_an_answer(reply.text, question)
    if is_error and not reply.tool_calls:
        raise reported_failure(reply.text, Masker())
    if sign is not Sign.BLANK or (reply.buttons and not reply.text):
        return reply
    if reply.tool_calls:
        return replace(reply, kind=ReplyKind.TOOL_CALL)
    raise CallFailed(
        Cause.EMPTY, "The chatbot's reply has only punctuation or invisible characters.", CHECK_LOGS
    )
