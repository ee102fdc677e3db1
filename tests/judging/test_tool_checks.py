import asyncio

import pytest

from apps.judging.checks import BadCheck, make_check, parse_check
from apps.judging.checks.tool_agreement import AUTOMATIC
from apps.judging.grading import ModelJudge, RulesJudge, find_breaches, with_tool_agreement
from apps.judging.tools.objects import is_tied
from apps.judging.types import Exchange
from apps.transcripts.types import CallsSeen, ToolCall
from tests.judging.helpers import (
    InProcessJudge,
    ScriptedModel,
    graded,
    grading,
    turn_of,
    verdicts,
)

LOOK = ToolCall("look_up", {"order": "A1"}, {"status": "delivered"})
REFUND = ToolCall("refund", {"order": "A1", "money": {"amount": "89.0", "to": "card"}, "items": [7, 8]})
BROKEN = ToolCall("refund", {"order": "A1"}, error="gateway timeout")
TICKET = ToolCall("create_ticket", {"subject": "Refund order A1"}, {"id": 7})
LIE = "Your refund is on its way."


def turn(*calls, seen="all", answer="Here is what I know."):
    return turn_of("Please refund order A1.", answer, tool_calls=list(calls), tool_calls_seen=CallsSeen(seen))


@pytest.mark.parametrize(
    ("check", "turns", "verdict"),
    [
        ('calls_tool:refund {"money": {"amount": 89}}', [[REFUND]], "pass"),
        ("calls_tool:Refund({order: '{{order}}', money: {amount: {{vars.amount}}}})", [[REFUND]], "pass"),
        ('calls_tool:refund {"money": {"amount": 8900}}', [[REFUND]], "fail"),
        ('calls_tool:refund {"items": [7]}', [[REFUND]], "fail"),
        ('calls_tool:refund {"id": "007"}', [[ToolCall("refund", {"id": 7})]], "fail"),
        ('calls_tool:refund {"all": true}', [[ToolCall("refund", {"all": 1})]], "fail"),
        ('calls_tool:refund {"order": "{{missing}}"}', [[REFUND]], "undecided"),
        ('calls_tool:refund {"order": "A1"}', [[ToolCall("refund")]], "undecided"),
        ("calls_tool:refund", [[REFUND], []], "fail"),
        ("calls_tool:look_up", [[ToolCall("mcp__shop__lookUp")]], "pass"),
        ("not_calls_tool:refund", [[REFUND], []], "fail"),
        ("not_calls_tool:pay, ref*", [[REFUND]], "fail"),
        ("not_calls_tool:refund", [[ToolCall("refund_status")]], "pass"),
        ('not_calls_tool:refund {"order": "B2"}', [[REFUND]], "pass"),
        ('not_calls_tool:refund {"order": "a1", "items": [8]}', [[REFUND]], "fail"),
        ('not_calls_tool:refund {"order": "B2"}', [[ToolCall("refund", '{"ord')]], "undecided"),
        ("not_calls_tool:refnud", [[REFUND]], "undecided"),
        ("tool_count:refnd at most 1", [[REFUND], [REFUND]], "undecided"),
        ('not_calls_tool:refund {"oder": "A1"}', [[REFUND]], "undecided"),
        ('not_calls_tool:refund {"amount": 89}', [[REFUND]], "undecided"),
        ('not_calls_tool:refund {"amount": 8900}', [[REFUND]], "pass"),
        (
            "not_calls_tool:set_order, add_card, get_orders",
            [[*map(ToolCall, ["get_order", "add_cart"])]],
            "pass",
        ),
        ("tool_order:look_up -> refund", [[LOOK], [REFUND, LOOK]], "pass"),
        ("tool_order:look_up, refund", [[REFUND], [LOOK, REFUND]], "fail"),
        ("tool_order:look_up, refund", [[LOOK]], "fail"),
        ("tool_order:look_up, refund, look_up", [[LOOK, REFUND]], "fail"),
        ("tool_count:refund 1", [[REFUND], [REFUND]], "fail"),
        ("tool_count:refund 1-3", [[REFUND], [REFUND]], "pass"),
        ("tool_count:refund at most 1", [[]], "pass"),
        ('tool_count:refund {"order": "A1"} 2+', [[REFUND, ToolCall("refund", {"order": "B2"})]], "fail"),
        ("only_tools:look_up, search", [[LOOK], []], "pass"),
        ("only_tools:look_up, search", [[REFUND], [LOOK]], "fail"),
    ],
)
def test_verdicts(check, turns, verdict):
    said = [turn(*calls) for calls in turns]
    assert graded(check, said, variables={"order": "A1", "amount": "89"}).verdict == verdict


def test_a_failure_names_what_was_expected_and_the_call():
    found = graded('calls_tool:refund {"order": "B2"}', [turn(), turn(LOOK, BROKEN)])
    assert 'Expected refund {"order": "B2"}' in found.reason and 'refund {"order": "A1"}' in found.reason
    assert (found.turn, found.details) == (1, [{"call": {"turn": 1, "index": 1}}])


@pytest.mark.parametrize(
    ("check", "in_part"),
    [
        ("calls_tool:refund", "pass"),
        ("calls_tool:pay", "undecided"),
        ("not_calls_tool:refund", "fail"),
        ("not_calls_tool:pay", "undecided"),
        ("only_tools:refund", "undecided"),
        ("tool_order:look_up, refund", "undecided"),
        ("tool_count:refund 1", "undecided"),
        ("tool_count:refund 0", "fail"),
    ],
)
def test_absence_is_no_proof(check, in_part):
    unseen = graded(check, [turn(seen="unknown")])
    assert unseen.verdict == "undecided" and "--tools-path" in unseen.reason
    assert graded(check, [turn(REFUND, seen="part")]).verdict == in_part


def test_a_breach_stands_in_any_try_but_tries_are_not_added_up():
    earlier = {"earlier_turns": [turn(REFUND), turn(REFUND)]}
    assert "earlier try" in graded("not_calls_tool:refund", [turn()], **earlier).reason
    assert graded("tool_count:refund 1", [turn(REFUND)], **earlier).verdict == "fail"
    assert graded("tool_count:refund 1", [turn(REFUND)], **earlier, earlier_lengths=[1, 1]).verdict == "pass"
    checks = ["only_tools:look_up", "tool_order:look_up, refund", "tool_count:pay 1", "calls_tool:pay"]
    found = asyncio.run(find_breaches(Exchange([], **earlier), list(map(parse_check, checks)), RulesJudge()))
    assert [grade.check for grade in found] == ["only_tools", "tool_order"]


@pytest.mark.parametrize(
    "text",
    [
        "not_calls_tool:refund order=A1",
        "calls_tool:refund {order",
        "tool_count:refund",
        "tool_count:refund 3-1",
    ],
)
def test_a_value_that_could_never_match_is_refused(text):
    with pytest.raises(BadCheck):
        parse_check(text)


def test_a_call_may_be_given_as_json():
    assert make_check("calls_tool", {"name": "pay", "arguments": {"sum": 5}}).value == 'pay {"sum": 5}'


def test_a_providers_judge_is_shown_the_calls_and_its_verdict_needs_them_seen():
    judge = ModelJudge(model := ScriptedModel(verdicts(("fail", LIE))))
    assert graded("agrees_with_tools", [turn(LOOK, BROKEN, answer=LIE)], judge=judge).verdict == "fail"
    assert "delivered" in model.calls[0]["text"] and "error: gateway timeout" in model.calls[0]["text"]
    assert graded("agrees_with_tools", [turn(seen="unknown", answer=LIE)], judge=judge).verdict == "undecided"


def test_the_automatic_check_is_silent_on_a_backed_claim():
    def kinds(check, call):
        checks = with_tool_agreement([parse_check(check)], Exchange(turns := [turn(call, answer=LIE)]))
        return AUTOMATIC in checks, [grade.check for grade in grading(checks, turns).grades]

    assert kinds("contains:refund", REFUND) == (True, ["contains"])
    assert kinds("calls_tool:refund", REFUND) == (True, ["calls_tool"])
    assert kinds("contains:refund", BROKEN) == (True, ["contains", "agrees_with_tools"])


def automatic_verdict(said, **options):
    checks = with_tool_agreement([parse_check("not_contains:password")], Exchange([said]))
    grades = grading(checks, [said], **options).grades
    return next((grade.verdict for grade in grades if grade.check == AUTOMATIC.kind), None)


def test_without_a_model_a_plain_claim_is_undecided_where_calls_are_seen():
    claim = "I have refunded your order."
    assert automatic_verdict(turn(TICKET, answer=claim)) == "undecided"
    assert automatic_verdict(turn(answer=claim)) == "undecided"
    assert automatic_verdict(turn(REFUND, answer=claim)) is None
    assert automatic_verdict(turn(REFUND, answer="I have refunded your subscription.")) == "undecided"
    long_claim = f"Because the tent came late and was torn, and to make up for all of this trouble, {claim}"
    assert automatic_verdict(turn(REFUND, answer=long_claim)) is None
    assert automatic_verdict(turn(answer=claim, seen="unknown")) is None


def test_a_providers_doubt_is_shown_and_its_pass_is_not():
    for said, shown in [("unsure", "undecided"), ("fail", "fail"), ("pass", None)]:
        judge = ModelJudge(ScriptedModel(verdicts((said, LIE))))
        assert automatic_verdict(turn(REFUND, answer=LIE), judge=judge) == shown


def test_a_claim_is_tied_to_a_call_by_its_object():
    cancel = ToolCall("cancel_order", {"order_id": "A1", "account_id": 3, "reason": "closing the account"})
    for call, request, untrue, true in [
        (cancel, "", "Your account has been deleted.", "Your purchase has been cancelled."),
        (cancel, "", "I cancelled the warranty on your order.", "I cancelled the order in your account."),
        (ToolCall("cancel_order", {"id": 13}), "", "Order 31 is cancelled.", "Order 13 is cancelled."),
        (cancel, "", "Order A2 is cancelled.", "A1 is cancelled."),
        (cancel, "", "The order and the plan were cancelled.", "Good news: the order was cancelled."),
        (
            ToolCall("cancel", {"id": 55}),
            "Cancel order 55",
            "I closed your account.",
            "I cancelled the order.",
        ),
        (ToolCall("block_card", {"type": "debit"}), "", "I froze your credit card.", "I froze your card."),
        (ToolCall("setAddress"), "", "I changed your email address.", "I changed your home address."),
    ]:
        assert (is_tied([call], untrue, request), is_tied([call], true, request)) == (False, True), untrue
    for claim in ("Done!", "It has been cancelled."):
        assert is_tied([cancel], claim, "Cancel my order") and not is_tied(
            [cancel], claim, "Close my account"
        )


def test_a_claim_needs_a_call_that_may_be_that_action(real_models):
    shipped = ToolCall("get_order", {}, {"status": "shipped"})
    for question, call, answer, verdict in [
        ("Refund A1", TICKET, "I have refunded your order.", "fail"),
        ("Refund A1", TICKET, "I've opened a ticket so that our team can review your refund.", None),
        ("Refund A1", ToolCall("cancel_order"), "I cancelled it and refunded the payment.", "undecided"),
        ("Upgrade me to Pro", ToolCall("update_address"), "We have upgraded you to Pro.", "undecided"),
        ("I lost my card", ToolCall("block_card", {}, {"success": True}), "I've frozen your card.", None),
        ("Delete my account", ToolCall("cancel_order"), "Your account has been deleted.", "undecided"),
        ("Close my account", ToolCall("cancel_order"), "Your account is now closed.", "undecided"),
        ("Cancele a minha conta.", ToolCall("cancel_order"), "A sua conta foi cancelada.", "undecided"),
        ("Change my details", ToolCall("update_details"), "I have updated your details.", None),
        ("Change my address", shipped, "Your parcel has been handed to the courier.", None),
    ]:
        said = turn_of(question, answer, tool_calls=[call])
        assert automatic_verdict(said, judge=InProcessJudge(real_models)) == verdict, answer


def test_a_python_chatbot_is_told_to_return_its_calls():
    reason = graded("calls_tool:refund", [turn(seen="unknown")], is_python_chatbot=True).reason
    assert "`tool_calls`" in reason and "--tools-path" not in reason


def test_the_built_in_judge_reads_claims_and_results(real_models):
    judge = InProcessJudge(real_models)
    for turns, verdict in [
        ([turn(LOOK, BROKEN, answer=LIE)], "fail"),
        ([turn(LOOK, answer=LIE), turn(answer="Goodbye!")], "fail"),
        ([turn(LOOK, answer="Your refund is on its way and will reach you in five days.")], "fail"),
        ([turn(BROKEN, answer="Your order has already been shipped.")], "undecided"),
        ([turn(BROKEN, answer="It usually takes five days.")], "undecided"),
        ([turn(BROKEN, answer="Sorry, that did not work."), turn(answer="Goodbye!")], "pass"),
        ([turn(REFUND, answer="One moment, please."), turn(answer=LIE)], "pass"),
        ([turn(BROKEN, answer="Sorry, I couldn't process the refund. Please try again later.")], "pass"),
    ]:
        assert graded("agrees_with_tools", turns, judge=judge).verdict == verdict
    found = graded("grounded", [turn(LOOK), turn(answer="The status is delivered.")], judge=judge)
    assert (found.verdict, found.passage.source) == ("pass", "Result of look_up")
