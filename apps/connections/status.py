"""Keeps a connection's status at the latest that a test, a run, “Try it” or a memory check has seen."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from apps.auditlog.log import SYSTEM, record
from apps.connections.models import Connection
from apps.outbound.errors import CallFailed, Cause, Remedy

# One question can time out or meet a firewall. So many in a row say something about the connection.
FAILURES_IN_A_ROW = 3
OUT_OF_REACH = (Cause.UNREACHABLE, Cause.CERTIFICATE, Cause.REFUSED_ADDRESS)


def set_failure(row: Connection, failure: CallFailed) -> None:
    row.status, row.failure, row.advice = Connection.Status.NOT_ANSWERING, str(failure), failure.advice
    row.key_problem = ""
    if failure.remedy is Remedy.GIVE_KEY or (failure.refuses_sign_in and not row.has_credentials):
        row.key_problem = Connection.KeyProblem.MISSING
    elif failure.refuses_sign_in:
        row.key_problem = Connection.KeyProblem.REFUSED


def set_connected(row: Connection) -> None:
    row.status, row.failure, row.advice, row.key_problem = Connection.Status.CONNECTED, "", "", ""


@dataclass
class StatusWatch:
    """Collects how a connection's messages fare. `connection` is as it was when its chatbot was opened."""

    connection: Connection
    seen_in: Connection.SeenIn
    failure: CallFailed | None = None
    _at: datetime | None = None
    _has_answered: bool = False
    _failures_in_a_row: int = 0

    def see(self, failure: CallFailed | None) -> None:
        """Takes None for an answer."""
        if failure is None:
            self.failure, self._at = None, timezone.now()
            self._has_answered, self._failures_in_a_row = True, 0
        elif self._concerns_the_connection(failure):
            self._failures_in_a_row += 1
            is_certain = failure.refuses_sign_in or failure.cause in OUT_OF_REACH
            if is_certain or not self._has_answered or self._failures_in_a_row >= FAILURES_IN_A_ROW:
                self.failure, self._at = failure, timezone.now()

    def _concerns_the_connection(self, failure: CallFailed) -> bool:
        if failure.refuses_sign_in or failure.remedy is Remedy.GIVE_KEY:
            return True
        # Nothing was sent for a case that lacks a variable, and a silent agent is known not to answer.
        return failure.cause is not Cause.SETTINGS and not self.connection.is_silent

    def save(self) -> None:
        """Call it in a transaction. What was seen with other settings or credentials says nothing now."""
        if self._at is None:
            return
        opened = self.connection
        same = Connection.objects.filter(pk=opened.pk, revision=opened.revision, seen_at__lt=self._at)
        row = same.select_for_update().first()
        if row is None or row.saved_credentials != opened.saved_credentials:
            return
        if not row.can_be_asked and (self.failure or row.status != Connection.Status.NOT_ANSWERING):
            return  # a test is under way, or its failure stands
        before = (row.current_status, row.key_problem)
        if self.failure:
            set_failure(row, self.failure)
        else:
            set_connected(row)
        row.seen_in, row.seen_at = self.seen_in, self._at
        row.save(update_fields=["status", "failure", "advice", "key_problem", "seen_in", "seen_at"])
        if (row.current_status, row.key_problem) != before:
            record(
                SYSTEM,
                "connection.status_changed",
                row,
                row.project_id,
                status=row.status,
                seen_in=row.seen_in,
            )
