"""Sends every request of a fill-in, and enforces the rules and the limit on tests."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from apps.chatbots.base import GREETING
from apps.chatbots.http.chatbot import HttpChatbot
from apps.chatbots.target import STEP_LABELS, credential_variants
from apps.connections.chatbot import load_target
from apps.connections.fill_in.credentials import OwnCredentials
from apps.connections.fill_in.inputs import KEPT, FillInInput
from apps.connections.fill_in.journal import MAX_TESTS, Journal, Stage
from apps.connections.fill_in.rules import NeedsSecret, RequestRefused, check_destination, check_proposal
from apps.connections.fill_in.samples import key_header_named_in, key_header_of, merge_headers, sample_of
from apps.connections.headers import Headers, seal_headers
from apps.connections.lifecycle import clean_settings
from apps.connections.models import Connection
from apps.connections.own_secrets import extract_secrets
from apps.connections.settings import Settings, SettingsError, format_json, store_unsealed
from apps.connections.status import OUT_OF_REACH
from apps.connections.types import HTTP_TYPES
from apps.connections.types.base import BEARER
from apps.connections.types.openai import OpenAiType
from apps.formats.json_values import as_text
from apps.formats.replies import ReplySettings
from apps.formats.replies.body import Body
from apps.formats.replies.detection import detect
from apps.formats.replies.failures import require_answer
from apps.formats.replies.picker import PickError, doubt_about, load_body, store_body, verify_pick
from apps.formats.replies.reader import read_reply
from apps.formats.replies.selectors import SelectorError
from apps.formats.templates.placeholders import DEFAULT_BODY, KEY, placeholders_in
from apps.formats.templates.rendering import TemplateValues, render_headers
from apps.outbound.addresses import origin_of
from apps.outbound.client import HttpClient
from apps.outbound.errors import CallFailed, Cause, Remedy
from apps.outbound.guard import Guard
from apps.outbound.masking import Masker
from apps.outbound.sealing import seal
from apps.projects.models import Project

QUESTION_IGNORED = CallFailed(
    Cause.NO_ANSWER,
    "The chatbot gives the same reply with no question at all, so it wants the question in another field.",
    "Add a sample request to the docs, or write the body by hand and save it.",
)


DOCUMENT_SECONDS = 10


def _without_guessed_field(settings: Settings, sources: list[str]) -> Settings | None:
    """Returns the request without its question, or None if a source names the question's field.

    A chatbot may ignore a guessed field and still greet. Sending no question shows whether it does.
    """
    body = sample_of(settings)
    if not HTTP_TYPES[settings.type].has_whole_body or not isinstance(body, dict):
        return None
    asking = [name for name, value in body.items() if placeholders_in(value) & {"question", "conversation"}]
    if not asking or any(_is_named(name, source) for name in asking for source in sources):
        return None
    return replace(settings, body=format_json({name: v for name, v in body.items() if name not in asking}))


def _is_named(field: str, source: str) -> bool:
    """Whether the source uses the name as a field, and not just as a word in a sentence."""
    name = re.escape(field)
    return json.dumps(field) in source or bool(re.search(rf"""["'`]{name}\\?["'`]|\b{name} ?:""", source))


@dataclass(frozen=True)
class FetchedPage:
    status: int = 0  # 0 if there was no response; `text` then says why
    text: str = ""


@dataclass(frozen=True)
class ProbeResult:
    """One test. It worked if it has no failure."""

    settings: Settings
    status: int = 0
    body: Body | None = None
    failure: CallFailed | None = None
    answer: str = ""

    @property
    def raw(self) -> str:
        events = self.body.ends(20, 5).events if self.body else []
        named = (f"{e.name}: " * bool(self.body and self.body.is_stream) + as_text(e.data) for e in events)
        return "\n".join(named)

    @property
    def last_data(self) -> Any:
        return self.body.events[-1].data if self.body and self.body.events else None

    @property
    def is_unreachable(self) -> bool:
        return self.failure is not None and self.failure.cause in OUT_OF_REACH

    @property
    def needs_key(self) -> bool:
        if self.failure is None or self.cannot_sign_in:
            return False
        return self.failure.refuses_sign_in or self.status == 403

    @property
    def cannot_sign_in(self) -> bool:
        return self.failure is not None and self.failure.detail.startswith(f"{STEP_LABELS['sign_in']} failed")


def describe(settings: Settings) -> str:
    lines = [f"POST {settings.url}", *(f"{name}: {value}" for name, value in settings.headers)]
    return "\n".join([*lines, as_text(sample_of(settings))])


class Probe:
    def __init__(
        self, project: Project, inputs: FillInInput, own: OwnCredentials, guard: Guard, journal: Journal
    ) -> None:
        self.project, self.inputs, self.guard, self.journal = project, inputs, guard, journal
        self.key, self.origin = inputs.form.key, origin_of(inputs.form.url)
        self.own, self.has_key = own, bool(self.key or own.gives_token)
        pasted = [inputs.curl.key, *inputs.curl.secrets.values()] if inputs.curl else []
        credentials = [self.key, *inputs.form.secrets.values(), *pasted]
        journal.masker.add(*(form for credential in credentials for form in credential_variants(credential)))
        journal.masker.add(*own.sent.to_mask, *own.sign_in.to_mask)
        self.headers: Headers = inputs.form.headers
        if not key_header_of(self.headers) and (named := key_header_named_in(inputs.docs)):
            self.headers = merge_headers(self.headers, [named])
        self.results: list[ProbeResult] = []
        self.documents: dict[str, str] = {}  # what was fetched, for the model to read
        self.untested: Settings | None = None  # settings that the code search found but the rules refused
        self.needs_secret = False
        self.guessed_urls: set[str] = set()  # nothing but a test can show that these routes exist
        self._replies: dict[str, dict[str, Any]] = {}

    @property
    def is_finished(self) -> bool:
        """Whether the search is over: a test has worked, or no other settings could work."""
        if not self.results:
            return False
        last = self.results[-1]
        cannot_go_on = last.is_unreachable or last.cannot_sign_in or (last.needs_key and not self.has_key)
        return not last.failure or cannot_go_on

    def get(self, url: str, *, with_key: bool = False, name: str = "") -> FetchedPage:
        """Raises RequestRefused. Only the OpenAPI address that the user gave may be on another host."""
        spec = self.inputs.openapi_url
        if url != spec:
            check_destination(url, self.inputs.form.url)
        headers = (
            self._with_key_header(self.headers, url) if with_key and origin_of(url) == self.origin else []
        )
        headers = [
            (n, value) for n, value in headers if placeholders_in(value) <= ({"key"} if self.key else set())
        ]

        def fetch() -> dict[str, Any]:
            page = asyncio.run(self._get(url, headers))
            return {"status": page.status, "text": self.journal.masker.text(page.text)}

        label = name or f"GET {url} {with_key}"
        result = self.journal.run_once(label, fetch) or (
            None if name else self.journal.run_once(f"{label} again", fetch)
        )
        page = FetchedPage(**result) if result else FetchedPage(0, "The request failed inside Auditor.")
        where = url.partition("?")[0].removeprefix(self.origin) or "/"
        if page.status == 404:
            self.journal.missed.append(where)
        else:
            self.journal.add_line(
                f"Looked at {where}: {f'status {page.status}.' if page.status else page.text}"
            )
        return page

    async def _get(self, url: str, headers: Headers) -> FetchedPage:
        try:
            sent = render_headers(dict(headers), TemplateValues(key=self.key))
            async with (
                asyncio.timeout(DOCUMENT_SECONDS),
                HttpClient(self.guard) as client,
                client.request("GET", url, headers=sent) as response,
            ):
                text = await response.read() if response.status < 300 else b""
                return FetchedPage(response.status, text.decode("utf-8-sig", errors="replace"))
        except TimeoutError:
            return FetchedPage(0, f"Nothing came within {DOCUMENT_SECONDS} seconds.")
        except CallFailed as failure:
            return FetchedPage(
                failure.status or (413 if failure.cause is Cause.TOO_LARGE else 0), failure.detail
            )

    def _with_key_header(self, headers: Headers, url: str) -> Headers:
        if self.has_key and not key_header_of(headers):
            return merge_headers(headers, self.usual_key_headers(url)[:1])
        return headers

    def usual_key_headers(self, url: str) -> Headers:
        usual = dict.fromkeys([OpenAiType().key_header(url), BEARER, ("X-API-Key", KEY)])
        return [header for header in usual if not self.own.has_header(header[0])]

    def validate(self, proposal: Settings) -> Settings:
        """Returns the settings to test, combined with the person's own choices. Raises RequestRefused."""
        form = self.inputs.form
        headers = merge_headers(form.headers, proposal.headers)
        settings = replace(
            proposal,
            headers=[header for header in headers if not self.own.has_header(header[0])],
            **{name: getattr(form, name) for name in KEPT},
            url=proposal.url.partition("#")[0],
            system_prompt=form.system_prompt or proposal.system_prompt,
            key="",
            secrets={},
        )
        try:
            check_proposal(settings, form.url)
            headers = self._with_key_header(settings.headers, settings.url)
            settings = clean_settings(self.project, replace(settings, headers=headers))
            if settings.secrets or self.journal.masker.holds(describe(settings)):
                raise NeedsSecret
        except SettingsError as error:
            raise RequestRefused(str(error)) from None
        except NeedsSecret:
            self.needs_secret = True
            raise
        return replace(settings, name=form.name)

    def keep_untested(self, settings: Settings) -> None:
        """Keeps settings to show in the form. A refused address is not kept, as it would look chosen."""
        with suppress(RequestRefused, ValueError, RecursionError):  # the body may be no JSON
            check_destination(settings.url, self.inputs.form.url)
            self.untested = self.untested or extract_secrets(settings)

    def test(self, proposal: Settings, source: str) -> ProbeResult:
        """Raises RequestRefused. If only the answer's path has changed, the earlier reply is read again."""
        settings = self.validate(proposal)
        sent = settings
        if not self.has_key:  # docs may ask for a key that this server does without
            sent = replace(settings, headers=[h for h in settings.headers if not key_header_of([h])])
        request = _fingerprint(sent)
        if earlier := self._replies.get(request):
            tested = self._read(settings, earlier)
            if tested.failure:
                raise RequestRefused(f"These settings were tested already. {tested.failure}")
            self.journal.add_line(f"The earlier reply has its answer at {tested.settings.reading.answer}.")
        else:
            self._replies[request] = self._use_one_test(sent, source)
            tested = self._read(settings, self._replies[request])
            found = f"It answered, at {tested.settings.reading.answer}."
            self.journal.add_line(tested.failure.detail if tested.failure else found, tested.raw)
        if not tested.failure and self._ignores_question(tested, sent):
            self.journal.add_line(QUESTION_IGNORED.detail)
            tested = replace(tested, settings=settings, failure=QUESTION_IGNORED)
        self.results.append(tested)
        return tested

    def _ignores_question(self, tested: ProbeResult, sent: Settings) -> bool:
        """Whether the answer is the same without the question. A route that rejects bodies reads them."""
        if any(t.status in (400, 422, 500) and t.settings.url == sent.url for t in self.results):
            return False
        form = self.inputs.form
        written = form.body if form.body != DEFAULT_BODY or form.reading.answer else ""
        if not (bare := _without_guessed_field(sent, [written, self.inputs.docs, *self.documents.values()])):
            return False
        if (request := _fingerprint(bare)) not in self._replies:
            try:
                self._replies[request] = self._use_one_test(bare, "with no question, as its field is a guess")
            except RequestRefused:
                return False
        return self._read(tested.settings, self._replies[request]).answer == tested.answer

    def _use_one_test(self, settings: Settings, source: str) -> dict[str, Any]:
        journal = self.journal
        while journal.tests < MAX_TESTS:
            journal.stage, journal.tests = Stage.TESTING, journal.tests + 1
            journal.add_line(f"Test {journal.tests}, {source}.", describe(settings))
            if result := journal.run_once(f"test {journal.tests}", lambda: self._send(settings)):
                return result
            journal.add_line("The test failed inside Auditor.")
        raise RequestRefused(f"All {MAX_TESTS} tests are used.")

    def _send(self, settings: Settings) -> dict[str, Any]:
        """Uses an unsaved connection, so that the request is made just as a saved one would make it."""
        connection = Connection(project=self.project, sealed_key=self.key and seal(self.key, self.origin))
        store_unsealed(settings, connection)

        async def ask(chatbot: HttpChatbot) -> dict[str, Any]:
            chatbot.endpoint.masker = self.journal.masker.copy()
            async with chatbot.slot() as slot:
                conversation = slot.conversation()
                received = await conversation.ask(GREETING)
            return {"status": received.status, "body": store_body(received.body, conversation.masker)}

        try:
            connection.headers = seal_headers(settings.headers, self.origin, [], moved=False)
            target = self.own.add_to_target(load_target(connection))
            return asyncio.run(ask(HTTP_TYPES[settings.type].open(target, self.guard)))
        except CallFailed as error:
            return {
                "status": error.status or 0,
                "failure": [error.cause, error.detail, error.advice],
                "remedy": error.remedy,
                "location": error.location,
            }

    def _read(self, settings: Settings, result: dict[str, Any]) -> ProbeResult:
        status = result["status"]
        if "failure" in result:
            cause, detail, advice = result["failure"]
            failure = CallFailed(Cause(cause), detail, advice, status=status)
            failure.location = result.get("location", "")
            failure.remedy = Remedy(result["remedy"]) if result.get("remedy") else None
            return ProbeResult(settings, status, failure=failure)
        body = load_body(result["body"])
        try:
            reading = _reading(status, body, settings.reading.answer, self.inputs.form.reading)
            answer = require_answer(read_reply(status, body, reading, self.journal.masker), "").text
        except CallFailed as failure:
            return ProbeResult(settings, status, body, failure)
        # The paste reader knows better how an API that answers later is read.
        reading = settings.reading if settings.steps and settings.reading.answer else reading
        return ProbeResult(replace(settings, reading=reading), status, body, answer=answer)


def _reading(status: int, body: Body, proposed: str, chosen: ReplySettings) -> ReplySettings:
    """The form's own paths stay for as long as they work."""
    with suppress(CallFailed, SelectorError):
        if chosen.answer and not doubt_about(read_reply(status, body, chosen, Masker()).text, GREETING):
            return chosen
    return _find_reading(status, body, proposed).with_paths_of(chosen)


def _find_reading(status: int, body: Body, proposed: str) -> ReplySettings:
    detection = detect(status, body, GREETING)
    why = detection.explanation
    if proposed:
        try:
            return verify_pick(body, proposed, GREETING)
        except PickError as error:
            why += f" {error}"
    if detection.reading is None:
        raise CallFailed(Cause.NO_ANSWER, why, "Enter the answer's path under “Reading the reply”.")
    return detection.reading


def _fingerprint(settings: Settings) -> str:
    url = urlsplit(settings.url)
    headers = {name.lower(): value for name, value in settings.headers if name.lower() != "content-type"}
    query = sorted(filter(None, url.query.split("&")))
    parts = [url.path or "/", query, headers, sample_of(settings), settings.linking.id_from_reply]
    return json.dumps(parts, sort_keys=True)
