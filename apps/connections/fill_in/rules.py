"""What a fill-in may send, whoever proposes it: a document, a reply or the model."""

import re
from dataclasses import asdict
from urllib.parse import unquote, urlsplit

from apps.connections.settings import Settings
from apps.formats.curl.names import words
from apps.formats.templates.placeholders import placeholders_in, secrets_in, walk
from apps.outbound.addresses import origin_of
from apps.outbound.masking import MASK, names_a_credential

_DESTROYS = re.compile(r"(delete|remove|destroy|purge|wipe|erase|reset|clear|truncate|shutdown)\w*")
_CHANGES = re.compile(
    rf"{_DESTROYS.pattern}|(update|upload|ingest)\w*"
    r"|del|drop|flush|edit|modify|rename|patch|put|set|add|insert|upsert|save|import|(re)?index|(re)?train"
    r"|restart|reload|stop|kill|cancel|close|archive|disable|enable|revoke|ban|logout|login|signout|signup"
    r"|register|(un)?subscribe|pay|charge|refund|checkout|purchase|buy|transfer|deploy|publish|approve"
    r"|feedback|rate|vote|sync|migrate|pull|push"
)
# A POST to a route that ends in one of these nouns creates something.
_RESOURCE_NOUNS = re.compile(
    r"(user|account|order|payment|invoice|ticket|booking|item|product|document|file|key|setting|config"
    r"|email|mail|notification|comment|post|note|job)s?|sms|admin"
)
_REDIRECTING_HEADER = re.compile(
    r"host|forwarded|x-(forwarded-.*|host|(original|rewrite)-ur[il]|(http-)?method(-override)?)", re.I
)
USE_SECRETS = (
    "This API seems to want a credential outside the key's header, which a fill-in never sends. Add it "
    "under Settings, Secrets, write {{secrets.NAME}} where it goes, and test the connection yourself."
)


class RequestRefused(Exception):
    """No request was made. The text is for the log and for the model."""


class NeedsSecret(RequestRefused):
    def __init__(self) -> None:
        super().__init__("The key goes only in a header, as {{key}}, and no other secret may be used.")


def is_a_change(word: str) -> bool:
    return bool(_CHANGES.fullmatch(word))


def changes_things(route: str, user_url: str = "") -> bool:
    """Judges by the route's name. Most words in the user's own address, as in /refund-bot, are allowed."""
    user_words, last = set(words(user_url)), "".join(words(route.partition("?")[0])[-1:])
    if _DESTROYS.fullmatch(last) or (_RESOURCE_NOUNS.fullmatch(last) and last not in user_words):
        return True
    return any(is_a_change(word) for word in words(route) if word not in user_words)


def check_destination(url: str, user_url: str) -> None:
    origin = origin_of(user_url)
    try:
        stays = origin_of(url) == origin
    except ValueError:
        stays = False
    if not stays or "\\" in url or not url.isprintable():
        raise RequestRefused(f"Requests go only to {origin}, the address that the user gave.")
    path, user_words = (unquote(unquote(f"{p.path}?{p.query}")) for p in (urlsplit(url), urlsplit(user_url)))
    if ".." in path.partition("?")[0].split("/") or changes_things(path, user_words):
        raise RequestRefused(f"{urlsplit(url).path} looks like a route that changes or deletes things.")


def check_proposal(settings: Settings, user_url: str) -> None:
    """Raises RequestRefused. The usual checks of a connection are made separately."""
    check_destination(settings.url, user_url)
    steps = settings.steps.values()  # an API that answers later is read with GET
    if settings.method != "POST" or any(s.as_form or s.method not in ("POST", "GET") for s in steps):
        raise RequestRefused("A fill-in sends only POST with a JSON body.")
    further = [asdict(settings.linking) | {"pasted_id": ""}, *(asdict(step) for step in steps)]
    not_headers = [settings.url, settings.body, settings.model_name, further]
    sent = [settings.headers, not_headers]
    if secrets_in(sent) or "key" in placeholders_in(not_headers):
        raise NeedsSecret
    if any(isinstance(text, str) and MASK in text for _, text in walk(sent)):
        raise RequestRefused(f"{MASK} stands for text that was removed. It cannot be sent.")
    for name, value in settings.headers:
        if _REDIRECTING_HEADER.fullmatch(name):
            raise RequestRefused(f"The header {name} could take the request elsewhere.")
        if name.lower() == "content-type" and not re.match(r"application/([\w.-]++\+)?json\b", value, re.I):
            raise RequestRefused("A fill-in sends only POST with a JSON body.")
        if (names_a_credential(name) or value.lower().startswith("bearer ")) and not placeholders_in(value):
            raise RequestRefused(f"The header {name} may hold only a placeholder, such as {{{{key}}}}.")
    for name in sorted(placeholders_in(sent)):
        if name.startswith("vars.") and name.removeprefix("vars.") not in settings.variables:
            raise RequestRefused(
                f"Nothing says what {name.removeprefix('vars.')} is. Write its value in its place."
            )
