"""The credentials that a fill-in's tests carry. All come from the person, and none from a proposal."""

import re
from dataclasses import dataclass, replace
from uuid import UUID

from apps.chatbots.target import ChatbotTarget, OriginCredentials, RequestStep, credential_variants
from apps.connections.fill_in.inputs import FillInInput, sign_in_of
from apps.connections.fill_in.samples import key_header_of
from apps.connections.headers import Headers, StoredHeaders, credentials_in, is_masked, open_headers
from apps.connections.models import Connection
from apps.connections.own_secrets import extract_secrets
from apps.connections.settings import Settings, SettingsError
from apps.connections.sign_in_secrets import check_sign_in_secrets
from apps.formats.curl.credentials import take_credentials
from apps.formats.curl.types import CurlRequest
from apps.formats.templates.placeholders import KEY, secrets_in
from apps.outbound.addresses import is_same_origin, origin_of
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.sealing import unseal
from apps.projects.secrets import open_secrets

_USUAL_KEY_HEADER = re.compile(r"^authorization$|api.?key", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class OwnCredentials:
    """What signs in beside the key: a cookie or another header, and the sign-in request.

    They are added to each test and to the settings that work, so no proposal can see, move or drop them.
    """

    headers: Headers
    sent: OriginCredentials  # those of the headers that a test may send
    steps: dict[str, RequestStep]
    sign_in: OriginCredentials
    typed_secrets: dict[str, str]

    @property
    def gives_token(self) -> bool:
        return any(step.path for step in self.steps.values())

    def has_header(self, name: str) -> bool:
        return any(name.lower() == own.lower() for own, _ in self.headers)

    def add_to_target(self, target: ChatbotTarget) -> ChatbotTarget:
        headers = target.credentials.headers | self.sent.headers
        credentials = replace(target.credentials, headers=headers, secrets=self.sent.secrets)
        steps = target.steps | self.steps
        return replace(target, credentials=credentials, steps=steps, sign_in_credentials=self.sign_in)

    def add_to_settings(self, settings: Settings) -> Settings:
        return replace(
            settings,
            headers=[*settings.headers, *self.headers],
            steps=settings.steps | self.steps,
            sign_in_headers=list(self.sign_in.headers.items()),
            secrets=self.typed_secrets,
        )


def resolve_credentials(
    project_id: UUID, inputs: FillInInput, saved: Connection | None
) -> tuple[FillInInput, OwnCredentials]:
    """Takes the key from the form, its headers, the paste or the saved connection, in that order.

    The returned form has that key, and no other credential. A pasted or saved one counts only if it was meant
    for this host. This unseals, so pages must not call it. Raises CallFailed or PasteError.
    """
    form, origin = inputs.form, origin_of(inputs.form.url)
    same = saved if saved and is_same_origin(saved.url, origin) else None
    key = form.key or (inputs.curl.key if inputs.curl and origin_of(inputs.curl.url) == origin else "")
    if not key and same and same.sealed_key and not form.forget_key:
        key = unseal(same.sealed_key, origin)
    headers = _opened(form.headers, same.headers if same else [], origin)
    placed = {name: value for name, value in headers.items() if "{{" in value}
    request = CurlRequest("POST", origin, {n: v for n, v in headers.items() if n not in placed}, None, [])
    typed = take_credentials(request)
    if typed.key_header and not key_header_of(list(placed.items())):
        is_second = (key or "sign_in" in form.steps) and typed.key not in (None, key)
        if not is_second or _USUAL_KEY_HEADER.search(typed.key_header):
            placed[typed.key_header] = f"{typed.key_scheme or ''} {KEY}".strip()
            key = form.key or typed.key or key
    usable = [(name, value) for name, value in (placed | request.headers).items() if not secrets_in(value)]
    names = {name.lower() for name, _ in usable}
    others = {name: value for name, value in headers.items() if name.lower() not in names}
    own = _own_credentials(project_id, replace(form, key=key), others, saved)
    steps = {name: step for name, step in form.steps.items() if name != "sign_in"}
    return replace(inputs, form=replace(form, key=key, headers=usable, steps=steps, sign_in_headers=[])), own


def _opened(headers: Headers, stored: StoredHeaders, origin: str) -> dict[str, str]:
    saved = {name.lower(): value for name, value in open_headers(stored, origin).items()}
    opened = ((n, saved.get(n.lower(), "") if is_masked(v) or not v else v) for n, v in headers)
    return {name: value for name, value in opened if value}


def _own_credentials(
    project_id: UUID, form: Settings, headers: dict[str, str], saved: Connection | None
) -> OwnCredentials:
    signing = extract_secrets(replace(sign_in_of(form), headers=form.headers))

    def open_for(url: str, sent: dict[str, str], *templates: str) -> OriginCredentials:
        names = secrets_in(sent, templates) - signing.secrets.keys()
        secrets = open_secrets(project_id, names, origin_of(url)) | signing.secrets
        values = [*secrets.values(), *credentials_in(sent)]
        to_mask = [variant for value in values for variant in credential_variants(value)]
        return OriginCredentials(sent, form.key if is_same_origin(url, form.url) else None, secrets, to_mask)

    allowed, stale = set(form.secrets), set[str]()
    if saved and is_same_origin(saved.url, form.url):
        allowed |= saved.secret_names
    elif saved:  # like its key, they were for the old host
        stale = saved.secret_names - allowed
    kept = [(name, value) for name, value in headers.items() if not secrets_in(value) & stale]
    sent = open_for(form.url, {name: value for name, value in kept if secrets_in(value) <= allowed})
    sign_in = OriginCredentials()
    if step := signing.steps.get("sign_in"):
        is_saved = saved and is_same_origin(saved.steps.get("sign_in", {}).get("url", ""), step.url)
        stored = saved.sign_in_headers if saved and is_saved and is_same_origin(saved.url, form.url) else []
        try:
            check_sign_in_secrets(project_id, replace(signing, url=form.url))
        except SettingsError as error:
            raise CallFailed(Cause.SETTINGS, str(error)) from None
        sign_in = open_for(
            step.url, _opened(form.sign_in_headers, stored, origin_of(step.url)), step.url, step.body
        )
    return OwnCredentials(kept, sent, signing.steps, sign_in, signing.secrets)
