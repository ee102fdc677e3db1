import json
from base64 import urlsafe_b64encode
from dataclasses import replace
from io import StringIO
from urllib.parse import parse_qs

import pytest
from django.core.management import call_command
from django.urls import reverse

from apps.chatbots.base import GREETING
from apps.connections.lifecycle import save_connection
from apps.connections.models import ModelListing
from apps.connections.settings import Settings
from apps.projects.models import Project
from tests.support.bots import ANSWER, KEY, connect, curl, plain_bot
from tests.support.fill_in import as_shown
from tests.support.servers import Answer

SECOND = "second-9Zx8Cv7Bn6Mm5"


def dump():
    call_command("dumpdata", stdout=(out := StringIO()))
    return out.getvalue()


@pytest.fixture
def post_new(as_owner, project):
    url = reverse("new-connection", args=[project.pk])
    blank = as_shown(as_owner.get(url)) | {"authorised": "on"}
    return lambda **values: as_owner.post(url, blank | values)


def test_one_post_connects_and_no_key_is_left_readable(
    post_new, work, serve, as_owner, as_viewer, project, owner
):
    server = serve(lambda request: {"reply": ANSWER, "debug": f"{KEY} {request.path}"})
    paste = curl(f"{server.url}/?api_key={SECOND}", headers={"X-App": "storefront-web-7"})
    url = post_new(paste=paste).url
    assert "Waiting for its answer" in as_owner.get(url).text

    work()

    owner.is_staff = owner.is_superuser = True
    owner.save()
    admin = reverse("admin:connections_connection_change", args=[project.connections.get().pk])
    pages = [as_owner.get(address).text for address in (url, f"{url}edit/", admin)]
    assert ANSWER in pages[0]
    assert "Try it" not in as_viewer.get(url).text
    assert server.requests[0].path == f"/?api_key={SECOND}"
    assert not [secret for secret in (KEY, SECOND, "storefront-web-7") if secret in "".join([*pages, dump()])]


def test_filling_in_saves_nothing_and_is_not_cached(post_new, project):
    page = post_new(paste=curl(f"https://bot.example.com/?api_key={SECOND}"), fill="")
    assert "no-store" in page["Cache-Control"]
    assert (as_shown(page)["key"], as_shown(page)["secret_API_KEY"]) == (KEY, SECOND)
    assert not project.connections.exists()


def test_a_placeholder_key_is_asked_for(post_new, project):
    assert "Enter the real key" in post_new(paste=curl("https://bot.example.com", key="YOUR_API_KEY")).text
    assert not project.connections.exists()


def test_a_mistake_is_named_and_nothing_typed_is_lost(post_new, project, subtests):
    for values, message in [
        ({"paste": "fetch('/chat')"}, "This is JavaScript"),
        ({"authorised": ""}, "Confirm that you are authorised"),
        ({"body": '{"q": "Q: {{question}}"}'}, "must stand alone"),
        ({"headers": "Bearer abc"}, "Authorization: Bearer {{key}}"),
        ({"headers": "A: 1\r\na: 2"}, "there twice"),
        ({"key": "sk-abc…"}, "The key holds an ellipsis"),
        ({"answer": "a..b"}, "The path needs"),
        ({"concurrency": "0"}, "from 1 to"),
        ({"type": "platform"}, "There is no model yet"),
    ]:
        with subtests.test(message):
            page = post_new(url="https://bot.example.com", name="Typed name", **values)
            assert message in page.text
            assert (
                as_shown(page).items()
                >= ({"name": "Typed name"} | {k: v for k, v in values.items() if v}).items()
            )
            assert not project.connections.exists()


def test_saving_the_form_unchanged_changes_nothing(work, serve, actor, project, as_owner):
    server = serve(plain_bot)
    connection = connect(actor, project, curl(f"{server.url}/?token={SECOND}", headers={"X-App": "web"}))
    url = reverse("edit-connection", args=[project.pk, connection.pk])
    posted = {name: str(value).replace("\n", "\r\n") for name, value in as_shown(as_owner.get(url)).items()}

    assert as_owner.post(url, posted).status_code == 302
    work()

    connection.refresh_from_db()
    first, second = server.requests
    assert (connection.revision, connection.status) == (1, "connected")
    assert (first.path, first.headers.items(), first.body) == (
        second.path,
        second.headers.items(),
        second.body,
    )


@pytest.mark.parametrize("way", ["oauth", "login"])
def test_signing_in_from_the_form(way, post_new, work, serve):
    login, bot = serve(lambda _: {"access_token": "token-of-today"}), serve(plain_bot)
    oauth = {"oauth_url": login.url, "oauth_client_id": "qa", "oauth_client_secret": SECOND}
    pasted = {"login_paste": f"curl {login.url} -d client_id=qa -d client_secret={SECOND}"}
    post_new(url=bot.url, **(oauth if way == "oauth" else pasted))
    work()
    assert parse_qs(login.requests[0].body.decode())["client_secret"] == [SECOND]
    assert bot.requests[0].headers["Authorization"] == "Bearer token-of-today"
    assert SECOND not in dump()


def test_a_fresh_curl_replaces_an_expired_token_alone(work, serve, actor, project, as_owner):
    token = "eyJhbGciOiJIUzI1NiJ9." + urlsafe_b64encode(json.dumps({"exp": 10**9}).encode()).decode().strip(
        "="
    )
    server = serve(plain_bot)
    connection = connect(actor, project, curl(f"{server.url}/chat", key=f"{token}.c2ln"))
    url = connection.get_absolute_url()
    assert "token expired" in as_owner.get(url).text

    as_owner.post(f"{url}renew/", {"paste": curl(f"{server.url}/other", {"text": "Another?"})})
    work()

    assert "token expired" not in as_owner.get(url).text
    assert (server.requests[1].path, server.requests[1].headers["Authorization"]) == (
        "/chat",
        f"Bearer {KEY}",
    )
    assert project.connections.get().revision == 1


@pytest.mark.parametrize(("status", "offered"), [(401, True), (403, True), (404, False)])
def test_a_refused_key_leads_to_a_fresh_curl(status, offered, serve, actor, project, as_owner):
    connection = connect(actor, project, curl(serve(lambda _: Answer("No.", status)).url))
    url = connection.get_absolute_url()
    assert (f'class="button primary" href="{url}renew/"' in as_owner.get(url).text) is offered


def test_the_key_for_a_list_of_models_is_erased_after_use(work, serve, project, as_owner):
    server = serve(lambda _: {"data": [{"id": "shop-small"}]})
    as_owner.post(reverse("list-bot-models", args=[project.pk]), {"url": f"{server.url}/v1", "key": KEY})
    assert not server.requests
    assert KEY not in dump()
    work()
    listing = ModelListing.objects.get()
    assert (listing.names, listing.sealed_key) == (["shop-small"], "")
    assert (server.requests[0].path, server.requests[0].headers["Authorization"]) == (
        "/v1/models",
        f"Bearer {KEY}",
    )


def test_try_it_keeps_its_cookie_between_tasks(work, serve, actor, project, as_owner):
    server = serve(
        lambda _: Answer({"reply": "<b>Hello</b> there."}, headers={"Set-Cookie": f"sid={SECOND}"})
    )
    url = connect(actor, project, curl(server.url)).get_absolute_url() + "try/"
    for message in ("One?", "Two?"):
        as_owner.post(url, {"message": message})
        work()
    assert [request.headers["Cookie"] for request in server.requests] == [None, None, f"sid={SECOND}"]
    assert "&lt;b&gt;Hello" in as_owner.get(url).text
    assert SECOND not in dump()


def test_the_form_opens_on_the_type_that_fits(as_owner, project, subtests):
    for kind, query, opens in [
        ("chatbot", "", "custom"),
        ("chatbot", "?type=widget", "widget"),
        ("chatbot", "?type=stdio", "custom"),
        ("agent", "", "a2a"),
        ("mcp", "", "mcp"),
        ("mcp", "?type=custom", "custom"),
    ]:
        with subtests.test(kind + query):
            Project.objects.update(kind=kind)
            page = as_owner.get(reverse("new-connection", args=[project.pk]) + query)
            assert as_shown(page)["type"] == opens
            assert ("Paste a curl command" in page.text) == (opens == "custom")
            assert all(label in page.text for label in ("Website widget", "MCP server", "A2A agent"))


@pytest.fixture
def mcp_connection(actor, project):
    options = {"transport": "auto", "tools": ["search"]}
    settings = Settings(type="mcp", url="https://tools.example.com/mcp", authorised=True, options=options)
    return save_connection(actor, project, replace(settings, variables={"shop": "north"}), test=False)


def test_editing_an_mcp_server_keeps_its_ticked_tools(mcp_connection, as_owner):
    url = f"{mcp_connection.get_absolute_url()}edit/"
    page = as_owner.get(url)
    assert 'name="variables"' in page.text  # or a browser would post none
    as_owner.post(url, as_shown(page) | {"transport": "sse"})
    mcp_connection.refresh_from_db()
    assert mcp_connection.options.items() >= {"transport": "sse", "tools": ["search"]}.items()


def test_a_red_team_test_asks_for_no_prompt_of_an_mcp_server(mcp_connection, serve, actor, project, as_owner):
    chatbot = connect(actor, project, curl(serve(plain_bot).url))
    page = as_owner.get(reverse("new-red-team", args=[project.pk]))
    assert page.context["without_prompt"] == [chatbot]


def test_an_mcp_server_is_not_chatted_with(mcp_connection, as_owner, project):
    project.connections.update(status="connected")
    url = mcp_connection.get_absolute_url()
    page = as_owner.get(url).text
    assert not [words for words in (GREETING, "Try it", "add questions", "Follow-ups") if words in page]
    assert as_owner.post(f"{url}try/", {"message": "Hi?"}).status_code == 404
