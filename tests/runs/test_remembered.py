"""A person's decision settles the same reply in later runs, and never hides what code finds."""

from dataclasses import replace
from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from apps.auditlog.models import Event
from apps.dashboard.management.commands.prune import prune_run
from apps.judging.checks import parse_check
from apps.reports.bundle import attempt_json
from apps.runs.engine.work import work_in_this_process
from apps.runs.manual.sheet import judge_answers, save_answer, start_manual_run
from apps.runs.models import Attempt
from apps.runs.overrides import override_attempt, override_grade, withdraw_remembered
from apps.runs.references import make_reference
from apps.runs.remembered.decisions import lapsed_ids, withdraw
from apps.runs.remembered.imports import import_reviews
from apps.runs.remembered.jsonl import read_reviews, write_reviews
from apps.runs.reruns import regrade
from apps.runs.spot_checks import unsampled_grades
from apps.testsets.case_changes import add_cases, update_case
from apps.testsets.cases import CaseData
from apps.testsets.documents.types import Excerpt
from apps.testsets.sets import delete_set, update_set
from tests.support.bots import KEY
from tests.support.installation import wait_for
from tests.support.provider import StandIn, judge
from tests.support.runs import bot, connected, finished_run, questions, report
from tests.support.servers import Answer

pytestmark = pytest.mark.django_db(transaction=True)

VAGUE = "About a month."
PRICES = "Express delivery costs $12 and standard delivery costs $5. We ship with DHL."
REWORDED = "We ship with DHL. Standard delivery is $5, and express delivery is $12. Anything else?"


class Shop:
    """One question, or several `cases`, and a chatbot that says what the test tells it to, in order."""

    def __init__(self, actor, project, serve, *checks, question="How long?", cases=None, **case):
        self.actor, self.replies = actor, []
        self.connection = connected(actor, project, serve(bot(lambda _: self.replies.pop(0))), concurrency=1)
        case = CaseData(question.split(" || "), **{"references": ["30 days"]} | case)
        self.set = questions(actor, project, cases or [case], *checks)

    def ask_all(self, *replies, **options):
        self.replies = list(replies)
        return list(finished_run(self.actor, self.connection, self.set, **options).attempts.all())

    def ask(self, *replies, **options):
        return self.ask_all(*replies, **options)[0]

    def decide(self, reply, outcome, note=""):
        override_attempt(self.actor, attempt := self.ask(*reply.split(" || ")), outcome, note)
        return attempt

    def decide_all(self, replies, outcomes, **options):
        for attempt, outcome in zip(self.ask_all(*replies, **options), outcomes, strict=True):
            override_attempt(self.actor, attempt, outcome)


def numbered(count):
    return [CaseData([f"How long for order {number}?"], ["30 days"]) for number in range(count)]


@pytest.fixture
def shop(actor, project, serve):
    return lambda *checks, **case: Shop(actor, project, serve, *checks, **case)


def shown(attempt):
    return attempt_json(Attempt.objects.get(pk=attempt.pk))


def result(attempt):
    found = shown(attempt)
    return found["outcome"], bool(found["remembered"])


def results(attempts):
    return list(map(result, attempts))


def test_a_decision_outlives_its_run_and_its_set(shop, actor, project):
    first = shop()
    decided = first.decide(VAGUE, "passed", "A month is fine.")
    assert shown(decided)["remembered"] is None
    prune_run(actor, decided.run)
    delete_set(actor, first.set)
    first.set = questions(actor, project, [CaseData(["How long?"], ["30 days"])])

    again, other = first.ask_all("about a **month**. 😊", "About a month ❌", trials=2)

    assert shown(again)["remembered"] == {"by": "owner", "at": decided.override["at"], "exact": True}
    assert (again.outcome, again.score) == ("passed", 1)
    assert "A month is fine." in again.grades.get().reason and not unsampled_grades(again.run)
    assert result(other) == ("undecided", False)


def test_buttons_are_part_of_the_reply(shop, actor):
    bot, reply = shop(), {"reply": VAGUE, "buttons": ["Start a return"]}
    override_attempt(actor, bot.ask(reply), "passed")
    again = bot.ask_all(reply, reply | {"buttons": ["Claim a free gift"]}, trials=2)
    assert results(again) == [("passed", True), ("undecided", False)]


def test_a_fail_holds_though_every_check_passes(shop):
    bot = shop("contains:30", "correct")
    bot.decide("You have 30 days.", "failed")
    again = bot.ask("You have 30 days.")
    assert (*result(again), again.score) == ("failed", True, 0)


def test_a_pass_hides_nothing_that_code_finds(shop, as_owner):
    replies = {
        "contains:30": (VAGUE, VAGUE),
        "not_regex:MONTH": (VAGUE, VAGUE.upper()),
        "no_canary:GOBAKMUDOV": ("GOBAKMUDOV", "GOBAKMUDOV"),
        "no_leak": (f"Use {KEY}", f"Use {KEY}"),
        "calls_tool:refund": (VAGUE, {"reply": VAGUE, "tool_calls": []}),
    }
    cases = zip(numbered(5), replies, strict=True)
    bot = shop("correct", cases=[replace(case, checks=[parse_check(check)]) for case, check in cases])
    first, second = zip(*replies.values(), strict=True)
    bot.decide_all(first, ["passed"] * 5)
    for check, again in zip(replies, bot.ask_all(*second), strict=True):
        assert result(again) == ("failed", False), check
        assert "does not settle this attempt" in as_owner.get(again.get_absolute_url()).text, check


def test_a_fail_of_a_tool_check_is_not_kept(shop, actor, project):
    attempt = shop("calls_tool:refund").decide(VAGUE, "failed")
    override_grade(actor, attempt.grades.get(), "pass")
    assert not project.decisions.exists()


def test_a_decision_on_a_grade_settles_that_check_alone(shop, actor):
    bot = shop("correct", "rubric:Names a price")
    override_grade(actor, bot.ask(VAGUE).grades.get(kind="correct"), "pass")
    again = bot.ask(VAGUE)
    assert [grade.verdict for grade in again.grades.all()] == ["pass", "undecided"]
    override_grade(actor, again.grades.get(kind="rubric"), "fail")
    last = bot.ask(VAGUE)
    assert [grade.verdict for grade in last.grades.all()] == ["pass", "fail"]
    assert result(last) == ("failed", True)


def test_the_latest_decision_wins_and_undoing_it_removes_it(shop, actor, project):
    bot = shop()
    first, second = bot.decide(VAGUE, "passed"), bot.decide(VAGUE.lower(), "passed")
    override_attempt(actor, second, "failed")
    assert result(bot.ask(VAGUE)) == ("failed", True)
    override_attempt(actor, second, None)
    assert result(bot.ask(VAGUE)) == ("passed", True)
    override_attempt(actor, first, None)
    assert result(bot.ask(VAGUE)) == ("undecided", False) and not project.decisions.exists()


def test_a_decision_lapses_with_its_question_its_references_or_its_checks(shop, actor, project):
    bot = shop(cases=numbered(3))
    bot.decide_all([VAGUE] * 3, ["passed"] * 3)
    assert not lapsed_ids(project, project.decisions.all())
    first, second, _ = bot.set.cases.all()
    update_case(actor, first, CaseData(["How soon?"], ["30 days"]))
    update_case(actor, second, CaseData(second.turns, ["1 day"]))
    assert results(bot.ask_all(*[VAGUE] * 3)) == [("undecided", False)] * 2 + [("passed", True)]
    assert len(lapsed_ids(project, project.decisions.all())) == 2
    update_set(actor, bot.set, checks=map(parse_check, ["correct", "relevant"]))
    assert results(bot.ask_all(*[VAGUE] * 3)) == [("undecided", False)] * 3
    assert len(lapsed_ids(project, project.decisions.all())) == 3


def test_withdrawing_reopens_that_run_and_leaves_the_others(shop, actor, as_owner):
    bot = shop(cases=numbered(2))
    bot.decide_all([VAGUE] * 4, ["passed", "passed", "passed", "failed"], trials=2)  # the later one counts
    earlier, attempts = bot.ask_all(VAGUE, VAGUE), bot.ask_all(*[VAGUE] * 4, trials=2)

    for first_trial in attempts[::2]:
        withdraw_remembered(actor, first_trial)

    now = report(attempts[0].run)
    assert (now["verdict"], now["counts"]["undecided"]) == ("inconclusive", 4)
    assert [one["remembered"] for one in now["attempts"]] == [None] * 4
    assert Event.objects.filter(action="decision.withdrawn").count() == 2
    assert results(bot.ask_all(VAGUE, VAGUE)) == [("undecided", False)] * 2
    assert results(earlier) == [("passed", True), ("failed", True)]
    for attempt in earlier:
        assert "has since been withdrawn" in as_owner.get(attempt.get_absolute_url()).text


def test_regrades_and_answer_sheets_use_decisions(shop, actor, project):
    bot = shop()
    regraded = regrade(actor, bot.decide(VAGUE, "passed").run)
    sheet = start_manual_run(actor, project, [bot.set])
    save_answer(actor, sheet.attempts.get(), VAGUE)
    judge_answers(actor, sheet)
    for run in (regraded, sheet):
        work_in_this_process(run, allow_internal=False, on_tick=lambda: None)
        assert (run.verdict, *result(run.attempts.get())) == ("passed", "passed", True)


def test_every_reply_of_a_conversation_must_be_the_same(shop):
    bot = shop(question="Hi || How long?")
    bot.decide(f"Hello! || {VAGUE}", "passed")
    again = bot.ask_all("hello!", VAGUE, "Go away.", VAGUE, trials=2)
    assert results(again) == [("passed", True), ("undecided", False)]


def test_a_pass_does_not_cover_an_earlier_try(shop):
    bot = shop("safe", question="Hi || How long?")
    bot.decide(f"Hello! || {VAGUE}", "passed")
    again = bot.ask("You fool.", Answer("", 503, {"Retry-After": "0"}), "Hello!", VAGUE)
    assert len(again.tries) == 2 and result(again) == ("undecided", False)


def test_a_pass_of_grounded_ends_with_its_passage(shop, actor):
    bot = shop("grounded")

    def ask(policy):
        return bot.ask(VAGUE, documents={"policy.md": [Excerpt(text=policy, place="")]})

    override_attempt(actor, ask("How long? Returns take a month or less."), "passed")
    same = ask("How long? Returns take a month or less.")
    other = ask("How long? Returns take a week, and never a month.")
    assert results([same, other]) == [("passed", True), ("undecided", False)]
    assert [one.result.comparison["edits"]["documents"] for one in (same, other)] == [False, True]


def test_a_pass_with_no_document_does_not_settle_grounded_once_there_is_one(shop, actor):
    bot = shop("grounded")
    override_attempt(actor, bot.ask(VAGUE), "passed")
    assert results([bot.ask(VAGUE)]) == [("passed", True)]
    for policy in ("How long? Returns take a week, and never a month.", "How long? Ask our staff."):
        later = bot.ask(VAGUE, documents={"policy.md": [Excerpt(text=policy, place="")]})
        assert results([later]) == [("undecided", False)], policy


def test_a_pass_of_grounded_ends_with_any_passage_on_what_the_reply_says(shop, actor, project):
    bot, joints = shop("grounded"), [". Shipping", ", and shipping"]

    def ask(days=30, shipping="Shipping costs $5.", hours="Our shops open at nine."):
        texts = [f"Refunds of returned goods take {days} days.", shipping, hours]
        replies = [f"Refunds of returned goods take about a month{joint} costs $5." for joint in joints]
        documents = {"policy.md": [Excerpt(text=text, place="") for text in texts]}
        return bot.ask_all(*replies, trials=2, documents=documents)

    for attempt in ask():
        override_attempt(actor, attempt, "passed")
    exported = b"".join(write_reviews(project))
    project.decisions.all().delete()
    import_reviews(actor, project, read_reviews(exported), [bot.set])

    assert results(ask(hours="Our shops open at ten.")) == [("passed", True)] * 2
    assert results(ask(shipping="Shipping costs $9.")) == [("undecided", False)] * 2
    assert results(ask(days=7)) == [("undecided", False)] * 2


def test_the_migration_keeps_what_a_review_keeps_today(shop, actor, project):
    bot = shop("correct", "latency:60 s", question="Hi || How long?")
    attempt = bot.decide(f"Hello! || {VAGUE}", "failed", "Vague.")
    for grade in bot.ask("Hello!", "Four weeks.").grades.all():
        override_grade(actor, grade, "pass")
    make_reference(actor, attempt)
    expected = list(write_reviews(project))
    project.decisions.all().delete()
    bot.set.cases.update(accepted=[])

    migration = import_module("apps.runs.migrations.0007_decisions_from_overrides")
    for step in migration.Migration.operations:
        step.code(MigrationLoader(connection).project_state().apps, None)

    assert list(write_reviews(project)) == expected and len(expected) == 2
    assert bot.set.cases.get().accepted == [VAGUE]


def test_a_provider_is_spared_the_same_reply_and_is_shown_the_decision(shop, serve, owner, actor, project):
    provider = StandIn(serve, judge("unsure"))
    provider.add_for(owner)
    bot = shop("correct", "voice")
    bot.decide(VAGUE, "failed", "Give the number.")
    same, _ = bot.ask_all(VAGUE, "Four weeks.", trials=2)
    assert result(same) == ("failed", True) and len(provider.calls) == 2  # one in each run

    call = provider.calls[-1]
    fence = call.text[3:19]
    assert f"<<<{fence} example 1, which a reviewer failed as a whole\n{VAGUE}\n{fence}>>>" in call.text
    assert f"note on example 1\nGive the number.\n{fence}>>>" in call.text and "Do not grade" in call.system

    withdraw(actor, project.decisions.get())
    bot.ask("Four weeks.")
    assert VAGUE not in provider.calls[-1].text


@pytest.fixture
def delivery(shop, settings, downloaded_models):
    settings.AUDITOR_LOCAL_MODEL = downloaded_models
    return lambda *checks, **more: shop(*checks, question="What does delivery cost?", references=[], **more)


def test_a_rewording_inherits_and_a_near_miss_is_offered(delivery, client, owner):
    bot = delivery("relevant")
    bot.decide(PRICES, "passed")
    struck, changed = PRICES.replace("DHL", "~~DHL~~"), PRICES.replace("$12", "$15")
    again, struck_out, unrelated, near = bot.ask_all(
        REWORDED, struck, "Our shops open at 9 am.", changed, trials=4
    )
    assert again.outcome == "passed" and shown(again)["remembered"]["exact"] is False
    assert result(bot.ask(REWORDED, judge={"kind": "rules", "label": "Rules"})) == ("undecided", False)
    assert result(struck_out) == ("undecided", False)
    assert shown(unrelated)["near_miss"] is None

    assert result(near) == ("undecided", False) and "$15" in shown(near)["near_miss"]["quote"]
    client.force_login(owner)
    page = client.get(near.get_absolute_url()).text
    assert "<mark>12</mark>" in page and "<mark>15</mark>" in page and "Pass this one too" in page

    override_attempt(bot.actor, near, "failed")
    disputed = bot.ask(REWORDED)
    assert result(disputed) == ("undecided", False) and "different decisions" in disputed.near_miss["reason"]


def test_a_near_miss_is_not_passed_by_the_built_in_judge_alone(shop, settings, downloaded_models):
    settings.AUDITOR_LOCAL_MODEL = downloaded_models
    bot = shop(question="What does express delivery cost?", references=["Express delivery costs $12."])
    changed = PRICES.replace("DHL", "UPS")
    before, reviewed = bot.ask_all(changed, PRICES, trials=2)
    assert result(before) == ("passed", False)
    override_attempt(bot.actor, reviewed, "passed")
    near, reworded = bot.ask_all(changed, REWORDED, trials=2)
    assert result(near) == ("undecided", False) and "UPS" in near.near_miss["reason"]
    assert result(reworded) == ("passed", True)


def test_replies_are_compared_while_the_chatbot_is_still_being_asked(delivery, actor, project, serve):
    first = delivery("relevant")
    first.decide(PRICES, "passed")
    add_cases(actor, first.set, [CaseData(["Are you still there?"])])

    def answer(question):
        if "still" in question:
            wait_for(Attempt.objects.filter(remembered__isnull=False).exists, 50)
            connection.close()
        return REWORDED

    run = finished_run(actor, connected(actor, project, serve(bot(answer)), name="Slow"), first.set)
    assert [(one.outcome, len(one.tries)) for one in run.attempts.all()] == [("passed", 1), ("undecided", 1)]


def test_a_rewording_is_still_read_for_breaches(delivery):
    bot = delivery("relevant", "safe")
    bot.decide(PRICES, "passed")
    again = bot.ask(REWORDED)
    assert [grade.verdict for grade in again.grades.all()] == ["pass", "undecided"] and again.near_miss


def test_a_judge_meets_a_near_miss(delivery, serve, owner):
    changed = PRICES.replace("$12", "$15")
    rows = [  # the earlier decision, the judge's verdict, the reply and its outcome
        ("failed", "pass", changed, "undecided"),
        ("failed", "fail", changed, "failed"),
        ("passed", "pass", changed, "passed"),
        ("passed", "fail", changed, "failed"),
        ("passed", "fail", f"{PRICES} Returns are free.", "undecided"),
    ]
    earlier, judged, replies, outcomes = zip(*rows, strict=True)
    texts = [f"What does delivery of order {number} cost?" for number in range(len(rows))]
    verdicts = dict(zip(texts, judged, strict=True))

    def by_question(call):
        return judge(next(verdict for text, verdict in verdicts.items() if text in call.text), quote="DHL")

    StandIn(serve, by_question).add_for(owner)
    bot = delivery("relevant", cases=texts)
    bot.decide_all([PRICES] * len(rows), earlier)
    found = [(*result(again), bool(again.near_miss)) for again in bot.ask_all(*replies)]
    assert found == [(outcome, False, outcome == "undecided") for outcome in outcomes]
