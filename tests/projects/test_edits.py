"""Two people edit the same thing, each in a form that was opened before the other one saved."""

from urllib.parse import parse_qs, urlencode

import pytest
from django.contrib.auth.models import User
from django.urls import resolve, reverse

from apps.auditlog.models import Event
from apps.automation.models import Schedule
from apps.automation.schedules import pause_schedule, save_schedule
from apps.projects.edits import OPENED
from apps.projects.form_reader import read_fields
from apps.projects.models import Project, Role
from apps.projects.projects import save_settings
from apps.runs.manual.sheet import start_manual_run
from apps.testsets.cases import CaseData, call_case
from apps.testsets.sets import create_set
from tests.projects.test_every_route import routes
from tests.support.pages import OpenForm, forms_on, page_text
from tests.support.runs import bot, connected, questions
from tests.support.world import populate

# Their forms are filled in, but make or start something new. Pages named "new-…" do so too.
NOT_EDITS = {"start-run", "tokens", "notifications", "invite", "provider-prices", "share", "regrade"}
NOT_EDITS |= {"grade-log"}
NOT_EDITS |= {"account"}  # for a new token; the test checks its email form apart
# These are refused if what their page showed has changed since.
NOT_EDITS |= {"override-attempt", "override-grade", "override-verdict", "pick-field"}


def two_tabs(client, url, containing=""):
    return OpenForm(client, url, containing), OpenForm(client, url, containing)


@pytest.mark.django_db(transaction=True)
def test_every_filled_in_form_keeps_a_colleagues_save(as_owner, actor, project, serve):
    ids = populate(actor, project, serve)
    shown = [r for r in routes() if r.rule not in ("token", "public") and "export" not in r.name]
    pages = [route.url(ids) for route in shown]
    for kind in ("conversation", "mcp", "red_team", "eval"):
        case = call_case("look_up", {}, []) if kind == "mcp" else CaseData(["Get a refund"])
        dataset = project.testsets.first() if kind == "eval" else None
        testset = create_set(actor, project, kind, [case], kind=kind, dataset=dataset)
        own = ids | {"set_id": testset.pk, "case_id": testset.cases.get().pk}
        pages += [r.url(own) for r in shown if "set_id" in r.parameters]
    User.objects.update(is_staff=True, is_superuser=True)
    pages += [f"/admin/projects/project/{project.pk}/change/", f"/admin/auth/user/{actor.user.pk}/change/"]
    edited, unguarded = {}, set()
    for page in pages:
        response = as_owner.get(page)
        for action, inside in forms_on(response) if not response.streaming else []:
            name, fields = resolve(action.partition("?")[0] or page).url_name, read_fields(inside)
            if OPENED in fields:
                edited[name] = action, fields
            elif any(any(f.values) for f in fields.values() if f.type != "hidden"):
                unguarded.add(name)
    assert {name for name in unguarded if not name.startswith("new-")} <= NOT_EDITS
    assert len(edited) >= 19 and "account" in edited

    events = Event.objects.count()
    for name, (action, fields) in edited.items():
        # As if each field had held something else when the form was opened, and this user changed one.
        opened = parse_qs(fields[OPENED].values[0])
        sent = {name: field.values for name, field in fields.items()}
        chosen = [n for n, field in fields.items() if field.type not in ("hidden", "checkbox", "password")]
        if not chosen:  # ticks never conflict
            assert resolve(action).func.merges_edits, name
            continue
        field = fields[chosen[0]]
        sent[OPENED] = urlencode(opened | {chosen[0]: "earlier"}, doseq=True)
        sent[chosen[0]] = next((value for value in field.choices if value not in field.values), "7")
        assert "Someone else changed this" in as_owner.post(action, sent).text, name
    assert Event.objects.count() == events


def test_only_what_was_changed_is_saved_and_a_conflict_loses_nothing(as_owner, project):
    url = reverse("project-settings", args=[project.pk])
    (first, second), third = two_tabs(as_owner, url), OpenForm(as_owner, url)
    first.save(pass_mark=55)
    assert second.save(domain="Shoes\r\nand socks").status_code == 302
    told = third.save(name="Store", domain="Hats")
    project.refresh_from_db()
    assert (project.name, project.pass_mark, project.domain.split()) == (
        "Shop",
        55,
        ["Shoes", "and", "socks"],
    )
    assert "Saved now Shoes and socks You sent Hats" in page_text(told)
    OpenForm(as_owner, told).save()
    project.refresh_from_db()
    assert (project.name, project.pass_mark, project.domain) == ("Store", 55, "Hats")

    first.save(**{OPENED: []})  # a script's POST is saved as it is
    project.refresh_from_db()
    assert (project.name, project.pass_mark) == ("Shop", 80)


def test_a_form_that_comes_back_with_an_error_still_knows_its_changes(as_owner, project):
    url = reverse("project-settings", args=[project.pk])
    corrected = OpenForm(as_owner, OpenForm(as_owner, url).save(name="", domain="Shoes"))
    OpenForm(as_owner, url).save(pass_mark=55)
    corrected.save(name="Store")
    project.refresh_from_db()
    assert (project.name, project.pass_mark, project.domain) == ("Store", 55, "Shoes")


def test_criteria_and_checks_are_merged_box_by_box(as_owner, actor, project):
    testset = questions(actor, project, 1, "contains:free")
    first, second = two_tabs(as_owner, reverse("testset-settings", args=[project.pk, testset.pk]))
    first.save(pass_share=55, no_regressions="on", check=["safe"])
    second.save(trials=3, check=["contains", "not_contains"], **{"value-not_contains": "sorry"})
    testset.refresh_from_db()
    assert testset.criteria == {"pass_share": 55, "no_regressions": True, "trials": 3}
    assert {check.kind for check in testset.own_checks} == {"safe", "not_contains"}


def test_a_questions_variables_change_together(as_owner, actor, project):
    testset = create_set(actor, project, "Set", [CaseData(["Free?"], variables={"plan": "gold"})])
    url = reverse("edit-case", args=[project.pk, testset.pk, testset.cases.get().pk])
    (first, second), third = two_tabs(as_owner, url), OpenForm(as_owner, url)
    first.save(reference=["Yes", "Always"], **{"variable-name": "country"})
    second.save(question="Are returns free?")
    assert "Variables Saved now country: gold You sent plan: basic" in page_text(
        third.save(**{"variable-value": "basic"})
    )
    case = testset.cases.get()
    assert (case.turns, case.references) == (["Are returns free?"], ["Yes", "Always"])
    assert case.variables == {"country": "gold"}


def test_a_key_does_not_follow_a_colleagues_new_address_unasked(as_owner, actor, project, serve):
    connection, moved = connected(actor, project, serve(bot())), f"{serve(bot()).url}/chat"
    url = reverse("edit-connection", args=[project.pk, connection.pk])
    (first, second), third = two_tabs(as_owner, url), OpenForm(as_owner, url)
    assert first.save(url=moved, key="the-second-key-2222", authorised="on").status_code == 302
    assert second.save(name="Renamed").status_code == 302
    told = third.save(key="the-third-key-3333")
    assert f"Address Saved now {moved}" in page_text(told) and "no-store" in told["Cache-Control"]
    connection.refresh_from_db()
    assert (connection.name, connection.url, connection.key_last_four) == ("Renamed", moved, "2222")


def test_an_earlier_form_resumes_no_schedule_and_restores_no_role(as_owner, actor, project):
    schedule = save_schedule(actor, Schedule(project=project))
    form = OpenForm(as_owner, schedule.get_absolute_url())
    pause_schedule(actor, schedule)
    form.save(at="07:30")
    assert [(one.paused, one.at.hour) for one in project.schedules.all()] == [(True, 7)]
    OpenForm(as_owner, schedule.get_absolute_url()).save()
    assert not project.schedules.get().paused

    member = project.members.create(user=User.objects.create_user("kim"), role=Role.EDITOR)
    first, second = two_tabs(as_owner, reverse("members", args=[project.pk]), "Role of kim")
    first.save(role=Role.VIEWER.value)
    second.save()
    member.refresh_from_db()
    assert member.role == Role.VIEWER


def test_a_pasted_answer_replaces_only_one_that_was_seen(as_owner, actor, project):
    questions(actor, project, 1, "contains:free")
    run = start_manual_run(actor, project, None)
    url = reverse("save-answer", args=[project.pk, run.pk, run.attempts.get().pk])
    as_owner.post(url, {"answer": "Theirs", "seen": ""})
    assert as_owner.post(url, {"answer": "Mine", "seen": ""}).json()["saved"] == "Theirs"
    as_owner.post(url, {"answer": "Mine", "seen": "Theirs"})
    assert run.attempts.get().reply_text == "Mine"


def test_a_save_that_read_the_project_a_moment_earlier_keeps_the_other_fields(actor, project):
    earlier = Project.objects.get(pk=project.pk)
    save_settings(actor, project, {"pass_mark": 55})
    save_settings(actor, earlier, {"domain": "Shoes", "pass_mark": earlier.pass_mark})
    assert Project.objects.values_list("domain", "pass_mark").get() == ("Shoes", 55)
