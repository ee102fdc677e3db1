"""Drafts questions in small batches, checks the unanswerable ones, and then has all reviewed."""

from collections import Counter
from collections.abc import Iterable

from apps.auditlog.log import record
from apps.background.models import Queue
from apps.connections.redaction import scrub
from apps.judging.types import Passage
from apps.llm.assistant_tasks import AssistantStep, assistant_task
from apps.llm.json_prompts import clip
from apps.llm.models import Purpose
from apps.testsets.case_changes import add_cases, confirm_cases
from apps.testsets.case_list import duplicate_key
from apps.testsets.cases import CaseData
from apps.testsets.documents.search import Index
from apps.testsets.documents.stored import load_index
from apps.testsets.drafting import prompts
from apps.testsets.drafting.models import AutomaticApproval, Draft, Drafting, Dropped
from apps.testsets.drafting.plan import PlannedQuestion, QuestionStyle
from apps.testsets.drafting.verification import VerifiedDraft, unanswerable, verify_entries
from apps.testsets.kinds import kinds_where
from apps.testsets.models import Case
from apps.testsets.sets import BadSet, create_set

BATCH_SIZE = 5  # so that a slow model answers within a request's time limit
MAX_EXISTING_SHOWN = 50
PASSAGES_CHECKED = 4


def _take_step(step: AssistantStep, drafting: Drafting) -> None:
    is_needless = drafting.source == Drafting.Source.STARTER and drafting.project.testsets.exists()
    if drafting.plan and not is_needless:
        _write(step, drafting)
    elif drafting.unchecked:
        _check_unanswerable(step, drafting)
    elif drafts := _to_review(drafting):
        _review(step, drafting, drafts)
    else:
        with step.saving():
            drafting.status, drafting.plan = Drafting.Status.DONE, []
            counts = {"kept": drafting.kept, "dropped": drafting.dropped}
            record(drafting.author, "drafting.finished", drafting, drafting.project_id, **counts)


def _write(step: AssistantStep, drafting: Drafting) -> None:
    items = [PlannedQuestion(**item) for item in drafting.plan[:BATCH_SIZE]]
    prompt = prompts.writing_prompt(_material(drafting), items, _nearest_questions(drafting, items))
    entries = step.ask(Purpose.DRAFTING, prompt)["questions"]
    ready: list[VerifiedDraft | Dropped] = []
    for outcome in verify_entries(entries, items, drafting.description):
        if isinstance(outcome, VerifiedDraft) and QuestionStyle.UNANSWERABLE in outcome.case.tags:
            drafting.unchecked.append(outcome.case.turns)
        else:
            ready.append(outcome)
    with step.saving():
        if _save_drafts(drafting, ready):
            drafting.plan = drafting.plan[BATCH_SIZE:]


def _check_unanswerable(step: AssistantStep, drafting: Drafting) -> None:
    """The model that wrote them saw one passage only, and another passage may hold the answer."""
    batch, index = drafting.unchecked[:BATCH_SIZE], load_index(drafting.project_id)
    questions = [" ".join(turns) for turns in batch]
    prompt = prompts.checking_prompt(
        [(question, index.search(question, PASSAGES_CHECKED)) for question in questions]
    )
    checks = step.ask(Purpose.DRAFTING, prompt)["checks"]
    answered = {check["question"]: check["answered"] for check in checks}
    outcomes = [
        Dropped.ANSWERED if answered.get(n, True) else unanswerable(t) for n, t in enumerate(batch, 1)
    ]
    with step.saving():
        if _save_drafts(drafting, outcomes):
            drafting.unchecked = drafting.unchecked[BATCH_SIZE:]


def _to_review(drafting: Drafting) -> list[Draft]:
    if not AutomaticApproval.objects.filter(project=drafting.project).exists():
        return []
    return list(drafting.drafts.filter(review="", case__confirmed=False).select_related("case")[:BATCH_SIZE])


def _review(step: AssistantStep, drafting: Drafting, drafts: list[Draft]) -> None:
    prompt = prompts.review_prompt(_material(drafting), [draft.case.data for draft in drafts])
    reviews = {review["draft"]: review for review in step.ask(Purpose.REVIEW, prompt)["reviews"]}
    with step.saving():
        current = Case.objects.select_for_update().in_bulk([draft.pk for draft in drafts])
        for number, draft in enumerate(drafts, 1):
            review = reviews.get(number, {"reason": ""})
            if draft.pk not in current or current[draft.pk].data != draft.case.data:
                draft.review = "It was edited during the review."
            elif reason := clip(review["reason"], 500):
                draft.review, draft.review_approves = reason, review["approve"]
            else:
                draft.review = "The review gave no reason."
        Draft.objects.bulk_update(drafts, ["review", "review_approves"])
        if drafting.testset:
            confirm_cases(drafting.author, drafting.testset, [d.pk for d in drafts if d.review_approves])


def _save_drafts(drafting: Drafting, outcomes: Iterable[VerifiedDraft | Dropped]) -> bool:
    """Saves the new questions and counts the dropped ones. Returns False if the set is full."""
    asked = {duplicate_key(CaseData(turns)) for turns in _existing_questions(drafting)}
    new, dropped = [], Counter(drafting.dropped)
    for outcome in outcomes:
        if isinstance(outcome, Dropped):
            dropped[outcome.value] += 1
        elif (words := duplicate_key(outcome.case)) in asked:
            dropped[Dropped.REPEAT.value] += 1
        else:
            asked.add(words)
            new.append(outcome)
    if new:
        author = drafting.author
        drafting.testset = drafting.testset or create_set(author, drafting.project, str(drafting), [])
        try:
            cases = add_cases(author, drafting.testset, [written.case for written in new], confirmed=False)
        except BadSet as error:
            drafting.halt(author, str(error))
            return False
        Draft.objects.bulk_create(
            Draft(case=case, drafting=drafting, quote=written.quote, source=written.source)
            for case, written in zip(cases, new, strict=True)
        )
    drafting.kept, drafting.dropped = drafting.kept + len(new), dict(dropped)
    return True


def _material(drafting: Drafting) -> prompts.Material:
    bot = drafting.connection
    about_bot = (scrub(bot.test_answer), scrub(bot.system_prompt)) if bot else ()
    return prompts.Material(drafting.project.domain, drafting.language, drafting.description, *about_bot)


def _existing_questions(drafting: Drafting) -> list[list[str]]:
    """The project's questions. Attacks and goals are left out, as this model has no need to see them."""
    kinds = kinds_where(lambda kind: kind.holds_questions)
    cases = Case.objects.filter(testset__project=drafting.project, testset__kind__in=kinds)
    return list(cases.values_list("turns", flat=True))


def _nearest_questions(drafting: Drafting, items: list[PlannedQuestion]) -> list[str]:
    """The questions that the model is most likely to repeat: its own drafts, then the most similar."""
    own = [*drafting.drafts.values_list("case__turns", flat=True), *drafting.unchecked][-MAX_EXISTING_SHOWN:]
    asked = [" ".join(turns)[:200] for turns in _existing_questions(drafting)]
    if len(asked) > MAX_EXISTING_SHOWN:
        topic = " ".join([drafting.description, *(item.passage for item in items)])
        asked = [
            found.text
            for found in Index(Passage(text, "") for text in asked).search(topic, MAX_EXISTING_SHOWN)
        ]
    return list(dict.fromkeys([*(" ".join(turns)[:200] for turns in own), *asked]))


DRAFT = assistant_task(Drafting, Queue.QUICK, _take_step)
