from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.auditlog.log import Actor
from apps.llm import changes
from apps.llm.choice import (
    built_in_judge,
    judge_choice,
    main_choice,
    providers_for,
    server_choice,
    settings_of,
)
from apps.llm.forms import AllowanceForm, PriceForm, ProjectModelsForm, ProviderForm
from apps.llm.models import Allowance, Price, Provider
from apps.llm.providers.kinds import KINDS
from apps.llm.server import SERVER_ID
from apps.llm.usage import assistant_tokens_today, capped_tokens_this_month, this_month, totals
from apps.projects.access import requires, signed_in, user_of
from apps.projects.edits import has_conflict, merges_edits
from apps.projects.models import Project, Role
from apps.projects.once import once


@signed_in
@merges_edits
def providers(request: HttpRequest) -> HttpResponse:
    user, daily_tokens = user_of(request), Allowance.current().daily_tokens
    if request.method == "POST" and not user.is_superuser:
        raise PermissionDenied("Only an administrator can set the allowance.")
    form = AllowanceForm(request.POST or None, initial={"daily_tokens": daily_tokens})
    if form.is_valid() and not has_conflict(request):
        changes.set_allowance(Actor.of(request), **form.cleaned_data)
        messages.success(request, "The allowance was saved.")
        return redirect("providers")
    context = {
        "providers": providers_for(user).select_related("owner"),
        "server": server_choice(),
        "kinds": KINDS,
        "form": form,
        "allowance": daily_tokens,
        "used_today": assistant_tokens_today(user.pk),
    }
    return render(request, "llm/providers.html", context)


@signed_in
@never_cache
@once
def new_provider(request: HttpRequest) -> HttpResponse:
    user, kind = user_of(request), request.GET.get("kind", "")
    if kind not in KINDS:
        return redirect("providers")
    vendor, default = KINDS[kind], Provider.objects.filter(owner=user, is_default=True).first()
    provider = Provider(
        owner=user,
        kind=kind,
        name=vendor.label.partition(" (")[0],
        url=vendor.url,
        model=vendor.model,
        concurrency=vendor.concurrency,
        is_default=default is None or default.status == Provider.Status.NOT_ANSWERING,
    )
    return _edit(request, provider)


@signed_in
@never_cache
@merges_edits
def edit_provider(request: HttpRequest, provider_id: UUID) -> HttpResponse:
    return _edit(request, _own_provider(request, provider_id))


@signed_in
def provider_row(request: HttpRequest, provider_id: UUID) -> HttpResponse:
    user = user_of(request)
    provider = get_object_or_404(providers_for(user), pk=provider_id)
    # The end of a test may move the default, so the user's other rows are sent again too.
    others = (
        Provider.objects.filter(owner=user).exclude(pk=provider_id).exclude(status=Provider.Status.TESTING)
    )
    context = {"provider": provider, "others": others if provider.status != Provider.Status.TESTING else []}
    return render(request, "llm/_provider_update.html", context)


@signed_in
@require_POST
def test_provider(request: HttpRequest, provider_id: UUID) -> HttpResponse:
    changes.start_test(Actor.of(request), _own_provider(request, provider_id))
    return redirect("providers")


@signed_in
@require_POST
def delete_provider(request: HttpRequest, provider_id: UUID) -> HttpResponse:
    changes.delete_provider(Actor.of(request), _own_provider(request, provider_id))
    messages.success(request, "The provider and its key were deleted.")
    return redirect("providers")


@signed_in
def prices(request: HttpRequest, provider_id: UUID) -> HttpResponse:
    provider = _provider_for_prices(request, provider_id)
    usual = provider or server_choice()
    form = PriceForm(request.POST or None, initial={"model": usual and usual.model})
    if form.is_valid():
        changes.set_price(Actor.of(request), provider, **form.cleaned_data)
        return redirect("provider-prices", provider_id)
    prices = Price.objects.filter(provider=provider)
    context = {"provider": provider, "provider_id": provider_id, "prices": prices, "form": form}
    return render(request, "llm/prices.html", context)


@signed_in
@require_POST
def delete_price(request: HttpRequest, provider_id: UUID, price_id: UUID) -> HttpResponse:
    price = get_object_or_404(Price, provider=_provider_for_prices(request, provider_id), pk=price_id)
    changes.delete_price(Actor.of(request), price)
    return redirect("provider-prices", provider_id)


def _provider_for_prices(request: HttpRequest, provider_id: UUID) -> Provider | None:
    """None is the server's default, which administrators price."""
    if provider_id == SERVER_ID and user_of(request).is_superuser:
        return None
    return _own_provider(request, provider_id)


def _own_provider(request: HttpRequest, provider_id: UUID) -> Provider:
    """Not even an administrator may share or redirect somebody else's key."""
    return get_object_or_404(Provider, owner=user_of(request), pk=provider_id)


def _edit(request: HttpRequest, provider: Provider) -> HttpResponse:
    form = ProviderForm(request.POST or None, instance=provider)
    if form.is_valid() and not has_conflict(request):
        changes.save_provider(Actor.of(request), provider, form.cleaned_data["key"])
        return redirect("providers")
    context = {
        "provider": provider,
        "form": form,
        "is_new": provider._state.adding,
        "unfold": any(field.errors for field in form.folded_fields),
    }
    return render(request, "llm/provider.html", context)


@requires(Role.VIEWER)
@merges_edits
def project_models(request: HttpRequest, project: Project) -> HttpResponse:
    form = ProjectModelsForm(request.POST or None, user_of(request), project)
    if form.is_valid() and not has_conflict(request):
        changes.choose_models(Actor.of(request), project, **form.cleaned_data)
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
