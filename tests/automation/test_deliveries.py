import base64
import hashlib
import hmac
import re

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from apps.auditlog.log import Actor
from apps.automation.deliveries import RETRY_WAITS
from apps.automation.notifications import announce_end
from apps.automation.run_requests import RunRequest, start_automatic_run
from apps.automation.webhooks import create_webhook, send_test
from apps.background.models import Task
from apps.projects.models import Role
from apps.projects.projects import join, remove_member
from apps.runs.lifecycle import cancel_run
from apps.runs.results import end_run
from tests.support.runs import bot, connected, questions
from tests.support.servers import Answer

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres_is_enough]
HOSTILE = "<!channel> & @all ``` [here](https://example.com)"


@pytest.fixture
def answers():
    return {}


@pytest.fixture
def start(actor, owner, project, serve, answers):
    owner.email = "owner@example.com"
    owner.save()
    connected(actor, project, serve(bot(lambda question: answers.get(question, "Returns are free."))))
    questions(actor, project, ["Are returns free?", HOSTILE], "contains:free")
    return lambda **asked: start_automatic_run(actor, project, RunRequest(**asked))


@pytest.fixture
def retry(work):
    def now():
        Task.objects.update(due_at=timezone.now() - timezone.timedelta(seconds=1))
        work()

    return now


def is_signed(request, secret):
    signed = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.{request.body.decode()}"
    digest = hmac.new(base64.b64decode(secret[6:]), signed.encode(), hashlib.sha256).digest()
    return request.headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()


def test_a_webhook_is_added_tested_and_never_shown_again(as_owner, project, serve, work):
    receiver, page = serve(lambda request: "ok"), f"{project.get_absolute_url()}settings/notifications/"
    assert "must start with https://" in as_owner.post(page, {"url": "example.com", "form": "json"}).text
    added = as_owner.post(page, {"url": f"{receiver.url}/hook/private-part-9Zk1", "form": "json"})
    secret = re.search(r"whsec_[^<]+", added.text)[0]
    assert "no-store" in added["Cache-Control"]
    as_owner.post(f"{page}{project.webhooks.get().pk}/test/")
    work()
    [request] = receiver.requests
    assert (request.path, request.json["type"]) == ("/hook/private-part-9Zk1", "webhook.test")
    assert is_signed(request, secret)
    shown = as_owner.get(page).text + str(list(project.webhooks.values()))
    assert "Delivered" in shown and secret not in shown and "private-part" not in shown


def test_a_webhook_is_retried_under_one_id_until_it_arrives(actor, project, serve, start, work, retry):
    replies = [Answer(status=500), Answer(status=429, headers={"Retry-After": "600"}), Answer("ok")]
    receiver = serve(lambda request: replies.pop(0))
    _, secret = create_webhook(actor, project, receiver.url)
    run = start(label="Release 7", commit="9f2c1ab")
    work()
    assert (len(receiver.requests), project.deliveries.get().status) == (1, "waiting")
    retry()
    assert (Task.objects.get().due_at - timezone.now()).total_seconds() > 500
    retry()
    delivery, data = project.deliveries.get(), receiver.requests[-1].json["data"]
    assert (delivery.status, delivery.tries, delivery.problem) == ("delivered", 3, "")
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1
    assert all(is_signed(request, secret) for request in receiver.requests)
    assert (data["id"], data["verdict"], data["commit"]) == (str(run.pk), "passed", "9f2c1ab")


def test_failing_mail_and_webhooks_show_and_harm_no_run(
    actor, project, serve, start, smtp, work, retry, as_owner
):
    smtp.refusal = "451 Try later"
    create_webhook(actor, project, serve(lambda request: Answer(status=503)).url)
    run = start()
    work()
    assert "was not delivered" in as_owner.get(project.get_absolute_url()).text
    for _ in RETRY_WAITS:
        retry()
    run.refresh_from_db()
    assert (run.status, run.verdict, Task.objects.count()) == ("finished", "passed", 0)
    assert set(project.deliveries.values_list("status", "tries")) == {("failed", len(RETRY_WAITS) + 1)}
    log = as_owner.get(f"{project.get_absolute_url()}settings/notifications/").text
    assert "It answered 503" in log and "refused the message (code 451)" in log


def test_the_guard_refuses_an_internal_address_and_any_redirect(actor, project, serve, work):
    internal = serve(lambda request: "ok", allowed=False)
    moved = serve(lambda request: Answer(status=307, headers={"Location": f"{internal.url}{request.path}"}))
    sent = [
        send_test(actor, create_webhook(actor, project, f"{server.url}/private-part-9Zk1")[0])
        for server in (internal, moved)
    ]
    work()
    refused, redirected = (project.deliveries.get(pk=delivery.pk) for delivery in sent)
    assert (refused.status, redirected.status, internal.requests) == ("failed", "failed", [])
    assert "AUDITOR_ALLOWED_TARGETS" in refused.problem and "private-part" not in redirected.problem


def test_mail_and_webhooks_name_what_newly_failed_and_text_stays_text(
    actor, project, serve, start, smtp, work, answers
):
    slack, receiver = serve(lambda request: "ok"), serve(lambda request: "ok")
    create_webhook(actor, project, slack.url, "slack", skip_passed=True)
    create_webhook(actor, project, receiver.url)
    start()
    work()
    answers[HOSTILE] = "No."
    start(label=HOSTILE)
    work()

    [request] = slack.requests
    link, rest = request.json["text"].split("\n", 1)
    assert re.fullmatch(r"<http://[^|]+\|Not passed: Shop, Run 2>", link)
    assert "&lt;!channel&gt; &amp;" in rest and not re.search(r"[<>`]|@all|\]\(", rest)

    answers["Are returns free?"] = "No."
    start(commit="9f2c1ab")
    work()

    text = smtp.messages[-1].get_content()
    assert smtp.messages[-1]["Subject"] == "Not passed: Shop, Run 3" and "Commit: 9f2c1ab" in text
    assert "Newly failing (1):" in text and "- Are returns free?" in text and HOSTILE not in text
    [case] = receiver.requests[-1].json["data"]["newly_failing"]["cases"]
    assert case["question"] == "Are returns free?"


def test_mail_says_why_answers_are_unknown_and_what_could_not_be_compared(start, smtp, work, answers):
    for answer in ("", "No."):
        answers.update(dict.fromkeys(["Are returns free?", HOSTILE], answer))
        start()
        work()
    outage, after = (message.get_content() for message in smtp.messages)
    assert "First cause of “No reply”: " in outage and "empty" in outage
    assert "Compared with run 1 (newly decided: 2)" in after and "nothing to compare" in after


def test_the_news_is_queued_with_the_end_of_the_run_and_sent_once(actor, start, smtp, work):
    run = start()
    with transaction.atomic():
        end_run(run, run.Status.CANCELLED)
        assert Task.objects.filter(kind="announce").exists()
        transaction.set_rollback(True)
    assert not Task.objects.filter(kind="announce").exists()
    cancel_run(actor, run)
    work()
    announce_end(run)
    work()
    [message] = smtp.messages
    assert "was cancelled" in message.get_content()


def test_an_account_without_an_address_is_told_on_the_page(owner, project, start, smtp, work, as_owner):
    owner.email = ""
    owner.save()
    start(recipients=["qa@example.com"])
    work()
    assert [message.recipients for message in smtp.messages] == [["qa@example.com"]]
    assert "has no email address" in as_owner.get(project.get_absolute_url()).text


def test_a_webhook_ends_with_the_membership_of_whoever_added_it(
    actor, project, serve, start, work, retry, as_owner
):
    leaver = User.objects.create_user("leaver")
    join(actor, project, leaver, Role.EDITOR)
    theirs, ours = serve(lambda request: Answer(status=503)), serve(lambda request: "ok")
    create_webhook(Actor(actor.via, leaver), project, theirs.url)
    create_webhook(actor, project, ours.url)
    start()
    work()
    remove_member(actor, project.members.get(user=leaver))
    retry()
    start()
    work()
    assert (len(theirs.requests), len(ours.requests), Task.objects.count()) == (1, 2, 0)
    log = as_owner.get(f"{project.get_absolute_url()}settings/notifications/").text
    assert "leaver is no longer a member" in log


def test_a_mailbox_that_does_not_exist_is_not_tried_again(project, start, smtp, work):
    smtp.unknown.add("gone@example.com")
    start(recipients=["gone@example.com"])
    work()
    found = dict(project.deliveries.values_list("to", "status"))
    assert found == {"gone@example.com": "failed", "owner@example.com": "delivered"}


def test_a_webhooks_name_is_shown_changed_and_logged(as_owner, project):
    page = f"{project.get_absolute_url()}settings/notifications/"
    as_owner.post(page, {"name": "Support", "url": "https://hooks.example.com/abcdefghijkl", "form": "json"})
    as_owner.post(f"{page}{project.webhooks.get().pk}/", {"name": "On call", "form": "json"})
    assert "On call" in as_owner.get(page).text
    assert "Name: Support → On call" in as_owner.get(f"{project.get_absolute_url()}settings/audit-log/").text
