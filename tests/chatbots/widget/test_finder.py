"""Differently built widgets, each found with no selector given and then held to whole conversations."""

import time

import pytest

from apps.chatbots.base import GREETING
from apps.llm.models import Usage
from tests.chatbots.widget.sites import PLAIN, connect_widget, reply_to, site
from tests.support.bots import talk
from tests.support.provider import StandIn, error

pytestmark = [pytest.mark.usefixtures("one_chromium"), pytest.mark.sqlite_is_enough]


def with_a_pause(request):
    text = reply_to(request.json["question"], request.json["turn"])
    yield text[:16]
    time.sleep(0.7)
    yield text[16:]


@pytest.mark.parametrize("page", ["corner", "framed", "streamed", "unnamed"])
def test_a_widget_is_found_and_read_whole(page, serve, actor, project, chromium, settings):
    settings.AUDITOR_REQUEST_SECONDS = 20  # the finder's waits are fractions of it
    server = serve(site(with_a_pause) if page == "streamed" else site())
    query = f"?frame=http://localhost:{serve(site()).port}/menu" if page == "framed" else ""
    # On a busy machine, its typing dots may be drawn late. Its pause is still longer than this.
    options = {"quiet_seconds": 0.6} if page == "unnamed" else {}
    connection = connect_widget(actor, project, f"{server.url}/{page}{query}", options)
    assert (connection.problem, connection.test_answer) == ("", reply_to(GREETING, 1))

    turns = ["Do you ship **abroad**?", "Do you ship **abroad**?"]
    replies = talk(connection, turns)
    assert [reply.text for reply in replies] == [reply_to(turns[0], 1), reply_to(turns[1], 2)]
    assert not {"/typed", "/accepted"} & {sent.path for sent in server.requests}
    assert chromium == []  # it asked for nothing of its own accord


FORMS = """<title>Help</title><script>oninput = () => fetch('/typed')</script>
<div><div><div><div><input placeholder='How can we help? Ask a question'></div></div></div></div>
<input type=search placeholder='Ask the assistant'>
<form action=/contact><textarea placeholder='Chat message'></textarea></form>
<div class=chat><input type=email><textarea placeholder='Your chat message'></textarea></div>
<form><input id=user placeholder='Chat name'><input type=password></form>"""


def test_no_other_form_is_typed_in(serve, actor, project, settings):
    settings.AUDITOR_REQUEST_SECONDS = 5
    server = serve(site(forms=FORMS))
    connection = connect_widget(actor, project, f"{server.url}/forms")
    assert "so nothing was typed" in connection.failure
    assert "asks to sign in" in connection.advice
    connection = connect_widget(actor, project, f"{server.url}/forms", PLAIN | {"box": "#user"})
    assert "belongs to a sign-in form" in connection.failure
    assert "/typed" not in [request.path for request in server.requests]


def picking(*words):
    def pick(call):
        lines = call.text.splitlines()
        return {"number": next((n for n, line in enumerate(lines, 1) if any(w in line for w in words)), 0)}

    return pick


def test_a_model_helps_where_code_is_unsure(serve, actor, project, owner, settings):
    settings.AUDITOR_REQUEST_SECONDS = 8
    provider = StandIn(serve, picking("snakk", "<input>", "This is turn"))
    provider.add_for(owner)
    connection = connect_widget(actor, project, f"{serve(site()).url}/unlabelled")
    assert (connection.problem, connection.test_answer) == ("", reply_to(GREETING, 1))
    assert "with the help of stand-in" in connection.how_found
    assert "| q" not in "".join(call.text for call in provider.calls)  # the search field is not offered

    asked = len(provider.calls)
    assert [reply.text for reply in talk(connection, ["Hei?"])] == [reply_to("Hei?", 1)]
    assert len(provider.calls) == Usage.objects.filter(purpose="picking").count() == asked


@pytest.mark.parametrize(
    ("says", "reason"), [({"number": 99}, "could not tell either"), (error(401), "could not be asked")]
)
def test_a_useless_model_leaves_it_unsure(says, reason, serve, actor, project, owner, settings):
    settings.AUDITOR_REQUEST_SECONDS = 5
    StandIn(serve, says).add_for(owner)
    connection = connect_widget(
        actor, project, f"{serve(site()).url}/unlabelled", {"launcher": "#a", "box": "#c"}
    )
    assert "cannot tell for sure" in connection.failure and reason in connection.failure
    assert (connection.test_answer, connection.options["replies"]) == ("", "")
