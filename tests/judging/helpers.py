import asyncio
import json
from functools import cache
from pathlib import Path

from apps.judging.checks import parse_check
from apps.judging.grading import RulesJudge, grade
from apps.judging.local.decisions import decide
from apps.judging.local.download import download
from apps.judging.local.models import CHECKS
from apps.judging.local.packs import ENGLISH, MULTILINGUAL
from apps.judging.types import Check, Exchange
from apps.llm.model import Completion
from apps.transcripts.types import Reply, ReplyKind, Turn

CASES = Path(__file__).parent / "cases"
QUESTION = "How long do refunds take?"


@cache
def load_models(multilingual):
    """A `LoadModels` that runs the real models in this process. It downloads what is missing."""
    from apps.judging.local.inference import LoadedModels  # only some tests need its libraries

    pack = MULTILINGUAL if multilingual else ENGLISH
    if not (pack.entailment.folder.exists() and pack.embeddings.folder.exists()):
        download(pack)
    return LoadedModels(pack)


def turn_of(question, answer, kind="answer", latency_ms=None, **more):
    return Turn(question, Reply(ReplyKind(kind), answer, latency_ms=latency_ms, **more))


def exchange(answer, question=QUESTION, **data):
    turns = [turn_of(question, answer)] if isinstance(answer, str) else answer
    return Exchange(turns, **data)


def grading(checks, answer, question=QUESTION, judge=None, **data):
    checks = [check if isinstance(check, Check) else parse_check(check) for check in checks]
    return asyncio.run(grade(exchange(answer, question, **data), checks, judge or RulesJudge()))


def graded(check, answer, question=QUESTION, judge=None, **data):
    (only,) = grading([check], answer, question, judge, **data).grades
    return only


def verdicts(*entries):
    """A judge's answer, from a (verdict, quote) for each criterion."""
    return json.dumps(
        {
            f"c{number}": {"quote": quote, "reason": "It compares so.", "verdict": verdict}
            for number, (verdict, quote) in enumerate(entries, 1)
        }
    )


class InProcessJudge:
    """The built-in judge's decisions, without its process."""

    name, decides = "local", CHECKS

    def __init__(self, load):
        self.load = load

    async def decide(self, exchange, criteria):
        return [decide(self.load, exchange, criterion) for criterion in criteria]


class ScriptedModel:
    """Gives its answers in turn, and then the last one again."""

    name = "scripted"

    def __init__(self, *answers):
        self.answers = answers
        self.calls = []

    async def complete(self, messages, *, system="", schema=None, max_tokens=2000):
        answer = self.answers[min(len(self.calls), len(self.answers) - 1)]
        self.calls.append({"text": messages[-1].text, "system": system, "schema": schema})
        if isinstance(answer, Exception):
            raise answer
        return Completion(answer) if isinstance(answer, str) else answer

    async def aclose(self):
        pass
