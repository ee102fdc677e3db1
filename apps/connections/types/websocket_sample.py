"""Turns a WebSocket's address and messages, as a person copied them from a browser, into settings."""

import json
from dataclasses import asdict, replace

from apps.chatbots.target import Linking
from apps.chatbots.websocket.options import SOCKET_IO, SocketOptions
from apps.connections.conversation_ids import keep_session_id
from apps.connections.headers import is_masked
from apps.connections.settings import Settings, SettingsError, format_json
from apps.connections.validation import blame_field
from apps.formats.curl import IdSource
from apps.formats.curl.credentials import SUBPROTOCOLS, SecretCollector
from apps.formats.replies.body import UNNAMED, ReplyEvent
from apps.formats.templates.placeholders import HistoryShape, holds_question, placeholders_in, secrets_in
from apps.formats.templates.validation import TemplateError
from apps.formats.websocket.frames import is_heartbeat
from apps.formats.websocket.handshake import is_socket_io, socket_io_address, with_conversation_id
from apps.formats.websocket.messages import SocketMessage, is_structured, read_messages
from apps.formats.websocket.sample import (
    QuestionTemplate,
    link_first_message,
    question_template,
    with_secrets,
)

_NO_MESSAGE = "Give one message as the page sends it when you ask the chatbot something."
_ENGINE_IO_PACKETS = ("2", "3", "5", "6", "2probe", "3probe")


def read_sample(settings: Settings, options: SocketOptions, notes: list[str], *, is_new: bool) -> Settings:
    """A saved message that has its {{question}} keeps its ids as a person left them. Raises SettingsError."""
    url = settings.url.partition("#")[0]
    url = f"ws{url[4:]}" if url.lower().startswith(("http://", "https://")) else url
    if not url.lower().startswith(("ws://", "wss://")):
        raise SettingsError("url", "A WebSocket's address starts with wss:// or ws://.")
    with blame_field("first_messages"):
        first = read_messages(options.first_messages)
    with blame_field("body"):
        *earlier, question = _read_body(settings.body)
    first += earlier
    if question.namespace or options.protocol == SOCKET_IO or is_socket_io(url):
        options = _socket_io_options(options, question, first)
        first, question = _socket_io_messages(first, options.namespace), replace(question, namespace="/")
        url = socket_io_address(url, options.namespace)
        if not isinstance(question.data, list):
            raise SettingsError("body", 'Give the message as Socket.IO sends it, as in 42["message", "Hi"].')
    pongs = [message for message in first if _is_pong(message)]
    first = [message for message in first if message not in pongs]

    if is_new or not holds_question(question.data):
        with blame_field("body"):
            template = question_template(question, notes)
        first = [link_first_message(message, template.sample_ids, notes) for message in first]
        question, (url, session) = template.message, with_conversation_id(url, notes)
        settings = replace(settings, linking=_linking(template, settings.linking))
        settings = keep_session_id(settings, session or template.link.session)

    secrets = SecretCollector(taken=secrets_in(url, settings.headers, [m.data for m in (question, *first)]))
    with blame_field("url"):
        url = secrets.replace_in_address(url)
    with blame_field("headers"):
        headers = [
            (n, secrets.replace_in_subprotocols(v) if n.lower() == SUBPROTOCOLS and not is_masked(v) else v)
            for n, v in settings.headers
        ]
    with blame_field("first_messages"):
        first_messages = "\n".join(with_secrets(message, secrets).text for message in first)
    with blame_field("body"):
        body = format_json(with_secrets(question, secrets).data)
    options = replace(
        options, first_messages=first_messages, answer_pings=options.answer_pings or bool(pongs)
    )
    settings = replace(settings, url=url, headers=headers, body=body, options=asdict(options))
    return _with_secrets(settings, secrets.found, notes)


def _read_body(text: str) -> list[SocketMessage]:
    """The last message is the question. Plain text is one message, however many lines it has."""
    if not (text := text.strip()):
        raise TemplateError(_NO_MESSAGE)
    if not is_structured(text):
        is_saved_text = text.startswith('"{{') and text.endswith('}}"')
        return [SocketMessage(text[1:-1] if is_saved_text else text)]
    messages = [message for message in read_messages(text) if message.data not in _ENGINE_IO_PACKETS]
    if messages[-1].is_connect:
        raise TemplateError(_NO_MESSAGE)
    return messages


def _socket_io_options(
    options: SocketOptions, question: SocketMessage, first: list[SocketMessage]
) -> SocketOptions:
    named = (message.namespace for message in (question, *first) if message.namespace not in ("", "/"))
    return replace(
        options,
        protocol=SOCKET_IO,
        namespace=next(named, options.namespace),
        with_callback=question.with_callback or (options.with_callback and not question.namespace),
    )


def _socket_io_messages(first: list[SocketMessage], namespace: str) -> list[SocketMessage]:
    """Keeps the events, and the one auth payload that fits the namespace best."""
    connects = [message for message in first if message.is_connect and message.data]
    auth = sorted(connects, key=lambda message: message.namespace != namespace)[:1]
    events = [m for m in first if not m.is_connect and m.data not in _ENGINE_IO_PACKETS]
    return auth + [replace(m, namespace="/") if isinstance(m.data, list) else m for m in events]


def _is_pong(message: SocketMessage) -> bool:
    """It is the page's answer to a ping, so it must not be sent unasked."""
    is_heartbeat_message = isinstance(message.data, str) or is_heartbeat(ReplyEvent(UNNAMED, message.data))
    return is_heartbeat_message and '"pong"' in json.dumps(message.data).lower()


def _linking(template: QuestionTemplate, given: Linking) -> Linking:
    link, shape = template.link, template.shape
    if link.source is IdSource.REPLY:
        given = replace(given, id_from_reply=True, id_field=link.reply_field, first_turn=link.first_turn)
    if shape == HistoryShape():
        return given
    user, bot = (json.dumps(item, ensure_ascii=False) if item else "" for item in (shape.user, shape.bot))
    return replace(given, user_item=user, bot_item=bot)


def _with_secrets(settings: Settings, found: dict[str, str | None], notes: list[str]) -> Settings:
    """If no header has a place for the key, it fills the first secret that has only a dummy value."""
    found = {name: value or settings.secrets.get(name) for name, value in found.items()}
    empty = [name for name, value in found.items() if value is None]
    if settings.key and empty and "key" not in placeholders_in(settings.headers):
        found[empty[0]], settings = settings.key, replace(settings, key="")
    notes += [
        f"A credential became the secret {name}." if value else f"The secret {name} needs its real value."
        for name, value in found.items()
    ]
    return replace(
        settings, secrets=settings.secrets | {name: value for name, value in found.items() if value}
    )
