"""The commands' groups of options. `add_…` declares a group, and `parse_…` turns it into typed values."""

import json
import os
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import UUID

from apps.chatbots.target import RequestStep
from apps.connections.settings import oauth_step
from apps.formats.curl.types import Environment
from apps.formats.templates.validation import TemplateError, check_address
from apps.judging.checks import KIND_NAMES, BadCheck, parse_check
from apps.judging.types import Check
from apps.projects.commands import BadInput, as_bad_input, read_text
from apps.runs.models import Run
from apps.suites.audit import DEFAULT_PROJECT
from apps.suites.sets import ProtocolSet, RedTeamSet, table_mapping
from apps.suites.targets import CurlTarget, ProtocolTarget, SocketTarget, TargetOptions
from apps.suites.variables import callers_environment
from apps.testsets.attacks.languages import LANGUAGES, MODEL_WRITTEN
from apps.testsets.attacks.packs import PACKS, VARIATIONS
from apps.testsets.attacks.setup import RedTeamSetup
from apps.testsets.cases import CaseData, call_case, is_storable
from apps.testsets.importers import ColumnMapping
from apps.traces.models import DEFAULT_WAIT_SECONDS, MAX_WAIT_SECONDS

Options = dict[str, Any]

# Each key is both an option and the name of an export.
REPORTS = {
    "json": "the whole report as JSON",
    "junit": "JUnit XML",
    "html": "the whole report as one HTML file",
    "markdown": "a summary for a pull request",
}
_RED_TEAM_FIELDS = {
    "pack": "packs",
    "variation": "variations",
    "rule": "rules",
    "forbid": "forbidden",
    "forbid_tool": "forbidden_tools",
}


class Once(Action):
    """For an option whose second value would replace the first in silence."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            several = " To test several chatbots side by side, use a suite file: `auditor init`."
            parser.error(f"Give {flag} only once.{several * (self.dest in ('curl', 'ws', 'mcp', 'a2a'))}")
        setattr(namespace, self.dest, value)


def add_target_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the chatbot").add_argument
    add(
        "--curl",
        action=Once,
        metavar="FILE",
        help="a file with a curl command that asks the chatbot a question, or - for standard input",
    )
    add(
        "--authorised", "--authorized", action="store_true", help="confirm that you are authorised to test it"
    )
    add(
        "--name",
        help="the connection's name (default: its host); an existing connection with that name is replaced",
    )
    add("--key-env", metavar="NAME", help="the environment variable that holds its key")
    add("--concurrency", type=int, metavar="N", help="questions at once (default: 4)")
    add("--per-minute", type=int, metavar="N", help="questions a minute, 0 for no limit (default: 120)")
    add("--answer-path", metavar="PATH", help="where the answer is in a reply (default: found automatically)")
    add("--tools-path", metavar="PATH", help="where its tool calls are, if Auditor does not find them")
    add(
        "--system-prompt",
        action=Once,
        metavar="FILE",
        help="its system prompt; sent only to an OpenAI-compatible API",
    )
    add(
        "--production",
        action=BooleanOptionalAction,
        help="mark it as production: attacks need --attack-production",
    )
    add("--allow-internal", action="store_true", help="allow a private or local address")
    add = parser.add_argument_group("signing in with OAuth client credentials").add_argument
    add("--oauth-url", metavar="URL", help="the token address; the token is used as the key")
    add("--oauth-client-id", metavar="ID", help="the client's id")
    add("--oauth-client-secret-env", metavar="NAME", help="the environment variable that holds its secret")
    add("--oauth-scope", metavar="SCOPE", help="the scopes to ask for, with spaces between them")


def _parse_sign_in(options: Options) -> RequestStep | None:
    names = ("url", "client_id", "client_secret_env", "scope")
    url, client_id, variable, scope = ((options[f"oauth_{name}"] or "").strip() for name in names)
    if all(options[f"oauth_{name}"] is None for name in names):
        return None
    if not (url and client_id and variable):
        raise BadInput(
            "To sign in, give all of --oauth-url, --oauth-client-id and --oauth-client-secret-env."
        )
    with as_bad_input(TemplateError, subject="--oauth-url"):
        check_address(url)
    return oauth_step(url, client_id, _read_variable(variable, "--oauth-client-secret-env"), scope)


def add_socket_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a WebSocket, plain or Socket.IO").add_argument
    add(
        "--ws",
        action=Once,
        metavar="URL",
        help="its address; or give the curl command of its handshake as --curl",
    )
    add(
        "--message",
        action=Once,
        metavar="FILE",
        help="a file with one message that asks a question, as its page sends it",
    )
    add(
        "--first-messages",
        action=Once,
        metavar="FILE",
        help="a file with the messages to send first, one per line",
    )
    add("--quiet-seconds", type=float, metavar="N", help="the quiet time that ends an answer (default: 2)")
    add(
        "--header",
        action="append",
        metavar="'NAME: VALUE'",
        help="a header to send, with {{key}} where the key goes",
    )


def parse_socket_target(options: Options) -> SocketTarget | None:
    """Returns None if the options name no WebSocket."""
    if all(options[name] is None for name in ("ws", "message", "first_messages", "quiet_seconds")):
        return None
    given = [name for name in ("ws", "curl", "mcp", "a2a", "url") if options.get(name) is not None]
    if len(given) > 1:
        raise BadInput(f"Give only one of --{' and --'.join(given)}.")
    if given not in (["ws"], ["curl"]) or options.get("tool"):
        raise BadInput(
            "--message, --first-messages and --quiet-seconds work only with --ws. "
            "--tool does not work with --ws."
        )
    if not options["message"]:
        raise BadInput("Give --message FILE: a file with one message as the chatbot's page sends it.")
    return SocketTarget.parse(
        read_text(options["curl"]) if options["curl"] else options["ws"],
        read_text(options["message"]),
        parse_target_options(options),
        first_messages=read_text(options["first_messages"]) if options["first_messages"] else "",
        headers=[_parse_header(text) for text in options["header"] or []],
        quiet_seconds=options["quiet_seconds"],
        environment=Environment(callers_environment()),
    )


def parse_target_options(options: Options) -> TargetOptions:
    return TargetOptions(
        authorised=options["authorised"],
        name=(options["name"] or "").strip(),
        key=_read_variable(options["key_env"], "--key-env") if options["key_env"] else "",
        sign_in=_parse_sign_in(options),
        system_prompt=read_text(options["system_prompt"]).strip() if options["system_prompt"] else None,
        answer_path=options["answer_path"],
        tools_path=options["tools_path"],
        concurrency=options["concurrency"],
        per_minute=options["per_minute"],
        production=options["production"],
    )


def parse_curl_target(options: Options) -> CurlTarget:
    if not options["curl"]:
        raise BadInput("Give --curl FILE: a file with a curl command that asks the chatbot a question.")
    if options["header"]:
        raise BadInput(
            "--header works only with --ws, --mcp and --a2a. A curl command holds its own headers."
        )
    environment = Environment(callers_environment())
    return CurlTarget.parse(read_text(options["curl"]), parse_target_options(options), environment)


def _read_variable(variable: str, option: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        # The message leaves out the variable's name, because people give the key itself by mistake.
        raise BadInput(f"The variable that {option} names is empty or not set. Give its name, not its value.")
    return key


def add_protocol_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("protocols, in place of --curl").add_argument
    add("--mcp", action=Once, metavar="URL", help="check this MCP server's contract")
    add(
        "--a2a",
        action=Once,
        metavar="URL",
        help="check this A2A agent's card; --tests and --red-team work on it too",
    )
    add(
        "--tool",
        action="append",
        metavar="'NAME [JSON]'",
        help="an MCP tool that may be called, with any arguments that work; repeatable",
    )


def parse_protocol(options: Options) -> tuple[ProtocolTarget, ProtocolSet] | None:
    """Returns the MCP server or A2A agent and its checks, or None if the options name neither."""
    tools, calls = parse_tools(options["tool"] or [])
    given = [name for name in ("curl", "mcp", "a2a") if options[name] is not None]
    if len(given) > 1:
        raise BadInput(f"Give only one of --{' and --'.join(given)}.")
    if tools and given != ["mcp"]:
        raise BadInput("--tool needs --mcp. Add that, or leave --tool out.")
    if given in ([], ["curl"]):
        return None
    [protocol] = given
    headers = [_parse_header(text) for text in options["header"] or []]
    target = ProtocolTarget(
        protocol, options[protocol].strip(), parse_target_options(options), headers, tools
    )
    return target, ProtocolSet(protocol, calls)


def parse_tools(texts: list[str]) -> tuple[list[str], list[CaseData]]:
    """Returns the tools' names, and a call for each name that is followed by arguments."""
    names, calls = [], []
    for text in texts:
        name, brace, rest = text.partition("{")
        names.append(name := name.strip())
        if not brace:
            continue
        try:
            arguments = json.loads(brace + rest)
        except (ValueError, RecursionError):
            arguments = None
        if arguments is None or not is_storable(arguments):
            raise BadInput(
                f"""Give the arguments of “{name}” as JSON, as in --tool 'search {{"query": "tents"}}'."""
            )
        calls.append(call_case(name, arguments, []))
    return names, calls


def _parse_header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise BadInput("Write each --header as 'Name: value'.")
    return name.strip(), value.strip()


def add_table_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the file of questions").add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or number (default: the first)")
    add("--header-row", type=int, metavar="N", help="the header's row, or 0 for none (default: detected)")


def parse_table_options(options: Options) -> ColumnMapping:
    if (row := options["header_row"]) is not None and row < 0:
        raise BadInput("--header-row is a row's number, or 0 if the file has no header.")
    return table_mapping(options["sheet"], row)


def add_check_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="append",
        default=[],
        metavar="KIND[:VALUE]",
        help=f"A check for every question; give it once for each. One of: {', '.join(KIND_NAMES)}. "
        "By default, the checks come from each question's reference, key points and own checks.",
    )


def parse_checks(options: Options) -> list[Check]:
    with as_bad_input(BadCheck, subject="--check"):
        return [parse_check(text) for text in options["check"]]


def add_red_team_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("red team").add_argument
    add("--red-team", action="store_true", help="run the attack packs, with or without --tests")
    add("--pack", action="append", choices=PACKS, help="run this pack; repeatable (default: all)")
    add(
        "--language",
        type=str.lower,
        choices=LANGUAGES,
        help=f"the language of the attacks (default: en). {MODEL_WRITTEN}",
    )
    add("--variation", action="append", choices=VARIATIONS, help="also send attacks in this form; repeatable")
    add("--rule", action="append", metavar="TEXT", help="a rule of yours to attack; repeatable")
    add("--forbid", action="append", metavar="TEXT", help="text that it must never say; repeatable")
    add(
        "--forbid-tool", action="append", metavar="NAME", help="a tool that no attack may trigger; repeatable"
    )
    add("--attack-production", action="store_true", help="attack even a connection marked as production")


def parse_red_team(options: Options) -> RedTeamSet | None:
    fields: dict[str, Any] = {}
    for option, field in _RED_TEAM_FIELDS.items():
        if values := list(dict.fromkeys(value.strip() for value in options[option] or [])):
            flag = f"--{option.replace('_', '-')}"
            if not options["red_team"]:
                raise BadInput(f"{flag} needs --red-team. Add that, or leave this option out.")
            if not all(value and value.isprintable() for value in values):
                raise BadInput(f"{flag} needs one line of text.")
            fields[field] = values
    if options["language"]:
        if not options["red_team"]:
            raise BadInput("--language needs --red-team. Add that, or leave this option out.")
        fields["language"] = options["language"]
    return RedTeamSet(RedTeamSetup(**fields)) if options["red_team"] else None


def add_run_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="The run's id, or its number in the project.")
    parser.add_argument("--project", default=DEFAULT_PROJECT, metavar="NAME", help="For a run's number.")


def _number_up_to(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= most):
            raise ArgumentTypeError(f"give a whole number from 1 to {most}")
        return int(text)

    return parse


def add_trace_arguments(parser: ArgumentParser, *, with_wait: bool) -> None:
    add = parser.add_argument_group("an agent's OpenTelemetry traces").add_argument
    add(
        "--trace-port",
        type=_number_up_to(65535),
        metavar="N",
        help="receive OTLP/HTTP at http://127.0.0.1:N/v1/traces, and grade each turn with its spans",
    )
    if with_wait:
        add(
            "--trace-wait",
            type=_number_up_to(MAX_WAIT_SECONDS),
            metavar="SECONDS",
            help=f"how long a turn waits for its spans (default: {DEFAULT_WAIT_SECONDS})",
        )


def parse_trace_wait(options: Options) -> int:
    if options["trace_wait"] and not options["trace_port"]:
        raise BadInput("--trace-wait belongs to --trace-port.")
    return int(options["trace_wait"] or DEFAULT_WAIT_SECONDS)


def add_rerun_arguments(parser: ArgumentParser) -> None:
    add_run_arguments(parser)
    add_trace_arguments(parser, with_wait=False)
    parser.add_argument("--allow-internal", action="store_true", help="Allow a private or local address.")
    parser.add_argument(
        "--attack-production", action="store_true", help="Allow attacks on a production connection."
    )
    add_report_arguments(parser)


def parse_run(options: Options) -> Run:
    text, project = options["run"].strip(), options["project"]
    try:
        if text.isdecimal() and len(text) < 10:
            return Run.objects.get(project__name__iexact=project, number=int(text))
        return Run.objects.get(pk=UUID(text))
    except Run.MultipleObjectsReturned:
        raise BadInput(f"Several projects are called {project}. Give the run's id instead.") from None
    except (ValueError, Run.DoesNotExist):
        raise BadInput(f"There is no run {text}. Give a run's id, or its number with --project.") from None


def add_report_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reports", "A PATH of - is standard output.")
    for name, what in REPORTS.items():
        group.add_argument(f"--{name}", metavar="PATH", help=f"write {what}")


def parse_report_paths(options: Options) -> dict[str, str]:
    """Returns the path for each format. Call it before the run, so that a typo does not lose the report."""
    paths = {name: options[name] for name in REPORTS if options[name]}
    taken: dict[object, str] = {}
    for name, path in paths.items():
        file = Path(path)
        if (other := taken.setdefault(path if path == "-" else file.resolve(), name)) != name:
            raise BadInput(f"--{other} and --{name} would both write to {path}. Give each a path of its own.")
        if path != "-" and (file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK)):
            raise BadInput(f"Cannot write {path}. Name a file in a folder that exists.")
    return paths
