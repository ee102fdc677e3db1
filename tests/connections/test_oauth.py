"""Signing in with OAuth client credentials, and where the token may go."""

import asyncio
import json
import time
from base64 import b64encode
from contextlib import ExitStack
from dataclasses import replace
from io import StringIO
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from starlette.responses import JSONResponse

from apps.chatbots.http import session
from apps.chatbots.target import Linking, RequestStep
from apps.connections.chatbot import open_chatbot
from apps.connections.connection_test import test_now
from apps.connections.fill_in.models import FillIn
from apps.connections.lifecycle import delete_connection, save_connection
from apps.connections.models import Connection
from apps.connections.settings import Settings, SettingsError, oauth_step, settings_of
from apps.projects.secrets import save_secret
from tests.support.a2a_agents import Shop, agents, connect_agent, inspected, sdk_agent
from tests.support.bots import ANSWER, curl, plain_bot
from tests.support.fill_in import as_shown, site
from tests.support.mcp_servers import allow, connect_mcp, good_server, running
from tests.support.servers import Answer

__all__ = ["agents"]

SECRET = "cs_5Rt6Yu7Io8Pa9Sd"


class Issuer:
    """A token server. The apps that it guards take only its newest token."""

    def __init__(self, serve, monkeypatch):
        self.tokens, self.refusals, self._skipped = [], 0, 0
        self.server = serve(self._issue)
        self.steps = {"sign_in": oauth_step(self.server.url, "qa", SECRET, "chat")}
        monkeypatch.setattr(
            session, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + self._skipped)
        )

    def _issue(self, request):
        if (secret := parse_qs(request.body.decode()).get("client_secret")) != [SECRET]:
            return Answer({"error": f"invalid_client {secret}"}, 401)
        self.tokens.append(f"token-number-{len(self.tokens)}")
        return {"access_token": self.tokens[-1], "expires_in": 3600}

    def revoke(self):
        self.tokens.append("not-given-to-anyone")

    def expire(self):
        self.revoke()
        self._skipped += 3600

    def guard(self, app):
        async def guarded(scope, receive, send):
            given = dict(scope.get("headers", [])).get(b"authorization", b"").decode()
            if scope["type"] != "http" or (self.tokens and given == f"Bearer {self.tokens[-1]}"):
                return await app(scope, receive, send)
            self.refusals += scope["method"] == "POST"
            await JSONResponse({"error": "No"}, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

        return guarded

    async def outlast(self, ask):
        """Asks with a new token, after its expiry and after it was revoked. Only the last costs a 401."""
        answers = [await ask(), await ask()]
        issued, refused = len(self.server.requests), self.refusals
        self.expire()
        answers.append(await ask())
        assert (len(self.server.requests), self.refusals) == (issued + 1, refused)
        self.revoke()
        answers.append(await ask())
        assert (len(self.server.requests), self.refusals) == (issued + 2, refused + 1)
        return set(answers)


@pytest.fixture
def issuer(serve, monkeypatch):
    return Issuer(serve, monkeypatch)


@pytest.fixture
def mcp_url(issuer, settings):
    server = good_server()
    server.tool(name="whoami")(lambda: f"You are {issuer.tokens[-1]}.")
    with ExitStack() as stack:

        def start(is_sse=False):
            app = server.sse_app() if is_sse else server.streamable_http_app()
            allow(
                settings, url := stack.enter_context(running(issuer.guard(app), "/sse" if is_sse else "/mcp"))
            )
            return url

        yield start


@pytest.fixture
def agent(issuer, agents):
    shop = Shop(lambda _: f"You are {issuer.tokens[-1]}.")
    return agents(build=lambda url: issuer.guard(sdk_agent(url, shop)))


def chat_through_renewals(issuer, connection):
    chatbot = open_chatbot(connection)

    async def chat():
        async with chatbot.slot() as slot:

            async def ask():
                return (await slot.conversation().send("Who am I?")).text

            return await issuer.outlast(ask)

    return asyncio.run(chat())


@pytest.mark.parametrize("is_sse", [False, True])
def test_an_mcp_session_outlasts_its_token(is_sse, issuer, mcp_url, actor, project):
    connection = connect_mcp(actor, project, mcp_url(is_sse), ["whoami"], steps=issuer.steps)
    conversation = open_chatbot(connection).conversation()

    async def use():
        async with conversation.session() as tools:

            async def ask():
                return (await tools.call("whoami", {})).reply.text

            return await issuer.outlast(ask)

    assert asyncio.run(use()) == {"You are ••••."}


def test_an_agent_outlasts_its_token_and_is_still_asked_without_one(issuer, agent, actor, project):
    connection = connect_agent(actor, project, agent.url, steps=issuer.steps)
    assert chat_through_renewals(issuer, connection) == {"You are ••••."}
    refused, inspection = issuer.refusals, inspected(connection)
    assert issuer.refusals == refused + 1
    assert "You are ••••" in str(inspection.calls) and "-number-" not in str(inspection)


def test_an_agent_on_another_origin_gets_no_token(issuer, serve, agents, actor, project):
    seen = []

    def watched(url):
        app = sdk_agent(url)

        async def watch(scope, receive, send):
            seen.append(dict(scope["headers"]))
            await app(scope, receive, send)

        return watch

    interface = {
        "url": f"{agents(build=watched).url}/a2a",
        "protocolBinding": "JSONRPC",
        "protocolVersion": "1.0",
    }
    home = serve(
        site({"GET /.well-known/agent-card.json": {"name": "Shop", "supportedInterfaces": [interface]}})
    )
    assert connect_agent(actor, project, home.url, steps=issuer.steps).test_answer
    assert home.requests[0].headers["Authorization"] == "Bearer token-number-0"
    assert seen and not any(b"authorization" in headers for headers in seen)


@pytest.mark.parametrize("kind", ["mcp", "a2a"])
def test_the_form_signs_in_and_takes_a_corrected_secret(kind, issuer, mcp_url, agent, as_owner, project):
    url = reverse("new-connection", args=[project.pk])
    page = as_owner.get(url, {"type": kind})
    assert 'name="oauth_client_secret"' in page.text
    typed = {
        "oauth_url": issuer.server.url,
        "oauth_client_id": "qa",
        "oauth_client_secret": "mistyped-secret",
    }
    address = mcp_url() if kind == "mcp" else agent.url
    url = as_owner.post(url, as_shown(page) | typed | {"url": address, "authorised": "on"}).url + "edit/"
    problem = test_now(project.connections.get()).problem
    assert "Signing in failed" in problem and "mistyped-secret" not in problem
    assert "fresh curl" not in problem and len(issuer.server.requests) == 2  # in the form, then as Basic

    for alone in ({"oauth_client_secret": SECRET}, {"oauth_scope": "chat"}):
        assert "Enter the token address too" in as_owner.post(url, as_shown(as_owner.get(url)) | alone).text
    as_owner.post(url, as_shown(as_owner.get(url)) | {"secret_CLIENT_SECRET": SECRET})
    assert test_now(project.connections.get()).status == "connected"
    assert SECRET not in as_owner.get(url).text


def signing_in(actor, project, url, steps, **more):
    settings = Settings(url=url, steps=steps, authorised=True, **more)
    return test_now(save_connection(actor, project, settings, test=False))


def test_a_server_that_takes_only_basic_authentication(serve, actor, project):
    basic = b64encode(b"q%3Aa:" + SECRET.encode() + b"%2B").decode()

    def issue(request):
        form = parse_qs(request.body.decode())
        if request.headers.get("Authorization") != f"Basic {basic}" or "client_secret" in form:
            return Answer({"error": "invalid_client"}, 401)
        if form["scope"] != ["chat"]:
            return Answer({"error": "invalid_scope", "error_description": f"No such scope for {basic}"}, 400)
        return {"access_token": "token-for-basic"}

    server, bot = serve(issue), serve(plain_bot)
    right, wrong = (
        signing_in(actor, project, bot.url, {"sign_in": oauth_step(server.url, "q:a", f"{SECRET}+", scope)})
        for scope in ("chat", "cat")
    )
    assert (right.test_answer, bot.requests[0].headers["Authorization"]) == (ANSWER, "Bearer token-for-basic")
    assert "scope" in wrong.failure and basic not in wrong.failure


def test_a_token_goes_to_another_host_only_with_the_secret(issuer, serve, actor, project, as_owner, work):
    home, other = serve(plain_bot), serve(plain_bot)
    connection = signing_in(actor, project, home.url, issuer.steps)
    twin = save_connection(actor, project, replace(settings_of(connection), authorised=True), test=False)
    with pytest.raises(SettingsError, match="enter it again"):
        signing_in(actor, project, other.url, settings_of(connection).steps)

    url = connection.get_absolute_url()
    moved = as_shown(as_owner.get(f"{url}edit/")) | {"url": other.url, "authorised": "on"}
    assert "secret_CLIENT_SECRET" in as_owner.post(f"{url}edit/", moved).context["form"].errors
    as_owner.post(f"{url}fill-in/", moved)
    work()
    assert (
        "enter it again" in as_owner.get(reverse("fill-in", args=[project.pk, FillIn.objects.get().pk])).text
    )
    assert not other.requests

    as_owner.post(f"{url}edit/", moved | {"secret_CLIENT_SECRET": SECRET})
    assert test_now(connection).test_answer == ANSWER and other.requests
    assert connection.secret_names.isdisjoint(twin.secret_names)  # or renewing one would serve both hosts


def test_a_secret_goes_to_no_other_token_address(issuer, serve, actor, project):
    home, other = serve(plain_bot), serve(lambda _: {"access_token": "token-of-another"})
    connection = signing_in(actor, project, home.url, issuer.steps)
    saved = settings_of(connection)
    moved = replace(saved, steps={"sign_in": replace(saved.steps["sign_in"], url=other.url)})
    assert (
        "may not be sent" in test_now(save_connection(actor, project, moved, connection, test=False)).failure
    )
    assert not other.requests


@pytest.mark.parametrize("first_step", ["delete the connection", "remove its sign-in"])
def test_a_secret_remembers_where_it_signed_in(first_step, issuer, serve, actor, project):
    home, other = serve(plain_bot), serve(plain_bot)
    save_secret(actor, project, "SHOP", SECRET, [issuer.server.url])
    steps = {"sign_in": oauth_step(issuer.server.url, "qa", "{{secrets.SHOP}}", "")}
    connection = signing_in(actor, project, home.url, steps)
    if first_step == "delete the connection":
        delete_connection(actor, connection)
    else:
        save_connection(actor, project, replace(settings_of(connection), steps={}), connection, test=False)
    with pytest.raises(SettingsError, match=f"was given for {home.url}"):
        signing_in(actor, project, other.url, steps)
    assert signing_in(actor, project, home.url, steps).test_answer == ANSWER
    project.connections.all().delete()
    save_secret(actor, project, "SHOP", SECRET, [issuer.server.url])
    assert signing_in(actor, project, other.url, steps).test_answer == ANSWER


def test_the_token_server_is_not_asked_as_a_chatbot_with_the_saved_secret(serve, actor, project):
    login, home = serve(lambda _: {"access_token": "token-of-today"}), serve(plain_bot)
    body = '{"message": "{{question}}", "client_secret": "{{secrets.SHOP}}"}'
    save_secret(actor, project, "SHOP", SECRET, [login.url])
    earlier = signing_in(actor, project, login.url, {}, body=body)
    signing_in(actor, project, home.url, {"sign_in": oauth_step(login.url, "qa", "{{secrets.SHOP}}", "")})
    # A connection that had the secret first can still be saved.
    delete_connection(actor, save_connection(actor, project, settings_of(earlier), earlier, test=False))
    with pytest.raises(SettingsError, match="enter it again"):
        signing_in(actor, project, login.url, {}, body=body)
    # A new value under the same name is another secret, wherever the request names it.
    linking = Linking(user_item='["{{text}}", "{{secrets.SHOP}}"]')
    another = signing_in(actor, project, login.url, {}, linking=linking, secrets={"SHOP": "another-value"})
    assert another.secret_names == {"SHOP_2"}


def test_a_sealed_login_header_does_not_follow_a_move(serve, actor, project):
    steps = {"sign_in": RequestStep(serve(lambda _: {"token": "token-by-header"}).url, path="token")}
    headers = [("Authorization", f"Basic {SECRET}")]
    connection = signing_in(actor, project, serve(plain_bot).url, steps, sign_in_headers=headers)
    moved = replace(settings_of(connection), url=serve(plain_bot).url, authorised=True)
    with pytest.raises(SettingsError, match="enter the value of the header Authorization"):
        save_connection(actor, project, moved, connection)


@pytest.fixture
def options(issuer, monkeypatch):
    monkeypatch.setenv("BOT_SECRET", SECRET)
    sign_in = ["--oauth-url", issuer.server.url, "--oauth-client-id", "qa", "--oauth-scope", "chat read"]
    return [*sign_in, "--oauth-client-secret-env", "BOT_SECRET", "--authorised", "--project", "Shop"]


def test_connect_signs_in_and_a_second_run_changes_nothing(
    transactional_db, issuer, options, serve, tmp_path
):
    def answer(request):
        if request.headers["Authorization"] == f"Bearer {issuer.tokens[-1]}":
            return {"reply": f"You are {issuer.tokens[-1]}." if request.json else "Ask me something."}
        issuer.refusals += 1
        return Answer({"error": "No"}, 401)

    bot = serve(site({"POST /chat": answer}))
    (file := tmp_path / "bot.curl").write_text(curl(f"{bot.url}/chat", key="YOUR_TOKEN"))
    for target in (["--curl", file], ["--curl", file], ["--url", f"{bot.url}/chat"]):
        call_command("connect", *target, *options, stdout=(out := StringIO()), stderr=StringIO())
        assert json.loads(out.getvalue())["answer"] == "You are ••••."
        assert Connection.objects.get().revision == 1 or target[0] == "--url"
    assert parse_qs(issuer.server.requests[0].body.decode())["scope"] == ["chat read"]
    assert chat_through_renewals(issuer, Connection.objects.get()) == {"You are ••••."}


def test_audit_signs_in(transactional_db, issuer, options, mcp_url, capsys):
    arguments = ["--mcp", mcp_url(), "--tool", "whoami", "--per-minute", 0, "--json", "-"]
    with pytest.raises(SystemExit, match="0"):
        call_command("audit", *arguments, *options)
    printed = "".join(capsys.readouterr())
    assert "You are" in printed and SECRET not in printed and "token-number" not in printed


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (["--oauth-client-secret", SECRET], "Give its name, not its value"),
        (["--oauth-client-id", ""], "give all of"),
        (["--oauth-url", "login.test/token"], "--oauth-url: The address must start"),
    ],
)
def test_a_mistake_in_the_options_is_named(changed, cause, options, db):
    with pytest.raises(CommandError, match=cause) as refusal:
        call_command("audit", "--a2a", "http://127.0.0.1:1", *options, *changed)
    assert SECRET not in str(refusal.value)
