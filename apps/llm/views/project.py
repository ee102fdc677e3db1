from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.auditlog.log import Actor
from apps.llm.changes import choose_models
from apps.llm.choice import built_in_judge, judge_choice, main_choice, settings_of
from apps.llm.forms import ProjectModelsForm
from apps.llm.models import Provider
from apps.llm.usage import capped_tokens_this_month, this_month, totals
from apps.projects.access import requires, user_of
from apps.projects.models import Project, Role


@requires(Role.VIEWER)
def project_models(request: HttpRequest, project: Project) -> HttpResponse:
    form = ProjectModelsForm(request.POST or None, user_of(request), project)
    if form.is_valid():
        choose_models(Actor.of(request), project, **form.cleaned_data)
        messages.success(request, "Saved. Runs that have started keep their models.")
        return redirect("project-models", project.pk)
    main, judge = main_choice(project), judge_choice(project)
    in_use = Provider.objects.filter(pk__in=[choice.provider_id for choice in (main, judge) if choice])
    context = {
        "form": form,
        "main": main,
        "judge": judge,
        "failing": in_use.filter(status=Provider.Status.NOT_ANSWERING),
        "built_in_judge": built_in_judge(project),
        "cap": settings_of(project).monthly_cap,
        "capped_tokens": capped_tokens_this_month(project.pk),
        "totals": totals(this_month(project.pk)),
    }
    return render(request, "llm/project_models.html", context)
