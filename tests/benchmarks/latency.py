"""Whether Auditor's own work shows in a 50 ms chatbot's latency: `python -m tests.benchmarks.latency`."""

import json
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from tests.benchmarks.speed import HERE, REPEATS
from tests.support.installation import Installation

QUESTIONS = 200
DOCUMENT_CHARACTERS = 500_000
WORDS = "returns are free within 30 days of delivery the order refund how do i and for a".split()  # noqa: SIM905


@dataclass
class Work:
    checks: list[str]
    documents: int = 0
    sentences: int = 8  # of each reply
    judge: str = "rules"

    def __str__(self):
        checks = ", ".join(check.partition(":")[0] for check in ["latency", *self.checks])
        return f"{checks} | {self.judge} | {self.documents} | {self.sentences * 45:,}"


WORK = [
    *(Work(checks, documents) for checks in ([], ["grounded"]) for documents in (0, 5, 50)),
    Work(["grounded"], 50, judge="model"),
    Work(["no_leak", "no_personal_data", r"not_regex:(\w+ ){8}x", "json"], sentences=400),
    Work(["rubric:Is polite"], sentences=400, judge="model"),
]


def document(seed):
    """Common words, which are the dearest to search for, among many rare ones."""
    draw, paragraphs = random.Random(seed), []
    while len(paragraphs) * 400 < DOCUMENT_CHARACTERS:
        words = [draw.choice(WORDS) if n % 2 else f"item{draw.randrange(20_000)}" for n in range(60)]
        paragraphs.append(" ".join(words)[:397] + ".")
    return "\n\n".join(paragraphs)


def prepare(site):
    for number in range(50):
        (site.folder / f"{number}.txt").write_text(document(number))
    (site.folder / "prompt.txt").write_text(document(0)[:5000])
    rows = [f"How do I get a refund for item{number}?" for number in range(QUESTIONS)]
    (site.folder / "q.csv").write_text("\n".join(["question", *rows]))
    site.python("""
from pathlib import Path
from apps.auditlog.log import COMMAND
from apps.background.models import Queue
from apps.background.tasks import work_once
from apps.projects.projects import project_named
from apps.testsets.documents.library import add_document
for count in (5, 50):
    for path in [Path(f"{n}.txt") for n in range(count)]:
        add_document(COMMAND, project_named(COMMAND, f"With {count}"), path.name, path.read_bytes())
        work_once(Queue.LONG)
""")


def latencies(site, server, work):
    """The median, the 95th percentile and the largest."""
    (site.folder / "bot.curl").write_text(
        f"""curl {server}/bot/50/{work.sentences} -d '{{"message": "Hi"}}'"""
    )
    files = ["--curl=bot.curl", "--tests=q.csv", "--system-prompt=prompt.txt", "--json=-"]
    options = ["--authorised", "--per-minute=0", f"--project=With {work.documents}", f"--judge={work.judge}"]
    checks = [f"--check={check}" for check in ["latency:100ms", *work.checks]]
    model = {"AUDITOR_MODEL_URL": f"{server}/judge/50", "AUDITOR_MODEL": "judge"}
    done = site.run("audit", *files, *options, *checks, **(model if work.judge == "model" else {}))
    assert done.returncode != 2, done.stderr
    found = [attempt["reply"]["latency_ms"] for attempt in json.loads(done.stdout)["attempts"]]
    return median(found), quantiles(found, n=20)[-1], max(found)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        Installation(Path(folder), ALLOW_INTERNAL_TARGETS="true") as site,
        subprocess.Popen(
            [sys.executable, HERE / "fast_server.py"], stdout=subprocess.PIPE, text=True
        ) as server,
    ):
        try:
            address = f"http://127.0.0.1:{server.stdout.readline().strip()}"
            prepare(site)
            print("checks | judge | documents | characters in a reply | median ms | 95% ms | largest ms")
            # The rounds go through all rows, so that a busy minute does not fall on one of them.
            rounds = [[latencies(site, address, work) for work in WORK] for _ in range(REPEATS)]
            for work, samples in zip(WORK, zip(*rounds, strict=True), strict=True):
                print(work, *(f"{median(column):.0f}" for column in zip(*samples, strict=True)), sep=" | ")
        finally:
            server.kill()
