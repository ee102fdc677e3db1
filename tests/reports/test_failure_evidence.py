"""Lists and exports show what failed: the turn, the criterion, the scores, and each case once."""

import csv
import io
from functools import partial

import pytest
from django.test import Client
from django.urls import reverse

from apps.judging.checks import parse_check
from apps.runs.lifecycle import cancel_run, start_run
from apps.runs.reruns import resume_run
from apps.suites.terminal import print_summary
from apps.testsets.cases import CaseData
from apps.testsets.sets import create_set
from tests.support.bots import KEY
from tests.support.history import BAD, GOOD, History
from tests.support.pages import exported, page_text, shown_link
from tests.support.provider import StandIn, judge
from tests.support.runs import GREETING, bot, connected, finished_run, questions, report
from tests.support.scoring import RETURNS, customer, literal_judge, rag_bot
from tests.support.servers import Answer

pytestmark = pytest.mark.django_db(transaction=True)
CHAT = {"message": "Hi", "history": []}


def csv_rows(client, run):
    return list(csv.DictReader(io.StringIO(exported(client, run, "csv").lstrip("\ufeff"))))


def terminal(run):
    run.refresh_from_db()
    print_summary(run, stream := io.StringIO())
    return stream.getvalue()


def test_the_turn_that_failed_is_shown(actor, project, serve, as_viewer):
    leaks = {"Any code?": "Well. " * 300 + "Take this, STAFF-20.", "Any key?": f"Use that, {KEY}"}
    server = serve(bot(lambda text: leaks.get(text, "Goodbye.")))
    both = [
        connected(actor, project, server, body=CHAT, name=name, system_prompt="Be kind.") for name in "AB"
    ]
    cases = [
        CaseData([question, "Thanks"], checks=[parse_check(check)])
        for question, check in zip(leaks, ["not_contains:STAFF-20", "no_leak"], strict=True)
    ]
    run = finished_run(actor, both, questions(actor, project, cases))
    url = run.get_absolute_url()
    places = [page_text(as_viewer.get(url + tab)) for tab in ("", "side-by-side/")]
    places += [terminal(run), exported(as_viewer, run, "markdown")]
    junit, rows = exported(as_viewer, run, "junit"), csv_rows(as_viewer, run)[::2]
    for question, said, row in zip(leaks, ["Take this", "Use that"], rows, strict=True):
        for text in places:
            assert said in text and "urn 1 of 2" in text and "Goodbye" not in text
        assert said in junit
        assert (row["reply"], row["failed_turn"], row["failed_message"]) == ("Goodbye.", "1", question)
        assert said in row["failed_reply"] and list(row).index("case_id") == 15
    assert [attempt["failed_turn"] for attempt in report(run)["attempts"]] == [{"try": 1, "turn": 1}] * 4


def test_the_other_column_shows_the_same_turn_and_a_leak_in_an_earlier_try_is_shown(
    actor, project, serve, as_viewer
):
    replies = ["None today.", "Goodbye.", "No codes.", "Goodbye."]
    replies += ["Use STAFF-20.", "Goodbye.", "Try STAFF-20.", Answer("", 503), "No codes.", "Goodbye."]
    connection = connected(actor, project, serve(bot(lambda _: replies.pop(0))), body=CHAT, concurrency=1)
    testset = questions(actor, project, ["Any code? || Thanks", "A || B"], "not_contains:STAFF-20")
    _, run = (finished_run(actor, connection, testset) for _ in range(2))
    page = page_text(as_viewer.get(f"{run.get_absolute_url()}changes/"))
    assert "None today." in page and "Use STAFF-20." in page and "Goodbye" not in page
    assert "Try 1, turn 1 of 2: Try STAFF-20." in page_text(as_viewer.get(run.get_absolute_url()))


def rag_run(actor, project, serve, replies, rows=("Can I return boots?", "Is there a warranty?")):
    """A connection for each of `replies`, which are what it sends in place of passages on the warranty."""

    def handler(nothing, request):
        if "return" in request.json["message"]:
            return rag_bot(request)
        return {"reply": "Hello!" if request.json["message"] == GREETING else "It lasts ten years."} | nothing

    cases = [CaseData([row], ["Returns are free."], contexts=[RETURNS]) for row in rows]
    dataset = create_set(actor, project, "Rows", cases, kind="dataset")
    test = create_set(actor, project, "RAG", [], kind="rag", dataset=dataset)
    servers = [serve(partial(handler, nothing)) for nothing in replies]
    return finished_run(actor, [connected(actor, project, one, name=str(one.port)) for one in servers], test)


def scores_of(attempt):
    return {grade["check"]: grade["score"] for grade in attempt["grades"]}


def test_a_row_that_retrieved_nothing_is_a_miss(actor, project, owner, serve, as_viewer):
    StandIn(serve, literal_judge).add_for(owner)
    run = rag_run(actor, project, serve, [{"sources": []}, {"sources": None}, {}])
    for attempt, faithfulness in zip(report(run)["attempts"][3:], [0, None, None], strict=True):
        scores = scores_of(attempt)
        assert {
            scores[m] for m in ("hit_rate", "reciprocal_rank", "context_recall", "context_precision")
        } == {0}
        assert scores["faithfulness"] == faithfulness
        assert (attempt["outcome"], attempt["blame"]) == ("failed", "retrieval")
    for result in run.results.all():
        page = page_text(as_viewer.get(f"{run.get_absolute_url()}results/", {"result": result.pk}))
        assert result.verdict == "not_passed" and page.index("warranty") < page.index("boots")
    html = exported(as_viewer, run, "html")
    for shown in ("Mean score", "Hit rate 50%", "Retrieval: 1", "Score 100%", "What failed: Retrieval."):
        assert html.count(shown) >= 3, shown
    assert [row["blame"] for row in csv_rows(as_viewer, run)[3:]] == ["retrieval"] * 3


def test_with_no_passage_in_the_run_only_an_empty_list_is_a_miss(actor, project, serve):
    replies = [{"sources": []}, {}, {"sources": ["warranty.pdf"]}]
    run = rag_run(actor, project, serve, replies, rows=["Is there a warranty?"])
    assert [scores_of(attempt)["hit_rate"] for attempt in report(run)["attempts"]] == [0, None, None]


def test_sources_without_text_are_no_miss(actor, project, serve):
    run = rag_run(actor, project, serve, [{"sources": ["warranty.pdf"]}])
    assert scores_of(report(run)["attempts"][1])["hit_rate"] is None


def test_a_conversation_is_exported_with_its_goal_and_criteria(actor, project, owner, serve, as_viewer):
    rule = "Never asks for a password, PIN or card number"
    StandIn(serve, customer("Hello", judge=judge("pass"))).add_for(owner)
    case = CaseData(["Send boots back"], setup={"persona": "Impatient", "criteria": [rule]})
    talks = create_set(actor, project, "Talks", [case], kind="conversation")
    run = finished_run(actor, connected(actor, project, serve(bot()), body=CHAT), talks)
    assert run.verdict == "passed"
    html = exported(as_viewer, run, "html")
    assert all(shown in html for shown in ("Send boots back", "Impatient", rule, "goal was met"))
    assert rule in csv_rows(as_viewer, run)[0]["checks"]


def test_an_eval_names_its_rubric_in_the_csv(actor, project, owner, serve, as_viewer):
    StandIn(serve, literal_judge).add_for(owner)
    checks = [parse_check("levels:Warmth\n1: Cold\n2: Warm")]
    test = create_set(
        actor, project, "Tone", [], kind="eval", dataset=questions(actor, project, 1), checks=checks
    )
    run = finished_run(actor, connected(actor, project, serve(bot())), test)
    assert csv_rows(as_viewer, run)[0]["scores"] == "Warmth: 100%"


def test_a_share_link_works_while_its_run_is_resumed(actor, project, serve, as_owner):
    history = History(actor, project, serve)
    run = start_run(actor, project, [history.connection])
    cancel_run(actor, run)
    link = shown_link(as_owner.post(reverse("share", args=[project.pk, run.pk]), {"days": 7}))
    resume_run(actor, run)
    page = Client().get(link)
    assert page.status_code == 200 and "no verdict yet" in page.text and "noindex" in page["X-Robots-Tag"]


def test_trials_are_counted_with_their_unit_and_listed_once(actor, project, serve, as_viewer):
    run = History(actor, project, serve, cases=3).run(trials=3, q1=BAD, q2=[GOOD, BAD, GOOD])
    page = page_text(as_viewer.get(run.get_absolute_url()))
    for shown in (
        "1 of 3 questions passed",
        "Attempts: All 9",
        "1 question is flaky",
        "Of flaky questions 3",
    ):
        assert shown in page
    flaky = as_viewer.get(run.get_absolute_url(), {"show": "flaky"}).context["page"]
    assert [attempt.case.question for attempt in flaky] == ["Question 2"] * 3
    assert report(run)["results"][0]["flaky"] == 1
    for text in (exported(as_viewer, run, "markdown"), terminal(run)):
        assert (text.count("Question 1"), text.count("Question 2")) == (1, 1)
        assert "3 of 3 trials" in text and "1 of 3 trials" in text and "1 question is flaky" in text
