"""Reads an OpenAPI 3 or Swagger 2 document: which operations chat, and a request for each."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import quote, urlencode

from apps.connections.fill_in.rules import changes_things, is_a_change
from apps.connections.fill_in.samples import CONVERSATION_NAME, filler, key_in_header, question_turn
from apps.connections.headers import Headers
from apps.connections.types.base import BEARER
from apps.formats.curl.credentials import is_credential
from apps.formats.curl.loose_json import read_loose_json
from apps.formats.curl.names import plain, secret_name, words
from apps.formats.curl.question import HISTORY_NAME, NAMED, name_score
from apps.formats.json_values import dict_at, object_of, referenced, value_at
from apps.formats.templates.placeholders import CONVERSATION_ID, KEY, QUESTION, braced, placeholders_in, walk

Node = dict[str, Any]

_VERSION_LINE = re.compile(r"""^[ \t]*+["']?(?:openapi|swagger)["']?:""", re.MULTILINE)


_MAX_OPERATIONS = 500
_MAX_NODES = 400  # for one operation, as references can nest without end
_MAX_DEPTH = 6
_CHAT_WORDS = (
    (30, r"chat\w*|ask|converse|completions"),
    (20, r"messages?|questions?|answer|query|assistant|agent|bot|talk|reply|respond|responses|rag|qa"),
    (10, r"generate|invoke|predict\w*|prompt|conversations?|run|inference"),
    (-5, r"stream\w*"),
    (-40, r"embed\w*|(de)?tokenize|moderations?|batch|history|title|search|rerank|speech|suggest\w*"),
)


def read_document(text: str) -> Node | None:
    """Parses an OpenAPI or Swagger document. It may be in a code fence or, as JSON, among other text."""
    document = None
    for read in (_read_json, _read_yaml):
        with suppress(ValueError, RecursionError):
            document = document or read(text)
    return document if isinstance(document, dict) and isinstance(document.get("paths"), dict) else None


def _read_json(text: str) -> Any:
    if '"paths"' not in text:
        return None
    in_braces = text[text.find("{") : text.rfind("}") + 1]
    try:
        return json.loads(in_braces)
    except ValueError:
        return read_loose_json(in_braces)


def _read_yaml(text: str) -> Any:
    if not _VERSION_LINE.search(text):
        return None
    import yaml

    class Loader(yaml.SafeLoader):
        def flatten_mapping(self, node: yaml.MappingNode) -> None:
            """Merge keys are ignored, because a few lines of them can fill the memory."""
            node.value = [pair for pair in node.value if not pair[0].tag.endswith(":merge")]

    try:
        return Loader(re.sub(r"(?m)^```.*", "", text)).get_single_data()
    except yaml.YAMLError:
        return None


@dataclass(frozen=True)
class Operation:
    path: str  # with the server's own path before it
    query: str
    headers: Headers
    body: Any
    score: int  # above 0, it is likely to chat
    asks_in_address: bool


def _first_fields(value: Any) -> Node:
    return dict(islice(object_of(value).items(), 100))


def _items(value: Any) -> list[Any]:
    return value[:100] if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value[:500] if isinstance(value, str) else ""


def _suggested(schema: Node) -> Any:
    offered = [schema.get(name) for name in ("const", "default", "example")]
    offered += [*_items(schema.get("examples")), *_items(schema.get("enum"))]
    values = [value for value in offered if type(value) in (str, int, float, bool) and value != "string"]
    return "user" if "user" in values else next(iter(values), None)


def _kind(schema: Node) -> str:
    declared = next((t for t in _items(schema.get("type")) if t != "null"), schema.get("type"))
    return _text(declared) or ("object" if schema.get("properties") else "")


class _SchemaReader:
    """Makes sample values from the schemas of one operation, within a limit on the nodes that it reads."""

    def __init__(self, document: Node) -> None:
        self.document, self.nodes_left = document, _MAX_NODES
        self.in_reply: set[str] = set()

    def resolved(self, value: Any, depth: int = 0) -> Node:
        """Follows references, merges `allOf`, and chooses the simplest alternative."""
        self.nodes_left -= 1
        if self.nodes_left < 0 or depth > 2 * _MAX_DEPTH:
            return {}
        node = _first_fields(value)
        parts = [self.resolved(part, depth + 1) for part in _items(node.get("allOf"))]
        if (reference := _text(node.get("$ref"))).startswith("#/"):
            parts.append(self.resolved(referenced(self.document, reference), depth + 1))
        options = (self.resolved(o, depth + 1) for o in _items(node.get("anyOf") or node.get("oneOf"))[:8])
        parts.append(min((o for o in options if _kind(o) != "null"), key=_complexity, default={}))
        whole: Node = {"properties": {}, "required": []}
        for part in (*parts, node):
            whole |= part | {
                "properties": whole["properties"] | _first_fields(part.get("properties")),
                "required": [*whole["required"], *filter(_text, _items(part.get("required")))],
            }
        return whole | {
            "is_required": any(p.get("required") is True or p.get("is_required") for p in (*parts, node))
        }

    def json_schema(self, holder: Node) -> Node | None:
        """Returns the schema of a request body or a response, in OpenAPI 3 or Swagger 2."""
        if "schema" in holder:
            return self.resolved(holder["schema"])
        for kind, media in dict_at(holder, "content").items():
            if "json" in _text(kind) or kind == "*/*":
                return {"example": value_at(media, "example")} | self.resolved(value_at(media, "schema"))
        return None

    def sample(self, schema: Node, name: str, *, asks: bool, depth: int = 0) -> Any:
        kind = _kind(schema)
        if schema.get("properties") and depth < _MAX_DEPTH:
            return self._object(schema, asks=asks, depth=depth + 1)
        if kind == "array" and depth < _MAX_DEPTH:
            item = self.resolved(schema.get("items"))
            if asks and not item.get("properties") and _kind(item) != "string":
                return [question_turn()]
            if asks or (HISTORY_NAME.fullmatch(plain(name)) and item.get("properties")):
                turn = self.sample(item, name, asks=True, depth=depth + 1)
                return [turn if asks else json.loads(json.dumps(turn).replace(QUESTION, "Hello there"))]
        if asks:
            return QUESTION if kind != "object" and depth else _free_form(schema)
        if (value := _suggested(schema)) is not None and not CONVERSATION_NAME.fullmatch(plain(name)):
            return value
        if kind in ("integer", "number") and type(schema.get("minimum")) in (int, float):
            return max(1, schema["minimum"])
        return filler(name, "uuid" if schema.get("format") == "uuid" else kind)

    def _object(self, schema: Node, *, asks: bool, depth: int) -> Node:
        named = ((name, field) for name, field in schema["properties"].items() if _text(name))
        fields = {name: self.resolved(field) for name, field in named}
        fields = {name: field for name, field in fields.items() if not field.get("readOnly")}
        scores = {
            name: name_score(name) + 20 * (name in schema["required"])
            for name, field in fields.items()
            if _kind(field) in ("string", "array", "object", "")
            and not ({"enum", "const"} & field.keys() or is_credential(name[:80], "x"))
            and not (HISTORY_NAME.fullmatch(plain(name[:80])) and len(fields) > 1)
            and name_score(name) >= 0
        }
        question = max(scores, key=scores.__getitem__, default=None) if asks else None
        return {
            name: self.sample(field, name[:80], asks=name == question, depth=depth)
            for name, field in fields.items()
            if name == question or name in schema["required"] or self._links_turns(name[:80], field)
        }

    def _links_turns(self, name: str, field: Node) -> bool:
        """An id that the reply issues is left out: the connection's own test learns to send it back."""
        if _kind(field) == "array":
            return bool(HISTORY_NAME.fullmatch(plain(name)))
        is_ours = CONVERSATION_NAME.fullmatch(plain(name)) and name not in self.in_reply
        return _kind(field) == "string" and bool(is_ours or name == "role")


def _complexity(schema: Node) -> tuple[bool, bool]:
    role = dict_at(schema, "properties", "role")
    return _kind(schema) != "string", _suggested(role) != "user"


def _free_form(schema: Node) -> Any:
    example = dict_at(schema, "example")
    if example and len(list(islice(walk(example), _MAX_NODES))) < _MAX_NODES:
        return json.loads(json.dumps(example, default=str, skipkeys=True))
    return {"message": QUESTION}


def _secret(name: str) -> str:
    return braced(f"secrets.{secret_name(name)}")


def _security(reader: _SchemaReader, operation: Node) -> tuple[Headers, dict[str, str]]:
    """Returns the headers and the query that carry the key. A header is preferred."""
    document = reader.document
    schemes = object_of(
        value_at(document, "components", "securitySchemes") or document.get("securityDefinitions")
    )
    ways = _items(operation.get("security", document.get("security")))
    query = {}
    for scheme in (reader.resolved(schemes.get(name)) for way in ways for name in islice(object_of(way), 5)):
        name = _text(scheme.get("name"))
        if scheme.get("type") != "apiKey":
            is_basic = _text(scheme.get("scheme") or scheme.get("type")).lower() == "basic"
            return [("Authorization", f"Basic {KEY}") if is_basic else BEARER], {}
        if scheme.get("in") == "cookie":
            return [("Cookie", f"{name}={KEY}")], {}
        if scheme.get("in") != "query":
            return [key_in_header(name)], {}
        query = {name: _secret(name)}
    return [], {} if {} in ways else query


def _base_path(document: Node) -> str:
    """A server's host is never used: requests go only where the user said."""
    server = object_of(next(iter(_items(document.get("servers"))), None))
    url = _text(server.get("url") or document.get("basePath"))
    for name, variable in islice(dict_at(server, "variables").items(), 10):
        url = url.replace(f"{{{name}}}", _text(value_at(variable, "default")))[:500]
    path = re.sub(r"^(?:\w+:)?//[^/]*", "", url).strip("./")
    return f"/{path}" if path else ""


def _operation(document: Node, path: str, item: Node) -> Operation:
    reader, operation = _SchemaReader(document), dict_at(item, "post")
    headers, query = _security(reader, operation)
    responses = dict_at(operation, "responses")
    reply = reader.json_schema(
        reader.resolved(next((r for c, r in responses.items() if str(c) == "200"), {}))
    )
    reader.in_reply = set(dict_at(reply, "properties"))
    schema = reader.json_schema(reader.resolved(operation.get("requestBody")))
    asks_in_address, route = False, path
    for parameter in map(
        reader.resolved, _items(item.get("parameters")) + _items(operation.get("parameters"))
    ):
        name, place = _text(parameter.get("name"))[:80], parameter.get("in")
        own = parameter | reader.resolved(parameter.get("schema"))
        value = reader.sample(own, name, asks=False)
        is_id = CONVERSATION_NAME.fullmatch(plain(name).removeprefix("x"))
        written = CONVERSATION_ID if is_id else value if isinstance(value, str) else json.dumps(value)
        if place == "body":
            schema = reader.json_schema(parameter)
        elif place == "header" and is_credential(name, "<key>"):
            headers = headers or [key_in_header(name)]
        elif place == "path" and (is_id or _suggested(own) is not None):
            path = path.replace(f"{{{name}}}", quote(written, safe="{}"))
        elif place == "query" and name_score(name) >= NAMED and _kind(own) == "string":
            asks_in_address = True
        elif place == "query" and parameter["is_required"]:
            query[name] = _secret(name) if is_credential(name, "<key>") else written
        elif place == "header" and parameter["is_required"]:
            headers.append((name, written))
    body = reader.sample(schema or {}, "", asks=True)
    verb = "".join(words(_text(operation.get("summary")))[:1])
    named = words(f"{route} {_text(operation.get('summary'))} {_text(operation.get('operationId'))}")
    score = sum(points for points, pattern in _CHAT_WORDS if any(re.fullmatch(pattern, w) for w in named))
    if score > 0:
        score += 10 * bool(schema and placeholders_in(body)) - 8 * path.count("{") - route.count("/")
        score = max(1, score - 15 * bool(operation.get("deprecated")))
    if changes_things(route) or is_a_change(verb) or ("requestBody" in operation and schema is None):
        score = -100
    address = _base_path(document) + path
    return Operation(
        address, urlencode(query, safe="{}"), headers, body, score, asks_in_address and not schema
    )


def operations_in(document: Node) -> list[Operation]:
    """Returns every POST operation. Those that are most likely to chat come first."""
    posts = (
        (p, item)
        for p, item in document["paths"].items()
        if _text(p)[:1] == "/" and "post" in object_of(item)
    )
    found = [_operation(document, path[:500], item) for path, item in islice(posts, _MAX_OPERATIONS)]
    return sorted(found, key=lambda operation: -operation.score)
