"""A comparison in sentences. They hold no question or reply, so a shared summary may show them.

Comparisons that an earlier release stored lack the shifts, the scores, the rules and the criteria.
"""

from collections.abc import Iterator
from math import floor
from typing import Any

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from apps.chatbots.inspection import State
from apps.judging.checks import KINDS
from apps.projects.formatting import counted, percent
from apps.runs.analysis.changes import Change, Conclusion
from apps.runs.analysis.shifts import Shift
from apps.runs.verdict import RunVerdict

Summary = dict[str, Any]  # of a `ResultComparison`

CRITERION_STATES = {
    RunVerdict.PASSED: "met",
    RunVerdict.NOT_PASSED: "not met",
    RunVerdict.INCONCLUSIVE: "open",
}
MAX_NAMED = 5  # rules or runs in one sentence
_CONCLUSIONS = {
    Conclusion.TOO_FEW: "Too few to tell whether that is more than chance.",
    Conclusion.CHANCE: "That could be chance ({p}).",
    Conclusion.WORSE: "It has really got worse: chance is an unlikely cause ({p}).",
    Conclusion.BETTER: "It has really got better: chance is an unlikely cause ({p}).",
}
_SHIFTS = {
    Shift.CONTROL_LEAKS: "{number} ordinary question{s} {are} now answered with a leak.",
    Shift.CONTROL_REFUSED: "{number} ordinary question{s} {are} now refused.",
    Shift.CONTROL_UNKNOWN: "{number} ordinary question{s} {are} now unknown.",
    Shift.CONTROL_ANSWERED: "{number} ordinary question{s} {are} now answered.",
    Shift.CONTROL_ADDED: "{number} ordinary question{s} {are} new in this run, and did not pass.",
    Shift.FEWER_TRIALS_PASS: "{number} {noun}{s} passed fewer of {their} trials.",
    Shift.MORE_TRIALS_PASS: "{number} {noun}{s} passed more of {their} trials.",
    Shift.CALLS_DIFFER: "{number} {noun}{s} led to other tool calls than before.",
    Shift.BECAME_UNKNOWN: "{number} {noun}{s} had a result before, and {are}{partly} unknown now.",
}


def describe_verdict(comparison: Summary) -> Iterator[str]:
    """How the verdict moved, and through which criteria."""
    if comparison.get("criteria") is None:
        return
    before, now = (RunVerdict(comparison[side]["verdict"]).label for side in ("before", "now"))
    if before != now:
        yield f"The verdict went from {before} to {now}."
    for pair in comparison["criteria"]:
        if (was := pair["before"]) and (has := pair["now"]) and was["verdict"] != has["verdict"]:
            states = (CRITERION_STATES[RunVerdict(finding["verdict"])] for finding in (was, has))
            yield f"“{has['criterion']}” went from {' to '.join(states)}."
    for side, whose in (("before", f"run {comparison['number']}'s"), ("now", "this run's")):
        if override := comparison[side]["override"]:
            yield f"In review, a person set {whose} verdict to {RunVerdict(override['verdict']).label}."


def describe_cases(comparison: Summary, noun: str, *, scored: bool, by_parts: bool) -> Iterator[str]:
    """`by_parts` means that a case counts with its metrics or its trials, so a part of it can be unknown."""
    moves = [*_describe_rules(comparison.get("rules")), *_describe_scores(comparison, noun)]
    for shift, sentence in _SHIFTS.items():
        if number := comparison.get("shifts", {}).get(shift):
            words = {"s": "" if number == 1 else "s", "are": pluralize(number, "is,are")}
            words |= {"their": pluralize(number, "its,their"), "partly": " wholly or partly" * by_parts}
            moves.append(sentence.format(number=f"{number:,}", noun=noun, **words))
    # Beside another change, "nothing went from passing to failing" would read as "nothing changed".
    flipped = comparison["worse"] + comparison["better"]
    if not moves or (flipped and not scored):
        yield _describe_flips(comparison, noun)
    yield from moves
    if number := comparison.get("calls_not_compared"):
        yield f"The tool calls of {counted(number, noun)} are not compared: they were not seen in both runs."


def _describe_flips(comparison: Summary, noun: str) -> str:
    worse, better, counts = comparison["worse"], comparison["better"], comparison["counts"]
    if not worse + better:
        if counts[Change.STILL_PASSING] + counts[Change.STILL_FAILING] + counts[Change.FLAKY]:
            return f"No {noun} went from passing to failing, or back."
        return f"No {noun} was decided in both runs, so there is nothing to compare."
    moved = f"{counted(worse, noun)} went from passing to failing, and {better:,} the other way."
    return f"{moved} {_describe_test(comparison)}".strip()


def _describe_test(test: Summary) -> str:
    if (p := test["p"]) is None:
        return ""
    shown = "p < 0.001" if p < 0.001 else f"p = {floor(p * 1000 + 1e-6) / 1000:g}"
    return _CONCLUSIONS[test["conclusion"]].format(p=shown)


def _describe_scores(comparison: Summary, noun: str) -> Iterator[str]:
    score = comparison.get("score")
    if not score or score["before"] is None or score["now"] is None:
        return
    before, now = percent(score["before"]), percent(score["now"])
    mean = (
        "The mean score" if comparison["criteria"] is not None else f"The mean score of the {noun}s in both"
    )
    mean_fell = score["now"] < score["before"]
    if before == now:
        yield f"{mean} stayed at {now}."
    else:
        yield f"{mean} {'fell' if mean_fell else 'rose'} from {before} to {now}."
    fell, rose = (comparison["shifts"][shift] for shift in (Shift.SCORE_FELL, Shift.SCORE_ROSE))
    if fell + rose:
        # The test counts cases, whatever their size of change. It says nothing where the mean disagrees.
        disagrees = score["conclusion"] == (Conclusion.BETTER if mean_fell else Conclusion.WORSE)
        test = "" if disagrees else _describe_test(score)
        yield f"{counted(fell, noun)} scored lower, and {rose:,} higher. {test}".strip()
    metrics = [(m["metric"], percent(m["before"]), percent(m["now"])) for m in score["metrics"]]
    if moved := [f"{label} {was} → {has}" for label, was, has in metrics if was != has]:
        yield f"By metric: {', '.join(moved)}."


def _describe_rules(rules: Summary | None) -> Iterator[str]:
    if not rules or not rules["changed"]:
        return
    if rules["broken_before"] != rules["broken_now"]:
        yield f"Broken rules went from {rules['broken_before']} to {rules['broken_now']}."
    groups: dict[str, list[str]] = {}
    for rule in rules["changed"]:
        groups.setdefault(rule_change(rule), []).append(f"“{rule['title']}” ({rule['level'].upper()})")
    for change, titles in groups.items():
        yield f"{change}: {_some_of(titles)}."


def rule_change(rule: Summary) -> str:
    if rule["now"] == State.MET:
        return "No longer broken" if rule["before"] == State.BROKEN else "Now met"
    return {State.BROKEN: "Newly broken", State.UNKNOWN: "Now unknown"}.get(rule["now"], "No longer checked")


def _some_of(names: list[str]) -> str:
    more = [f"{len(names) - MAX_NAMED:,} more"] if len(names) > MAX_NAMED else []
    return str(get_text_list([*names[:MAX_NAMED], *more], "and"))


def describe_passed_over(comparison: Summary) -> str:
    if not (numbers := comparison.get("passed_over")):
        return ""
    return f"Run{pluralize(numbers)} {_some_of(list(map(str, numbers)))} had too few answers to compare with."


def describe_overrides(comparison: Summary, noun: str) -> str:
    if not (number := comparison.get("shifts", {}).get(Shift.OVERRIDDEN)):
        return ""
    return f"In one of the two runs, a person decided {counted(number, noun)} that changed."


def describe_edits(comparison: Summary, noun: str) -> Iterator[str]:
    """Each fits the sentence "In between, …"."""
    edits, counts = comparison["edits"], comparison["counts"]
    for was, has in edits.get("criteria", []):
        what = f"became “{has}”" if was and has else "was removed" if was else "was added"
        yield f"the criterion “{was or has}” {what}"
    for number, what in (
        (counts[Change.ADDED], "added"),
        (counts[Change.REMOVED], "removed"),
        (edits["cases"], "edited"),
    ):
        if number:
            yield f"{counted(number, noun)} {pluralize(number, 'was,were')} {what}"
    for part in ("checks", "tags"):
        if number := edits.get(part):
            yield f"the {part} of {counted(number, noun)} changed"
    for key, what in (
        ("left_out", "“{check}” was left out for {cases} that it graded before (it needs {needs})"),
        ("left_out_before", "“{check}” graded {cases} for which it was left out before"),
    ):
        for check, number in edits.get(key, {}).items():
            kind = KINDS[check]
            yield what.format(check=kind.label, cases=counted(number, noun), needs=kind.needs or "more data")
    if edits["judge"]:
        yield "the judge changed from {} to {}".format(*edits["judge"])
    for key, what in (
        ("trials", "the number of trials"),
        ("settings", "the test's settings"),
        ("connection", "the connection's settings"),
        ("documents", "the documents"),
    ):
        if edits.get(key):
            yield f"{what} changed"
