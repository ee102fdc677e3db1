import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from tests.support.pages import shown_link
from tests.support.runs import bot, connected, finished_run, questions

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_link_shows_the_summary_alone_until_it_ends(actor, project, serve, as_owner):
    connection = connected(actor, project, serve(bot(lambda question: "A private reply.")))
    run = finished_run(actor, connection, questions(actor, project, ["A private question?"], "contains:free"))

    def share(note):
        return shown_link(
            as_owner.post(reverse("share", args=[project.pk, run.pk]), {"days": 7, "note": note})
        )

    for _ in range(2):  # a double click
        as_owner.post(reverse("share", args=[project.pk, run.pk]), {"days": 7, "csrfmiddlewaretoken": "one"})
    assert run.share_links.count() == 1

    expiring, revoked, orphaned = share("expiring"), share("revoked"), share("orphaned")
    page = Client().get(revoked)
    assert "Not passed" in page.text and "Questions" in page.text
    assert "private" not in page.text and str(project.pk) not in page.text
    assert page["Referrer-Policy"] == "no-referrer" and "noindex" in page["X-Robots-Tag"]
    assert "no-store" in page["Cache-Control"] and Client().post(revoked).status_code == 405

    run.share_links.filter(note="expiring").update(expires_at=timezone.now())
    as_owner.post(reverse("revoke-share", args=[project.pk, run.pk, run.share_links.get(note="revoked").pk]))
    assert [Client().get(link).status_code for link in (expiring, revoked, orphaned)] == [404, 404, 200]
    project.members.all().delete()
    assert Client().get(orphaned).status_code == 404
