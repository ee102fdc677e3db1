"""Ids that a chatbot issues, session ids that sign in, and the memory check."""

import json
from collections import defaultdict
from dataclasses import replace
from itertools import product
from uuid import uuid4

import pytest

from apps.connections.connection_test import test_now
from apps.connections.lifecycle import save_connection
from apps.connections.memory_check import request_memory_check, run_memory_check
from apps.connections.pasted_settings import settings_from_paste
from apps.connections.renewal import renew_credentials
from apps.connections.settings import settings_of
from apps.formats.curl import read_paste
from apps.reports.exports import EXPORTS
from tests.support.bots import ANSWER, connect, curl, plain_bot, talk
from tests.support.runs import finished_run, questions, report
from tests.support.servers import Answer

PASTED = "3f2b8c1e-5a47-4d09-9b6e-0c1d2e3f4a5b"
LATER_TURN = {"message": "And to Norway?", "conversationId": PASTED}


def in_header(name):
    return lambda text, id_: Answer({"reply": text}, headers={name: id_})


def in_event(first):
    def write(text, id_):
        events = f"{first.replace('ID', id_)}\n\ndata: {json.dumps({'delta': text})}\n\n"
        return Answer(events, headers={"Content-Type": "text/event-stream"})

    return write


ISSUERS = {
    "header": in_header("X-Conversation-Id"),
    "header of another name": in_header("Thread-Id"),
    "event": in_event('event: conversation\ndata: {"id": "ID"}'),
    "bare event": in_event("event: thread.created\ndata: ID"),
    "typed event": in_event('data: {"type": "session", "value": "ID"}'),
    "field of another name": lambda text, id_: {"reply": text, "thread_id": id_},
}


def remembering(write, sent=lambda request: request.json.get("conversationId")):
    """It repeats what a conversation has told it. An id that it did not issue starts a new one."""
    heard = {}

    def handler(request):
        id_ = sent(request) if sent(request) in heard else str(uuid4())
        heard.setdefault(id_, []).append(request.json["message"])
        return write(" ".join([ANSWER, *heard[id_][:-1]]), id_)

    return handler


def memory_of(actor, connection):
    run_memory_check(request_memory_check(actor, connection, in_worker=False))
    connection.refresh_from_db()
    return connection.memory


def pasted_again(actor, connection, paste):
    settings = settings_from_paste(read_paste(paste), settings_of(connection))
    return test_now(save_connection(actor, connection.project, settings, connection, test=False))


def test_an_issued_id_is_found_wherever_it_comes(serve, actor, project, subtests):
    for issuer, pasted in product(ISSUERS, [PASTED, None]):
        with subtests.test(issuer, pasted=pasted):
            paste = curl(serve(remembering(ISSUERS[issuer])).url, LATER_TURN | {"conversationId": pasted})
            connection = connect(actor, project, paste)
            assert (connection.test_answer, memory_of(actor, connection)) == (ANSWER, "remembers")
            assert "No conversation id" not in "".join(connection.notes)


def test_an_id_in_a_header_gets_a_header_that_a_new_paste_keeps(serve, actor, project):
    paste = curl(serve(remembering(ISSUERS["header"], lambda r: r.headers["X-Conversation-Id"])).url)
    connection = pasted_again(actor, connect(actor, project, paste), paste)
    assert (connection.revision, memory_of(actor, connection)) == (1, "remembers")


@pytest.mark.parametrize("other_id", [lambda: "always-the-same", lambda: str(uuid4())])
def test_the_id_of_something_else_does_not_replace_ours(other_id, serve, actor, project):
    server = serve(lambda _: Answer({"reply": ANSWER}, headers={"X-Session-Id": other_id()}))
    assert not connect(actor, project, curl(server.url, LATER_TURN)).linking["id_from_reply"]


SESSION_PLACES = {
    "header": lambda url, id_: curl(url, key=None, headers={"X-Session-Id": id_}),
    "query": lambda url, id_: curl(f"{url}/?session_id={id_}", key=None),
    "body": lambda url, id_: curl(url, {"message": "Hi?", "sessionId": id_}, key=None),
}


@pytest.mark.parametrize(
    ("place", "refusal"),
    [
        ("header", Answer({"detail": "Who are you?"}, 401)),
        ("header", Answer(status=302, headers={"Location": "/login"})),
        ("query", Answer({"error": "No such session"})),
        ("body", Answer({"message": "Invalid session"})),
    ],
)
def test_a_session_id_that_signs_in_is_kept_and_renewed(place, refusal, serve, actor, project):
    valid = [PASTED]
    server = serve(lambda r: plain_bot(r) if valid[0] in f"{r.headers} {r.path} {r.body}" else refusal)
    paste = SESSION_PLACES[place](server.url, PASTED)
    connection = pasted_again(actor, connect(actor, project, paste), paste)
    assert (connection.problem, connection.revision) == ("", 1)
    assert PASTED not in str(vars(connection))

    valid[0] = str(uuid4())
    renewal = renew_credentials(actor, connection, SESSION_PLACES[place](server.url, valid[0]))
    assert renewal.replaced and talk(renewal.connection, ["One?"])[0].text == ANSWER


def test_the_form_tries_the_pasted_session_id_and_drops_an_unused_one(work, serve, as_owner, project):
    strict = serve(lambda r: plain_bot(r) if r.headers["X-Session-Id"] == PASTED else Answer("", 401))
    for server in (strict, serve(plain_bot)):
        values = {"paste": SESSION_PLACES["header"](server.url, PASTED), "authorised": "on", "type": "custom"}
        as_owner.post(f"{project.get_absolute_url()}connections/new/", values)
        work()
    assert [(c.status, len(c.own_secrets)) for c in project.connections.all()] == [
        ("connected", 1),
        ("connected", 0),
    ]
    assert project.secrets.count() == 1


def hearing(conversation_of):
    heard = defaultdict(list)

    def handler(request):
        (said := heard[conversation_of(request)]).append(request.json["message"])
        return {"reply": " ".join([ANSWER, *said[:-1]]).upper()}

    return handler


@pytest.mark.parametrize(
    ("conversation_of", "memory", "shown", "warning"),
    [
        (lambda request: request.json["conversationId"], "remembers", "Remembers", None),
        (lambda request: uuid4(), "forgets", "Forgets", "Shop bot forgets"),
        (lambda request: 1, "shared", "Conversations are shared", "Conversations are shared on Shop bot"),
    ],
)
def test_the_memory_check_and_its_warning(
    conversation_of, memory, shown, warning, work, serve, actor, project, as_owner
):
    connection = connect(actor, project, curl(serve(hearing(conversation_of)).url, LATER_TURN), per_minute=0)
    url = connection.get_absolute_url()
    assert "Not checked" in as_owner.get(url).text
    assert "Checking" in as_owner.post(f"{url}check-memory/", follow=True).text
    work()
    assert f"</span> {shown}</span>" in as_owner.get(url).text

    connection.refresh_from_db()
    run = finished_run(actor, connection, questions(actor, project, ["One? || Two?"], "contains:30 days"))
    [result] = report(run)["results"]
    assert (result["memory"], run.verdict) == (memory, "passed")
    assert (result["memory_warning"] or "").startswith(warning) if warning else not result["memory_warning"]
    assert ("in its memory check" in as_owner.get(run.get_absolute_url()).text) == bool(warning)
    assert (b"in its memory check" in b"".join(EXPORTS["junit"].write(run))) == bool(warning)
    assert ("Its memory:" in as_owner.get(project.get_absolute_url()).text) == bool(warning)

    edited = replace(settings_of(connection), url=f"{connection.url}/v2")
    assert save_connection(actor, project, edited, connection, test=False).memory == "not_checked"


def test_only_a_run_with_follow_ups_warns_of_an_unchecked_memory(
    transactional_db, serve, actor, project, as_owner
):
    connection = connect(actor, project, curl(serve(plain_bot).url, LATER_TURN), per_minute=0)
    single, double = (
        report(finished_run(actor, connection, questions(actor, project, [case], "contains:30", name=case)))
        for case in ("One?", "One? || Two?")
    )
    assert single["results"][0]["memory_warning"] is None
    assert "was not checked" in double["results"][0]["memory_warning"]
    page = as_owner.get(project.runs.first().get_absolute_url()).text
    assert (
        f'{connection.get_absolute_url()}#memory">Check its memory' in page and "--check-memory" not in page
    )


def test_a_failed_check_says_nothing_about_the_memory(serve, actor, project):
    connection = connect(actor, project, curl((server := serve(plain_bot)).url, LATER_TURN))
    server.handler = lambda _: Answer("", 401)
    assert (memory_of(actor, connection), connection.status_label) == ("not_checked", "Sign-in refused")
    assert connection.memory_check["problem"].startswith("http 401")


def test_a_greeting_with_an_expired_session_id_is_a_refused_sign_in(serve, actor, project):
    server = serve(lambda _: Answer("", 401))
    connection = connect(actor, project, SESSION_PLACES["header"](server.url, PASTED))
    assert connection.status_label == "Sign-in refused"
    assert [request.headers["X-Session-Id"] for request in server.requests][1:] == [PASTED, None]
