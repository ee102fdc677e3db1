"""Code, not the model, decides what each question is about, so that drafts are spread over the documents."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, cycle, islice, zip_longest
from uuid import UUID

from django.db.models.functions import Length

from apps.testsets.documents.search import cite
from apps.testsets.drafting.models import Draft, Drafting
from apps.testsets.models import DocumentPassage

SHORTEST_PASSAGE = 60  # a shorter one is mostly a bare heading


class QuestionStyle(StrEnum):
    SINGLE = "single"
    FOLLOW_UP = "follow_up"
    UNANSWERABLE = "unanswerable"


@dataclass(frozen=True)
class PlannedQuestion:
    """One question to write. It copies its passage, as the document may be replaced meanwhile."""

    style: str
    passage: str = ""
    source: str = ""


def plan_for(drafting: Drafting, document_ids: list[UUID]) -> list[PlannedQuestion]:
    single, follow_up = QuestionStyle.SINGLE, QuestionStyle.FOLLOW_UP
    if drafting.source == Drafting.Source.STARTER:
        return [PlannedQuestion(single)] * drafting.wanted
    if drafting.source == Drafting.Source.DESCRIPTION:
        return [
            PlannedQuestion(style) for style in islice(cycle([single] * 4 + [follow_up]), drafting.wanted)
        ]
    styles = cycle([single, single, follow_up, single, QuestionStyle.UNANSWERABLE])
    return [
        PlannedQuestion(style, row.text, cite(row.document.name, row.place, row.text).source)
        for row, style in zip(_passages(drafting, document_ids), styles, strict=False)
    ]


def spread(documents: list[list[int]], wanted: int) -> list[int]:
    """The documents take turns, and each one's share is evenly spaced from its start to its end."""
    turns = chain.from_iterable(zip_longest(*([n] * min(len(d), wanted) for n, d in enumerate(documents))))
    order = list(islice((n for n in turns if n is not None), wanted))
    picks = {}
    for n in set(order):
        passages, share = documents[n], order.count(n)
        picks[n] = iter([passages[(2 * i + 1) * len(passages) // (2 * share)] for i in range(share)])
    return [next(picks[n]) for n in order]


def _passages(drafting: Drafting, document_ids: list[UUID]) -> list[DocumentPassage]:
    """Prefers passages that no draft has used. If there are too few, passages are repeated."""
    chosen = DocumentPassage.objects.filter(document__project=drafting.project, document__in=document_ids)
    long_enough = chosen.annotate(length=Length("text")).filter(length__gte=SHORTEST_PASSAGE)
    earlier = Draft.objects.filter(drafting__project=drafting.project)
    used = {text for texts in earlier.values_list("case__contexts", flat=True) for text in texts}
    unused, reused = defaultdict[UUID, list[int]](list), defaultdict[UUID, list[int]](list)
    rows = (long_enough if long_enough.exists() else chosen).order_by("document__name", "position")
    for passage_id, document_id, text in rows.values_list("id", "document_id", "text").iterator():
        (reused if text in used else unused)[document_id].append(passage_id)
    ids = spread([unused[d] for d in sorted(unused, key=lambda d: d in reused)], drafting.wanted)
    ids += spread(list(reused.values()), drafting.wanted - len(ids))
    found = chosen.select_related("document").in_bulk(ids)
    return list(islice(cycle(found[n] for n in ids if n in found), drafting.wanted))
