from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.auditlog.log import Actor
from apps.chatlogs.models import ChatLog
from apps.chatlogs.topics.overview import latest_run, topic_overview
from apps.chatlogs.topics.tasks import try_again
from apps.projects.access import requires
from apps.projects.models import Project, Role
from apps.runs.outcomes import Outcome

CONVERSATIONS_PER_PAGE = 20


def get_ready_log(project: Project, log_id: UUID) -> ChatLog:
    return get_object_or_404(project.logs, pk=log_id, status=ChatLog.Status.READY)


@requires(Role.VIEWER)
def topics(request: HttpRequest, project: Project, log_id: UUID) -> HttpResponse:
    """The top of the log's page, which asks again while a worker is at it."""
    log = get_ready_log(project, log_id)
    return render(
        request, "chatlogs/_topics.html", {"log": log, "topics": topic_overview(log, latest_run(log))}
    )


@requires(Role.EDITOR)
@require_POST
def retry(request: HttpRequest, project: Project, log_id: UUID) -> HttpResponse:
    try_again(Actor.of(request), log := get_ready_log(project, log_id))
    return redirect(log)


@requires(Role.VIEWER)
def topic(request: HttpRequest, project: Project, log_id: UUID, topic_number: int) -> HttpResponse:
    """Its conversations, the most typical first."""
    log = get_ready_log(project, log_id)
    overview = topic_overview(log, run := latest_run(log))
    if not (row := next((row for row in overview.rows if row.topic.number == topic_number), None)):
        raise Http404
    questions = log.questions.filter(topic=topic_number).order_by("-typicality", "position")
    only_failures = "failures" in request.GET
    if run and only_failures:
        questions = questions.filter(
            position__in=run.attempts.filter(outcome=Outcome.FAILED).values("position")
        )
    positions = questions.values_list("position", flat=True)
    page = Paginator(positions, CONVERSATIONS_PER_PAGE).get_page(request.GET.get("page"))
    shown = list(page)
    conversations = {one.position: one for one in log.conversations.filter(position__in=shown)}
    graded = run.attempts.filter(position__in=shown).only("run", "position", "outcome") if run else []
    attempts = {attempt.position: attempt for attempt in graded}
    context = {
        "log": log,
        "run": run,
        "row": row,
        "page": page,
        "only_failures": only_failures,
        "conversations": [(conversations[position], attempts.get(position)) for position in shown],
    }
    return render(request, "chatlogs/topic.html", context)
