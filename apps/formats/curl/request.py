"""Works out the request that a curl command would send."""

import re
from base64 import b64encode
from collections import defaultdict
from urllib.parse import parse_qsl, quote, unquote

from apps.formats.curl.loose_json import read_loose_json
from apps.formats.curl.names import is_placeholder, plain
from apps.formats.curl.shell import CurlCommand, parse_commands
from apps.formats.curl.types import CurlRequest, PasteError
from apps.formats.templates.placeholders import PLACEHOLDER
from apps.formats.templates.validation import HEADER_NAME
from apps.outbound.addresses import is_websocket_address

_ALIASES = {
    "H": "header", "X": "request", "d": "data", "b": "cookie", "u": "user", "e": "referer", "F": "form",
    "T": "upload-file", "G": "get", "k": "insecure", "x": "proxy", "E": "cert", "K": "config",
    "data-ascii": "data", "data-binary": "data", "form-string": "form", "capath": "cacert",
}  # fmt: skip
_SHORT_WITH_VALUE = "AbcCdDeEFHKmoPQrtTuUwxXyYz"
_LONG_WITH_VALUE = re.compile(
    r"header|request|url(-query)?|data(-\w+)?|json|cookie(-jar)?|user(-agent)?|referer|form(-string)?"
    r"|upload-file|oauth2-bearer|aws-sigv4|(pre)?proxy(-user|-header|-cacert)?|noproxy|socks\w+|config"
    r"|(cert|key)(-type)?|pass|cacert|capath|ciphers|output(-dir)?|dump-header|write-out|trace(-ascii)?"
    r"|stderr|max-(time|redirs|filesize)|connect-(timeout|to)|retry(-delay|-max-time)?|resolve|interface"
    r"|limit-rate|unix-socket|range|proto|variable|netrc-file|tls-max"
)
_NOTES = {
    "insecure": "The command skips the certificate check (-k). Auditor always checks, so a company's own "
    "certificate authority must be set on the server.",
    "cacert": "The command names its own certificate authority. It must be set on Auditor's server too.",
    "proxy": "The command's proxy was left out. Auditor uses the proxy that is set on its server.",
    "cert": "The command signs in with a client certificate, which Auditor cannot send.",
    "resolve": "--resolve was left out. Auditor looks the host up in the usual way.",
    "connect-to": "--connect-to was left out. Auditor connects to the host in the address.",
}
_UNSUPPORTED = {
    "form": "The command sends a multipart form (-F), not JSON. Auditor can only send a JSON body.",
    "upload-file": "The command uploads a file (-T). Put the JSON itself after -d instead.",
    "config": "The command's options are in a file (-K). Write them out in the command.",
    "unix-socket": "The command uses a Unix socket. Auditor needs an http:// or https:// address.",
    "aws-sigv4": "The command signs its request for AWS (--aws-sigv4), which Auditor cannot do.",
} | {
    name: f"The command signs in with --{name}, which Auditor cannot do. Use a key or a token instead."
    for name in ("digest", "ntlm", "negotiate")
}
_DROPPED_HEADER = re.compile(
    r"host|content-length|accept-encoding|connection|te|priority|user-agent|transfer-encoding|upgrade"
    r"|keep-alive|expect|proxy-.*|postman-token|alt-used|authority|sec-(?!websocket-protocol).*"
)
_CONVERSATION_COOKIE = re.compile(r"\w*(conversation|thread)(id|uuid)?|(conv|chat)(id|uuid)")
_UPGRADE = re.compile(r"upgrade: *websocket *", re.I)
_HOST_LIKE = re.compile(r"localhost|[\[{<$]|[\w-]++(?:[.:]\w|/)")

Options = dict[str, list[str]]


def _parse_options(words: list[str]) -> Options:
    """Returns the values by long option name. Words that belong to no option are listed under ""."""
    options: Options = defaultdict(list)
    rest = iter(words)
    for word in rest:
        # Word processors turn one or two hyphens into a dash.
        word = re.sub(r"^[–—−]-?(?=[a-z]{2}[a-z-])|^-[–—]", "--", word)
        word = re.sub(r"^[–—−]", "-", word)
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            if not equals and _LONG_WITH_VALUE.fullmatch(name):
                value = next(rest, "")
            options[_ALIASES.get(name, name)].append(value)
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                takes_value = letter in _SHORT_WITH_VALUE
                value = (word[end:] or next(rest, "")) if takes_value else ""
                options[_ALIASES.get(letter, letter)].append(value)
                if takes_value:
                    break
        else:
            options[""].append(word)
    return dict(options)


def _read_address(options: Options) -> tuple[str, str]:
    """Returns the address and, separately, any user:password that it held."""
    words = options.get("url", []) + options.get("", [])
    likely = [w for w in words if "://" in w] or [w for w in words if _HOST_LIKE.match(w)]
    if not likely:
        raise PasteError("The command has no address. Copy the whole command again.")
    url = re.sub(r"\\([\[\]{}])", r"\1", likely[0].strip())
    if link := re.fullmatch(r"<(http[^<>]++)>|\[http[^\]]*+\]\((.+)\)", url):
        url = link[1] or link[2]
    if not re.match(r"\w++://", url):
        url = f"http://{url}"
    scheme, _, rest = url.partition("#")[0].partition("://")
    authority = re.split("[/?]", rest, maxsplit=1)[0]
    user, _, host = authority.rpartition("@")
    if variable := re.search(r"[{<$][{ ]*+([\w.-]{1,60})", host):
        raise PasteError(f"The address holds an unset variable, {variable[1]}. Write the real address there.")
    rest = re.sub(r"\{\{[^{}]*+\}\}|<[^<>]*+>|( )", lambda m: "%20" if m[1] else m[0], rest[len(authority) :])
    for pair in options.get("url-query", []):
        rest += ("&" if "?" in rest else "?") + quote(pair, safe="={}", errors="replace")
    return f"{scheme.lower()}://{host}{rest}", unquote(user)


def _basic_auth(user: str) -> str:
    name, colon, password = user.partition(":")
    unknown = not colon or PLACEHOLDER.search(user) or is_placeholder(password or name)
    return "Basic " + ("{{password}}" if unknown else b64encode(user.encode(errors="replace")).decode())


def _drop_conversation_cookies(cookies: str, notes: list[str]) -> str:
    """Drops the cookies that name the sample's conversation, or every question would join it."""
    kept = []
    for cookie in cookies.split(";"):
        if _CONVERSATION_COOKIE.fullmatch(plain(name := cookie.partition("=")[0].strip()[:80])):
            notes.append(f"The cookie {name} was left out, so that each conversation gets its own.")
        else:
            kept.append(cookie)
    return ";".join(kept).strip()


def _read_headers(options: Options, user: str, notes: list[str]) -> dict[str, str]:
    pairs = [("Accept", "application/json")] if "json" in options else []
    pairs += [("Authorization", _basic_auth(login)) for login in (user, *options.get("user", [])) if login]
    pairs += [("Authorization", f"Bearer {token}") for token in options.get("oauth2-bearer", [])]
    pairs += [("Referer", page.removesuffix(";auto")) for page in options.get("referer", [])]
    for cookie in options.get("cookie", []):
        if "=" in cookie or PLACEHOLDER.search(cookie):
            pairs.append(("Cookie", cookie))
        elif cookie:
            notes.append("The command reads its cookies from a file, so they were left out.")
    for line in options.get("header", []):
        name, colon, value = line.replace("\xa0", " ").partition(":")
        name, value = name.strip(), value.strip()
        if not colon and name.endswith(";"):
            pairs.append((name[:-1], ""))
        elif name and not (colon and HEADER_NAME.fullmatch(name)):
            notes.append("A header that is not written as Name: value was left out.")
        elif name and value:
            pairs.append((name, value))
    cookies = "; ".join(value for name, value in pairs if name.lower() == "cookie")
    cookies = _drop_conversation_cookies(cookies, notes)
    pairs = [(name, value) for name, value in pairs if cookies or name.lower() != "cookie"]
    latest = {name.lower(): (name, cookies if name.lower() == "cookie" else value) for name, value in pairs}
    return {
        name: value
        for lower, (name, value) in latest.items()
        if not _DROPPED_HEADER.fullmatch(lower)
        and (lower, value) != ("accept", "*/*")
        # A vendor's own JSON type may be required. Auditor sends application/json by default.
        and (lower != "content-type" or "+json" in value)
    }


def _read_data(options: Options, files: dict[str, str]) -> str:
    parts = options.get("data-raw", []) + options.get("data-urlencode", [])
    for part in options.get("data", []) + options.get("json", []):
        if part.startswith("@") and part[1:] not in files:
            source = "comes from another command" if part == "@-" else f"is in a file ({part[1:100]})"
            raise PasteError(f"The body {source}. Paste its contents after -d, between single quotes.")
        parts.append(files[part[1:]] if part.startswith("@") else part)
    return ("" if "json" in options else "&").join(parts).strip()


def read_request(command: CurlCommand) -> CurlRequest:
    """Reads the request without its body. That is enough to find the credentials in its headers."""
    options = _parse_options(command.words)
    url, user = _read_address(options)
    if url.startswith("http") and any(map(_UPGRADE.fullmatch, options.get("header", []))):
        url = "ws" + url.removeprefix("http")
    notes = [note for name, note in _NOTES.items() if name in options]
    method = options.get("request", ["POST"])[-1].upper()
    return CurlRequest(method, url, _read_headers(options, user, notes), None, notes)


def read_sign_in(text: str) -> tuple[CurlRequest, bool]:
    """Also returns whether the body is form fields. A sign-in may send those, JSON or nothing."""
    command = parse_commands(text)[0]
    request, data = read_request(command), _read_data(_parse_options(command.words), command.files)
    as_form = bool(data) and not data.startswith(("{", "["))
    if data:
        request.body = dict(parse_qsl(data, keep_blank_values=True)) if as_form else read_loose_json(data)
    return request, as_form


def read_json_request(command: CurlCommand) -> CurlRequest:
    options = _parse_options(command.words)
    for name, message in _UNSUPPORTED.items():
        if name in options:
            raise PasteError(message)
    request, data = read_request(command), _read_data(options, command.files)
    if is_websocket_address(request.url):
        raise PasteError(
            "The command opens a WebSocket, so it holds no question. Give one message as the page sends it "
            "too: in the form “WebSocket”, or with --message FILE."
        )
    asks_in_query = re.search(r"[?&](q|query|question|message|prompt|text)=", request.url)
    if "get" in options or (asks_in_query and not data):
        raise PasteError(
            "The command is a GET with its question in the address. Auditor sends the question in a "
            "JSON body, so use the chatbot's POST request."
        )
    if not data:
        kind = "GET" if "request" not in options or request.method == "GET" else "request"
        raise PasteError(
            f"This is a {kind} with no body and no question, so probably the wrong request was copied. "
            "Copy the one that is sent when you ask the chatbot something."
        )
    if request.method not in ("POST", "PUT", "PATCH", "GET"):
        raise PasteError("The command's method (-X) is not one that asks a question, such as POST.")
    if variable := PLACEHOLDER.fullmatch(data):
        name = variable[1]
        source = "a file or another command" if name == "command_output" else f"the variable {name}"
        raise PasteError(f"The body comes from {source}. Paste its contents after -d instead.")
    if data.startswith("--"):
        raise PasteError(_UNSUPPORTED["form"])
    if re.match(r"[\w%.\[\]-]++=", data):
        raise PasteError("The command sends form fields (name=value), not JSON. Auditor can only send JSON.")
    if not data.startswith(("{", "[", '"', "//", "/*")):
        raise PasteError("The command's body is not JSON. Auditor can only send a JSON body.")
    request.body = read_loose_json(data)
    return request
