"""Learns from a test's reply how the chatbot uses conversation ids to link turns."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from apps.chatbots.http.exchange import DecodedResponse
from apps.connections.settings import Settings, format_json
from apps.formats.replies.body import Body
from apps.formats.replies.detection import conversation_id_header
from apps.formats.replies.nodes import leaves, plain_selector
from apps.formats.replies.selectors import select_text
from apps.formats.templates.placeholders import CONVERSATION_ID, braced, placeholders_in
from apps.formats.templates.validation import MAX_HEADERS
from apps.outbound.addresses import is_same_origin
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import Masker


def sends_an_id(settings: Settings) -> bool:
    return "conversation_id" in placeholders_in(settings.url, settings.headers, settings.body)


def auditor_chooses_id(settings: Settings) -> bool:
    return sends_an_id(settings) and not settings.linking.id_from_reply and "opening" not in settings.steps


def id_field_of(selector: str) -> str:
    """Guesses the request field in which to send back an id that arrives at this path."""
    if announced := re.fullmatch(
        r"\[@?\w+=[^\]]*?(conversation|thread|session|chat)[^\]]*\][.a-z]*", selector
    ):
        return f"{announced[1]}_id"
    *parents, name = re.findall(r"[A-Za-z_][\w-]*", selector) or ["conversation_id"]
    return f"{parents[-1]}_id" if name == "id" and parents else name


def with_id_from_reply(settings: Settings, field: str) -> Settings:
    """Sends the chatbot's own id back to it, in a new field of the body if the request has no place yet."""
    if not sends_an_id(settings):
        body = json.loads(settings.body or "{}")
        if not field or not isinstance(body, dict) or field in body:
            return settings
        linking = replace(settings.linking, added_field=field)
        settings = replace(settings, body=format_json(body | {field: CONVERSATION_ID}), linking=linking)
    return replace(settings, linking=replace(settings.linking, id_from_reply=True, id_field=field))


def keep_session_id(settings: Settings, session: dict[str, str]) -> Settings:
    """Keeps a replaced session id as a secret, for `with_pasted_id`."""
    if not session:
        return settings
    linking = replace(settings.linking, pasted_id=braced(f"secrets.{min(session)}"))
    return replace(settings, linking=linking, secrets=settings.secrets | session)


def with_pasted_id(settings: Settings) -> Settings:
    """Puts the paste's own session id back, where a new one for each conversation would go."""

    def put_back(template: str) -> str:
        return template.replace(CONVERSATION_ID, settings.linking.pasted_id)

    return replace(
        settings,
        url=put_back(settings.url),
        body=put_back(settings.body),
        options={name: put_back(v) if isinstance(v, str) else v for name, v in settings.options.items()},
        headers=[(name, put_back(value)) for name, value in settings.headers],
        linking=replace(settings.linking, id_from_reply=False, id_field="", first_turn=""),
    )


def sends_pasted_id(settings: Settings) -> bool:
    sent = placeholders_in(settings.url, settings.headers, settings.body, settings.options)
    return not sent.isdisjoint(placeholders_in(settings.linking.pasted_id))


def without_unused_pasted_id(settings: Settings) -> Settings:
    return (
        settings
        if sends_pasted_id(settings)
        else replace(settings, linking=replace(settings.linking, pasted_id=""))
    )


def other_ids(settings: Settings, failure: CallFailed) -> list[tuple[Settings, str]]:
    """Returns the settings to try if the conversation id may have caused the failure, each with its note."""
    is_refusal = failure.cause is Cause.REPORTED or failure.status in (400, 403, 404, 409, 410, 422, 500)
    if not (is_refusal or failure.refuses_sign_in):
        return []
    others = []
    if auditor_chooses_id(settings):
        note = "The chatbot refused an id that we chose, so it now issues its own."
        others.append((with_id_from_reply(settings, settings.linking.id_field), note))
    if settings.linking.pasted_id and not sends_pasted_id(settings):
        note = (
            "The chatbot refused a new session id and took the pasted one, which is now kept as a secret. "
            "If the chatbot keeps a history under it, all questions share one conversation: check its memory."
        )
        # With no session id, such a chatbot might answer as it does to a guest.
        others.insert(0 if failure.refuses_sign_in else len(others), (with_pasted_id(settings), note))
    return others


def as_learned(pasted: Settings, saved: Settings) -> Settings:
    """Gives a new paste what the saved connection's test found out about its session id and its headers."""
    if not is_same_origin(pasted.url, saved.url):
        return pasted
    if pasted.linking.pasted_id and sends_pasted_id(saved):
        pasted = with_pasted_id(pasted)
    header = (saved.linking.id_field, CONVERSATION_ID)
    if header in saved.headers and pasted.url == saved.url and not sends_an_id(pasted):
        return _with_id_in_header(pasted, header[0])
    return pasted


def _with_id_in_header(settings: Settings, name: str) -> Settings:
    if len(settings.headers) >= MAX_HEADERS or any(
        name.lower() == own.lower() for own, _ in settings.headers
    ):
        return settings
    return with_id_from_reply(replace(settings, headers=[*settings.headers, (name, CONVERSATION_ID)]), name)


def with_clicked_id(settings: Settings) -> Settings:
    """A field that Auditor added for an earlier id gives way to the new one. A pasted field stays.

    With no path, the click was taken back, and the next test looks for the id in the reply's headers.
    """
    body, added = json.loads(settings.body or "{}"), settings.linking.added_field
    if isinstance(body, dict) and added and body.pop(added, None) == CONVERSATION_ID:
        linking = replace(settings.linking, id_from_reply=False, id_field="", added_field="")
        settings = replace(settings, body=format_json(body), linking=linking)
    path = settings.reading.conversation_id
    return with_id_from_reply(settings, id_field_of(path) if path else "")


def with_id_like(before: Settings, settings: Settings) -> Settings:
    """Sends back the id that the chatbot issues, as `before` did."""
    if not before.linking.id_from_reply or settings.linking.id_from_reply:
        return settings
    field = before.linking.id_field
    if field and not (before.reading.conversation_id or sends_an_id(settings)):
        return _with_id_in_header(settings, field)
    return with_id_from_reply(settings, field)


def _letters(name: object) -> str:
    return re.sub(r"[^a-z]", "", str(name).lower())


def _issued_id_path(body: Body, field: str, detected: str) -> str:
    """A reply may hold several ids. The one with the same name as the request's field is preferred."""
    if detected and (field == "id" or _letters(id_field_of(detected)) == _letters(field)):
        return detected
    named = (p for p in leaves(body.ends(50, 50)) if p.path and _letters(p.path[-1]) == _letters(field) != "")
    return next((plain_selector(place) for place in named if place.value), detected)


@dataclass(frozen=True)
class _IdPlace:
    """Where a reply has a conversation id: at a path of its body, or in a header."""

    selector: str = ""
    header: str = ""

    def __str__(self) -> str:
        return f"at {self.selector}" if self.selector else f"in the header {self.header}"

    @property
    def field(self) -> str:
        return self.header or id_field_of(self.selector)

    def read(self, received: DecodedResponse) -> str | None:
        return (
            select_text(received.body, self.selector) if self.selector else received.headers.get(self.header)
        )

    def link(self, settings: Settings) -> Settings:
        """Returns the settings unchanged if the request can get no place for the id."""
        has_place = sends_an_id(settings) or not self.header
        linked = (with_id_from_reply if has_place else _with_id_in_header)(settings, self.field)
        if linked == settings:
            return settings
        return replace(linked, reading=replace(linked.reading, conversation_id=self.selector))


# Greets the chatbot again, with this conversation id. Returns None if it gives no answer.
GreetWithId = Callable[[str], DecodedResponse | None]


def _only_keeps_its_own(place: _IdPlace, first: DecodedResponse, sent_id: str, greet: GreetWithId) -> bool:
    """Whether our id starts a new conversation each time, while the chatbot's own id continues one."""
    issued, again = place.read(first), greet(sent_id)
    if issued is None or again is None or place.read(again) in (issued, None):
        return False
    continued = greet(issued)
    return continued is not None and place.read(continued) in (issued, None)


def learn_linking(
    settings: Settings,
    received: DecodedResponse,
    sent_id: object,
    masker: Masker,
    greet: GreetWithId,
    *,
    sends_history: bool,
) -> tuple[Settings, str]:
    """Returns improved settings and a note for the user. `sent_id` is the id that the test ended with."""
    selector, header = settings.reading.conversation_id, conversation_id_header(received.headers)
    in_header = _IdPlace(header=header.title())
    if settings.linking.id_from_reply:
        selector = _issued_id_path(received.body, settings.linking.id_field, selector)
        if header and not selector and sent_id is None:
            return in_header.link(settings), ""
        return replace(settings, reading=replace(settings.reading, conversation_id=selector)), ""
    found = [_IdPlace(selector)] * bool(selector) + [in_header] * bool(header)
    # A reply that repeats a session id which signs in has issued nothing.
    ids = {place: id_ for place in found if (id_ := place.read(received)) and not masker.holds(id_)}
    if not ids or "opening" in settings.steps:
        return settings, ""
    if sends_an_id(settings):
        others = [place for place, issued in ids.items() if str(sent_id) not in issued]
        request = _letters([settings.url.partition("?")[2], settings.body])
        for place in others:
            # Under another name than ours, it may be the id of something else.
            is_obvious = len(others) == len(ids) and _letters(place.field.removeprefix("X-")) in request
            if is_obvious or _only_keeps_its_own(place, received, str(sent_id), greet):
                note = (
                    f"The chatbot replaced our conversation id with its own, {place}, so that is sent back."
                )
                return place.link(settings), note
        return settings, ""
    if sends_history or placeholders_in(settings.body) & {"history", "conversation"}:
        return settings, ""
    place = next(iter(ids))
    if (linked := place.link(settings)) == settings:
        return settings, (
            f"The reply has a conversation id {place}, but the request has no place for it. "
            f"Write {CONVERSATION_ID} where the chatbot expects it."
        )
    return linked, (
        f"The reply has a conversation id {place}, so follow-up questions send it back as “{place.field}”. "
        "“Check its memory” shows whether that works."
    )
