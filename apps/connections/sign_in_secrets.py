"""A token is as good as the secret that gets it, so that secret stays with the chatbot it was given for.

Sealing binds the secret only to the token server. Without these rules, an editor could have its token sent to
another host, or ask the token server as a chatbot and read the token in the reply.
"""

from dataclasses import asdict
from uuid import UUID

from apps.connections.models import Connection
from apps.connections.settings import Settings, SettingsError
from apps.formats.templates.placeholders import secrets_in
from apps.outbound.addresses import is_same_origin, origin_of
from apps.projects.models import Secret


def _origins(connection: Connection) -> list[str]:
    return [origin_of(connection.url), origin_of(connection.steps["sign_in"]["url"])]


def remember_sign_in(connection: Connection) -> None:
    """Call it before a connection is changed or deleted, so that its secrets do not become free again."""
    if "sign_in" not in connection.steps:
        return
    secrets = connection.project.secrets.filter(name__in=connection.sign_in_secret_names)
    for secret in secrets.select_for_update():
        if _origins(connection) not in secret.sign_ins:
            secret.sign_ins.append(_origins(connection))
            secret.save(update_fields=["sign_ins"])


def check_sign_in_secrets(project_id: UUID, settings: Settings) -> None:
    """A secret that has never signed in may serve any chatbot. Raises SettingsError."""
    if not (settings.url and (not_given := secrets_in(asdict(settings)) - settings.secrets.keys())):
        return
    origin, step = origin_of(settings.url), settings.steps.get("sign_in")
    signing_in = secrets_in(step.url, step.body, settings.sign_in_headers) if step else set()
    # Connections are read first: if one is deleted meanwhile, its secrets already remember it.
    connections = list(Connection.objects.filter(project_id=project_id).defer("test_body"))
    for secret in Secret.objects.filter(project_id=project_id, name__in=not_given):
        users = [one for one in connections if secret.name in one.secret_names]
        pairs = secret.sign_ins + [_origins(one) for one in users if secret.name in one.sign_in_secret_names]
        chatbots, token_servers = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
        if not chatbots or origin in chatbots:
            continue
        if origin in token_servers:
            is_allowed = any(is_same_origin(one.url, origin) for one in users)
        else:
            is_allowed = origin in secret.sealed or secret.name not in signing_in
        if not is_allowed:
            raise SettingsError(
                f"secrets.{secret.name}",
                f"The secret {secret.name} was given for {min(chatbots)}. "
                f"To use it for {origin}, enter it again.",
            )
