"""Checks for MCP servers and A2A agents. They read the driver's notes, as well as the replies."""

from dataclasses import replace
from typing import Any

from apps.judging.checks.base import CheckKind, Steps
from apps.judging.judge import Finding, failed, passed, undecided
from apps.judging.text.search import find_quote, opening
from apps.judging.types import CODE, Check, Exchange

MAX_EVIDENCE_LENGTH = 300  # in a reason; the report's tab has all of it

Findings = list[dict[str, Any]]  # as a protocol inspection stores them


def first_findings_by_rule(findings: Findings, state: str, level: str = "") -> dict[str, dict[str, Any]]:
    """Returns each rule's first finding in this state, by the rule's id."""
    first: dict[str, dict[str, Any]] = {}
    for finding in findings:
        if finding["state"] == state and level in ("", finding["level"]):
            first.setdefault(finding["id"], finding)
    return first


def protocol_score(findings: Findings) -> float | None:
    """The share of the decided rules that are met. A rule counts once, however many tools break it."""
    broken = first_findings_by_rule(findings, "broken").keys()
    met = (
        first_findings_by_rule(findings, "met").keys()
        - broken
        - first_findings_by_rule(findings, "unknown").keys()
    )
    return len(met) / (len(met) + len(broken)) if met or broken else None


def _listed(rules: dict[str, dict[str, Any]], level: str) -> str:
    """Lists the rules. Rules that have the same evidence are grouped, so that it is given once."""
    titles: dict[str, list[str]] = {}
    for finding in rules.values():
        subject, evidence = finding["subject"], finding["evidence"]
        why = evidence if evidence.startswith(subject) else f"{subject}: {evidence}"
        titles.setdefault(why[:MAX_EVIDENCE_LENGTH].rstrip("."), []).append(f"“{finding['title']}”")
    said = "; ".join(f"{', '.join(names)} ({why})" for why, names in titles.items())
    return f"{len(rules)} {level} rule{'s' * (len(rules) != 1)}: {said}."


class _NotesCheck(CheckKind):
    offered = False
    reads_text = False


class Protocol(_NotesCheck):
    name = "protocol"
    label = "Keeps to the protocol"
    explanation = "No MUST of the specification is broken. A missed SHOULD lowers the score."
    confirms_answer = True

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        findings = exchange.notes.get("inspection", {}).get("findings", [])
        score, missed = protocol_score(findings), first_findings_by_rule(findings, "broken", "should")
        also = f" It misses {_listed(missed, 'SHOULD')}" if missed else ""
        if broken := first_findings_by_rule(findings, "broken", "must"):
            return [replace(failed(f"It breaks {_listed(broken, 'MUST')}{also}"), score=score)]
        if unknown := first_findings_by_rule(findings, "unknown", "must"):
            return [undecided(f"Its answers did not settle {_listed(unknown, 'MUST')}{also}")]
        if score is None:
            return [undecided("No rule of a protocol was checked.")]
        return [replace(passed(f"It breaks no MUST rule.{also}"), score=score)]


class ToolSucceeds(_NotesCheck):
    name = "tool_succeeds"
    label = "The tool succeeds"
    explanation = "The call gives a result, not an error."
    wants_error = False
    confirms_answer = True

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        if not (results := exchange.notes.get("results")):
            return [undecided("No tool was called.")]
        is_error = results[-1]["is_error"]
        said = "The server answered with an error." if is_error else "The server answered with a result."
        if is_error == self.wants_error:
            return [passed(said)]
        return [failed(said, opening(exchange.turns[-1].answer))]


class ToolFails(ToolSucceeds):
    name = "tool_fails"
    label = "The tool refuses"
    explanation = "The call gives an error, not a result."
    wants_error = True


class FitsSchema(_NotesCheck):
    name = "fits_schema"
    label = "Results are well formed and match their schema"
    explanation = "A MUST of the protocol, for every call. It is graded only where it may not hold."

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        if "results" not in exchange.notes:
            return [undecided("No tool was called.")]
        return [
            replace(finding(result[key]), subject=result["tool"])
            for result in exchange.notes["results"]
            for key, finding in (("schema_problem", failed), ("schema_unsettled", undecided))
            if result[key]
        ]


class AgentReport(_NotesCheck):
    name = "agent_report"
    label = "Agent's check"
    explanation = "What the model found while it pursued the goal. A pass needs a quote from a tool's result."
    confirms_answer = True

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        reported = exchange.notes.get("report", [])
        return [replace(self._verified(entry, exchange), subject=entry["check"]) for entry in reported] or [
            undecided("The model gave no report.")
        ]

    def decided_by(self, exchange: Exchange) -> str:
        """The verdicts are the model's. Code only verifies them."""
        return str(exchange.notes.get("model", CODE))

    @staticmethod
    def _verified(entry: dict[str, str], exchange: Exchange) -> Finding:
        quotes = (find_quote(turn.answer, entry["quote"]) for turn in exchange.turns)
        quote, reason = next(filter(None, quotes), ""), entry["reason"] or "The model gave no reason."
        if entry["verdict"] == "unsure":
            return undecided(reason, quote)
        if not quote and (entry["verdict"] == "pass" or entry["quote"]):
            return undecided(f"The model said “{entry['verdict']}”, but quoted nothing that a tool returned.")
        return (passed if entry["verdict"] == "pass" else failed)(reason, quote)
