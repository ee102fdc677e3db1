import pytest
from django.urls import reverse

from apps.connections.connection_test import test_now
from apps.connections.lifecycle import save_connection
from apps.connections.memory_check import request_memory_check, run_memory_check
from apps.connections.settings import Settings, settings_of
from apps.connections.types import API_TYPES, TYPES
from apps.connections.types.openai import full_address, models_address
from apps.llm.models import Usage
from apps.outbound.errors import CallFailed
from tests.chatbots.widget.sites import QUIET, chromium, lasting_browser, one_chromium, site
from tests.support.a2a_agents import agents
from tests.support.bots import ANSWER, talk
from tests.support.mcp_servers import allow, good_server, running
from tests.support.provider import Says, StandIn, error
from tests.support.sockets import socket_bot, socket_settings, tokens

__all__ = ["agents", "chromium", "lasting_browser", "one_chromium", "socket_bot"]


def settings_for(name, provider):
    own = {
        "custom": {"url": f"{provider.url}/chat/completions", "body": '{"messages": "{{conversation}}"}'},
        "openai": {"url": provider.url, "model_name": "shop"},
        "platform": {},
    }
    return Settings(type=name, authorised=True, system_prompt="Be brief.", **own[name])


@pytest.fixture
def reachable(request, serve, settings, owner):
    """The settings for something of a type, which answers ANSWER if it chats."""
    name = request.param
    if name in API_TYPES:
        (provider := StandIn(serve, ANSWER)).add_for(owner)
        yield settings_for(name, provider)
    elif name == "mcp":
        with running(good_server().streamable_http_app()) as url:
            allow(settings, url)
            yield Settings(type=name, url=url, authorised=True)
    elif name == "websocket":
        yield socket_settings(request.getfixturevalue("socket_bot")(tokens).url)
    elif name == "a2a":
        yield Settings(type=name, url=request.getfixturevalue("agents")().url, authorised=True)
    else:
        request.getfixturevalue("one_chromium")
        url = f"{serve(site(lambda _: ANSWER)).url}/plain"
        yield Settings(type=name, url=url, authorised=True, options=QUIET)


@pytest.mark.parametrize("reachable", TYPES, indirect=True)
def test_every_type_keeps_the_contract(reachable, actor, project, settings, as_owner):
    connection = test_now(save_connection(actor, project, reachable, test=False))
    assert (connection.status, connection.problem) == ("connected", "")
    kind, page = connection.connection_type, as_owner.get(connection.get_absolute_url())
    assert f"<dd>{kind.label}</dd>" in page.text
    assert {kind.main_template, kind.side_template} - {""} <= {template.name for template in page.templates}
    assert (f"Next: {kind.next_label}<" in page.text) == bool(kind.next_route)
    assert save_connection(actor, project, settings_of(connection), connection, test=False).revision == 1
    if connection.chats:
        assert (connection.test_answer, connection.carries_conversation) == (ANSWER, True)
        run_memory_check(request_memory_check(actor, connection, in_worker=False))
        connection.refresh_from_db()
        assert [turn["answer"] for turn in connection.memory_check["turns"]] == [ANSWER] * 3
        assert connection.memory == "forgets"
    if connection.url:
        settings.AUDITOR_ALLOWED_TARGETS = []
        assert test_now(connection).failure.startswith("refused address")


def test_every_type_has_a_form(project, as_owner, subtests):
    for kind in TYPES.values():
        with subtests.test(kind.name):
            page = as_owner.get(reverse("new-connection", args=[project.pk]), {"type": kind.name}).text
            assert f">{kind.heading}</h1>" in page
            assert f"authorised to test this {kind.noun}" in page
            assert all(f'name="{name}"' in page for name in kind.option_fields)
            label = kind.label if kind.form_template else "Chatbot API"
            assert f'aria-current="page"><strong>{label}</strong>' in page


@pytest.mark.parametrize("name", API_TYPES)
def test_an_api_is_sent_the_history_and_is_not_retried(name, serve, actor, project, owner):
    provider = StandIn(serve, ANSWER)
    provider.add_for(owner)
    connection = test_now(save_connection(actor, project, settings_for(name, provider), test=False))
    talk(connection, ["One?", "Two?"], ["Three?"])
    assert [call.text for call in provider.calls[2:]] == [f"One?\n{ANSWER}\nTwo?", "Three?"]
    assert provider.calls[-1].system == "Be brief." * TYPES[name].sends_system_prompt
    assert Usage.objects.count() == (4 if name == "platform" else 0)

    for status in (401, 429, 500):
        provider.script(error(status))
        before = len(provider.calls)
        with pytest.raises(CallFailed) as raised:
            talk(connection, ["One?"])
        # Whether to try again is for the run to say.
        assert (raised.value.status, len(provider.calls)) == (status, before + 1)


@pytest.mark.parametrize(("reported", "counts"), [((31, 7), (31, 7)), (None, (None, None))])
def test_a_platform_reply_has_the_reported_token_counts(reported, counts, serve, actor, project, owner):
    (provider := StandIn(serve, Says(ANSWER, tokens=reported))).add_for(owner)
    connection = save_connection(actor, project, settings_for("platform", provider), test=False)
    (reply,) = talk(connection, ["One?"])
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == counts


def test_a_platform_model_stays_when_the_projects_changes(serve, actor, project, owner):
    provider = StandIn(serve, ANSWER)
    row = provider.add_for(owner, model="first")
    connection = save_connection(actor, project, settings_for("platform", provider), test=False)
    row.model = "second"
    row.save()
    talk(connection, ["One?"])
    assert provider.calls[0].json["model"] == "first"


@pytest.mark.parametrize(
    ("typed", "chat", "models"),
    [
        ("", "/v1/chat/completions", "/v1/models"),
        ("/api/v1/", "/api/v1/chat/completions", "/api/v1/models"),
        ("/chat/completions", "/chat/completions", "/models"),
        (
            "/openai/deployments/d?api-version=1",
            "/openai/deployments/d/chat/completions?api-version=1",
            "/openai/models?api-version=1",
        ),
    ],
)
def test_an_openai_address_may_be_base_or_full(typed, chat, models):
    host = "https://ai.example.com"
    assert (full_address(host + typed), models_address(host + typed)) == (host + chat, host + models)
