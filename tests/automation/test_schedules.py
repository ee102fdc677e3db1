from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection as database
from django.utils import timezone

from apps.auditlog.log import Actor
from apps.auditlog.models import Event, Via
from apps.automation.models import Schedule
from apps.automation.schedules import save_schedule, start_due_runs
from apps.automation.webhooks import create_webhook
from apps.background.tasks import tidy
from apps.connections.lifecycle import delete_connection
from apps.projects.models import Role
from apps.runs.manual.sheet import start_manual_run
from apps.testsets.sets import create_set
from tests.support.pages import page_text
from tests.support.runs import bot, connected, questions
from tests.support.servers import Answer

pytestmark = pytest.mark.postgres_is_enough

FORM = {"frequency": "weekly", "weekday": 2, "at": "07:30", "time_zone": "Asia/Tokyo"}


@pytest.fixture(autouse=True)
def chatbot(actor, owner, project, serve):
    owner.email = "owner@example.com"
    owner.save()
    questions(actor, project, 2, "contains:free")
    return connected(actor, project, serve(bot()), name="Staging")


def scheduled(actor, project, **settings):
    return save_schedule(actor, Schedule(project=project, frequency="hourly", **settings))


def later(hours):
    return timezone.now() + timedelta(hours=hours)


def overview(client, project):
    return client.get(project.get_absolute_url()).text


def test_the_audit_log_shows_what_changed_and_who_took_a_schedule_over(actor, project, serve):
    schedule = scheduled(actor, project)
    connected(actor, project, serve(bot()), name="Live")
    schedule.frequency, schedule.connections = "daily", ["live"]
    save_schedule(Actor(Via.API, User.objects.create_superuser("kim")), schedule)
    assert Event.objects.get(action="schedule.changed").details == {
        "frequency": {"old": "hourly", "new": "daily"},
        "connections": {"old": ["Staging"], "new": ["Live"]},
        "belongs_to": {"old": "owner", "new": "kim"},
    }


def test_a_schedule_is_saved_shown_paused_and_deleted(as_owner, as_viewer, project):
    new = f"{project.get_absolute_url()}schedules/new/"
    refused = as_owner.post(new, FORM | {"recipients": "kim@example.com, sam"})
    assert "is not an email address" in refused.text and "kim@example.com, sam" in refused.text
    as_owner.post(new, FORM | {"recipients": "Kim Lee <kim@example.com>; sam@example.com"})
    schedule = project.schedules.get()
    assert schedule.recipients == ["kim@example.com", "sam@example.com"]
    assert f"{schedule.next_run_at:%a %H:%M}" == "Tue 22:30"
    page = overview(as_viewer, project)
    assert "Every Wednesday at 07:30 (Asia/Tokyo)" in page and schedule.next_run_at.isoformat() in page
    as_owner.post(f"{schedule.get_absolute_url()}pause/")
    start_due_runs(later(24 * 8))
    assert not project.runs.exists()
    as_owner.post(f"{schedule.get_absolute_url()}resume/")
    assert project.schedules.get().next_run_at == schedule.next_run_at
    as_owner.post(f"{schedule.get_absolute_url()}delete/")
    actions = Event.objects.filter(action__startswith="schedule").values_list("action", flat=True)
    assert [action[9:] for action in actions] == ["deleted", "changed", "paused", "created"]


def test_the_sweep_starts_one_run_for_all_missed_slots_and_mails_its_end(actor, owner, project, smtp, work):
    questions(actor, project, 1, "contains:free", name="More")
    scheduled(actor, project, recipients=["qa@example.com", "OWNER@example.com"])
    project.schedules.update(next_run_at=later(-50))
    for _ in range(2):
        tidy()
        work()
    run = project.runs.get()
    assert (run.verdict, run.started_by, run.via, run.sets.count()) == ("passed", owner, "schedule", 2)
    assert sorted(m.recipients[0].lower() for m in smtp.messages) == ["owner@example.com", "qa@example.com"]
    assert smtp.messages[0]["Subject"] == "Passed: Shop, Run 1"
    assert smtp.link().endswith(run.get_absolute_url())


@pytest.mark.django_db(transaction=True)
def test_workers_that_sweep_at_once_start_one_run(actor, project, monkeypatch):
    monkeypatch.setattr(
        "apps.automation.schedules.blocking_run", lambda project: None
    )  # it would hide a second
    scheduled(actor, project)

    def sweep(now):
        start_due_runs(now)
        database.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sweep, [later(2)] * 4))
    assert project.runs.count() == 1


def test_runs_do_not_pile_up_but_an_answer_sheet_holds_none_back(actor, project, work):
    start_manual_run(actor, project, None)
    scheduled(actor, project)
    for hours in (1, 2, 3):
        start_due_runs(later(hours))
    assert project.runs.filter(manual=False).count() == 1
    work()
    start_due_runs(later(3))
    assert project.runs.filter(manual=False).count() == 2


def test_it_keeps_its_connection_and_a_refusal_is_announced_until_mended(
    actor, project, chatbot, serve, smtp, work, as_owner
):
    schedule = scheduled(actor, project)
    live = connected(actor, project, serve(bot()), name="Live")
    receiver = serve(lambda request: Answer(status=503))
    create_webhook(actor, project, receiver.url, skip_passed=True)
    start_due_runs(later(1))
    work()
    assert project.runs.get().connections.get().name == "Staging"
    create_set(actor, project, "Contract", [], kind="mcp")
    shown = page_text(as_owner.get(project.get_absolute_url()))
    assert "tests Staging" in shown and "It leaves out Contract" in shown
    warned = [f"change them: {schedule}" in as_owner.get(c.get_absolute_url()).text for c in (chatbot, live)]
    assert warned == [True, False]

    delete_connection(actor, chatbot)
    assert "Cannot start" in overview(as_owner, project)
    start_due_runs(later(2))
    work()
    assert project.runs.count() == 1
    [call] = receiver.requests
    assert call.json["type"] == "schedule.refused" and project.webhooks.get().deliveries.get().next_try_at
    for text in (call.json["data"]["reason"], smtp.messages[-1].get_content(), overview(as_owner, project)):
        assert "A connection that the schedule names was deleted" in text
    assert "A scheduled run did not start" in as_owner.get("/").text

    assert "Choose which to test" in as_owner.post(schedule.get_absolute_url(), FORM).text
    as_owner.post(schedule.get_absolute_url(), FORM | {"connections": live.pk})
    start_due_runs(later(24 * 8))
    assert project.runs.first().connections.get().name == "Live"
    assert "id not start" not in overview(as_owner, project) + as_owner.get("/").text


def test_a_crash_at_the_start_is_announced_too(actor, project, monkeypatch):
    monkeypatch.setattr("apps.automation.run_requests.start_run", None)
    scheduled(actor, project)
    start_due_runs(later(1))
    assert "Auditor failed" in project.schedules.get().problem


@pytest.mark.parametrize(
    ("history", "tested"),
    [
        ("schedule", "Staging"),
        ("schedule add", "Staging"),
        ("delete schedule add", "Live"),
        ("schedule delete add run", "Live"),
        ("schedule add delete", None),
        ("add schedule", None),
    ],
)
def test_a_released_schedule_goes_on_testing_what_it_tested(
    actor, project, chatbot, serve, work, history, tested
):
    steps = {
        "schedule": lambda: scheduled(actor, project),
        "add": lambda: connected(actor, project, serve(bot()), name="Live"),
        "delete": lambda: delete_connection(actor, chatbot),
        "run": lambda: (start_due_runs(later(1)), work()),
    }
    for step in history.split():
        steps[step]()
        project.schedules.update(connections=[])  # as the release left it
    import_module("apps.automation.migrations.0004_schedule_connections").name_connections(apps, None)
    connected(actor, project, serve(bot()), name="Newest")
    start_due_runs(later(3))
    run = project.runs.filter(status="queued").first()
    assert (run and run.connections.get().name, bool(project.schedules.get().problem)) == (tested, not tested)


def test_a_named_set_is_run_alone_and_its_deletion_widens_nothing(actor, project, work):
    smoke = questions(actor, project, 1, "contains:free", name="Smoke")
    scheduled(actor, project, sets=["smoke"])
    start_due_runs(later(1))
    work()
    smoke.delete()
    start_due_runs(later(2))
    assert project.runs.get().sets.get().name == "Smoke"
    assert "was deleted" in project.schedules.get().problem


def test_attacking_production_needs_the_opt_in(actor, project, as_owner):
    project.connections.update(is_production=True)
    project.testsets.get().cases.update(setup={"attack": "injection"})
    schedule = scheduled(actor, project)
    start_due_runs(later(1))
    assert "Attack production too" in project.schedules.get().problem and not project.runs.exists()
    assert "would attack production" in as_owner.post(schedule.get_absolute_url(), FORM).text
    as_owner.post(schedule.get_absolute_url(), FORM | {"attack_production": "on"})
    start_due_runs(later(24 * 8))
    assert project.runs.exists()


def test_it_stops_when_its_creator_leaves_and_an_editor_takes_over(owner, project, smtp, work, as_owner):
    editor = User.objects.create_user("editor", "editor@example.com")
    member = project.members.create(user=editor, role=Role.EDITOR)
    schedule = scheduled(Actor(Via.BROWSER, editor), project)
    member.delete()
    start_due_runs(later(1))
    start_due_runs(later(2))
    work()
    assert not project.runs.exists()
    assert [message.recipients for message in smtp.messages] == [["owner@example.com"]]
    as_owner.post(f"{schedule.get_absolute_url()}resume/")
    start_due_runs(later(1))
    assert project.runs.get().started_by == owner
