"""What is read as a reply's text and buttons. The cases of a test share one visit, as visits are costly."""

import pytest

from apps.connections.connection_test import test_now
from tests.chatbots.widget.sites import connect_widget, known_widget, save_widget, site
from tests.support.bots import talk
from tests.support.runs import finished_run, outcomes, questions

pytestmark = [pytest.mark.usefixtures("one_chromium"), pytest.mark.sqlite_is_enough]

RICH = {"box": "#q", "replies": ".bot"}
TOOLS = "<div class=actions><button>Copy</button><button aria-label=Like>👍</button></div>"

# Each is the reply's HTML, its text, and any buttons.
PLAIN_CASES = [
    ("<div class=name>Trail 500</div><div class=price>$499</div>", "Trail 500\n$499"),
    ("<div class=name>Trail Runner</div><div class=text>It is light.</div>", "Trail Runner\nIt is light."),
    ("<p>Read this.</p><div class=author>Jane Austen</div>", "Read this.\n\nJane Austen"),
    ("<div class=name>Trail Runner.</div>", "Trail Runner."),
    ("<div class=card><b class=sender>Acme</b><div class=status>Delivered</div></div>", "Acme\nDelivered"),
    ("<div class=suggestions>Restart it.</div><div class=meta>Only $5.</div>", "Restart it.\nOnly $5."),
    (f"<div class=avatar>AV</div>Yes.<time>10:42</time>{TOOLS}", "Yes."),
    ("Well, it depends...", "Well, it depends..."),
    ("<p>It is a known fault.</p><p>It is not working…</p>", "It is a known fault.\n\nIt is not working…"),
    ("Processing takes 3 days...", "Processing takes 3 days..."),
    ("<span data-then='Ja.'>Ich schaue nach…</span>", "Ja."),
    ("<span data-then='Sent.'>Sure, let me check your order for you.</span>", "Sent."),
    (f"Which?<button>Track order</button><input type=button value=No>{TOOLS}", "Which?", "Track order", "No"),
    ("Sure?<template><button>Yes</button> <button>No</button></template>", "Sure?", "Yes", "No"),
    ("Really?<template><button>Yes</button><button hidden>No</button></template>", "Really?", "Yes"),
    (
        "Next?<div class=quick-replies><span>Retry</span><span>Stop it</span></div>",
        "Next?",
        "Retry",
        "Stop it",
    ),
    ("See <a href=/faq>the FAQ</a>.<div><a class=btn href=/buy>Buy</a></div>", "See the FAQ.", "Buy"),
    ("<div class=has-quick-replies><p>Fine.</p></div>", "Fine."),
    ("Done.<div class=feedback>Helpful? <button>Yes</button></div>", "Done."),
    ("<div class=quick-replies><button>Sales</button><button>Help</button></div>", "", "Sales", "Help"),
]
NAMED_CASES = [
    ("<div class=name>Ava</div>Hello.", "Hello."),
    ("<div class=name>Ava</div><div class=name>Trail Runner</div>It is light.", "Trail Runner\nIt is light."),
    ("<div class=name>Max</div><div class=text><div class=name>Emma</div>A novel.</div>", "Emma\nA novel."),
    ("<div class=name>Ava</div><ul><li><div class=author>Ava</div>A poet.</li></ul>", "- Ava\nA poet."),
    ("<div class=name>Ava</div><div data-then='Found.'></div>", "Found."),
]


def serve_cases(serve, cases, greeting):
    replies = {f"Case {number}?": html for number, (html, *_) in enumerate(cases)}
    server = serve(site(lambda request: replies.get(request.json["question"], greeting)))
    return f"{server.url}/rich", list(replies)


def assert_read(replies, cases):
    assert [[reply.text, *reply.buttons] for reply in replies] == [wanted for _, *wanted in cases]


def test_text_and_buttons_are_read_whole(serve, actor, project):
    url, questions = serve_cases(serve, PLAIN_CASES, "")
    connection = save_widget(actor, project, url, RICH)
    connection.offered = {"greetings": 0, "mixed": False, "labels": []}  # as its test would have left it
    assert_read(talk(connection, questions), PLAIN_CASES)


def test_the_speakers_name_is_learnt_and_left_out(serve, actor, project):
    url, questions = serve_cases(serve, NAMED_CASES, "<div class=name>Ava</div>Hi there.")
    connection = connect_widget(actor, project, url, {"box": "#q"})
    assert (connection.problem, connection.test_answer) == ("", "Hi there.")
    assert_read(talk(connection, questions), NAMED_CASES)


def test_an_error_in_place_of_an_answer_is_no_reply(transactional_db, serve, actor, project):
    connection = known_widget(
        actor, project, f"{serve(site(lambda _: 'Error: connect ETIMEDOUT')).url}/plain"
    )
    run = finished_run(actor, connection, questions(actor, project, 1, "not_contains:fee", retries=0))
    assert outcomes(run) == ["error"] and run.attempts.get().error.startswith("error in the reply")
    assert test_now(connection).failure.startswith("error in the reply")
