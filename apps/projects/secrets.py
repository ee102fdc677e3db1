from collections.abc import Iterable
from uuid import UUID

from django.db import transaction
from django.dispatch import Signal

from apps.auditlog.log import Actor, record
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.sealing import last_four, seal, unseal
from apps.projects.models import Project, Secret

# Sent in the transaction, with the `secret` and its new `value`, which is None if it was deleted.
# `with_connection` is the id of the connection whose own change this is a part of, or None.
secret_changed = Signal()


@transaction.atomic
def save_secret(
    actor: Actor,
    project: Project,
    name: str,
    value: str,
    origins: Iterable[str],
    *,
    with_connection: UUID | None = None,
) -> Secret:
    sealed = {origin: seal(value, origin) for origin in origins}
    secret, created = project.secrets.update_or_create(
        name=name, defaults={"sealed": sealed, "last_four": last_four(value), "sign_ins": []}
    )
    record(
        actor, "secret.created" if created else "secret.changed", secret, project.pk, origins=secret.origins
    )
    secret_changed.send(Secret, secret=secret, value=value, with_connection=with_connection)
    return secret


@transaction.atomic
def delete_secret(actor: Actor, secret: Secret, *, with_connection: UUID | None = None) -> None:
    record(actor, "secret.deleted", secret, secret.project_id)
    secret.delete()
    secret_changed.send(Secret, secret=secret, value=None, with_connection=with_connection)


def open_secrets(project_id: UUID, names: Iterable[str], origin: str) -> dict[str, str]:
    """Returns the values of the named secrets that exist. Each must be allowed for this origin."""
    values = {}
    names = list(names)
    for secret in Secret.objects.filter(project_id=project_id, name__in=names) if names else ():
        if origin not in secret.sealed:
            raise CallFailed(
                Cause.SETTINGS,
                f"The secret {secret.name} may not be sent to {origin}.",
                "Under Settings, Secrets, enter it again and add that address.",
            )
        values[secret.name] = unseal(secret.sealed[origin], origin)
    return values
