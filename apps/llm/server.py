"""The server's default provider, which the operator sets in the environment."""

import os
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings

from apps.llm.providers.base import Endpoint
from apps.llm.providers.kinds import KINDS

SERVER_ID = UUID("00000000-0000-4000-8000-000000000001")
SERVER_NAME = "server default"
HOSTED_CONCURRENCY = 8
OTHER_CONCURRENCY = 2


def server_endpoint() -> Endpoint | None:
    if url := settings.AUDITOR_MODEL_URL:
        return Endpoint(
            "openai", url, settings.AUDITOR_MODEL, settings.AUDITOR_MODEL_KEY.strip(), trusted=True
        )
    if key := settings.ANTHROPIC_API_KEY.strip():
        vendor = KINDS["anthropic"]
        url = os.environ.get("ANTHROPIC_BASE_URL") or vendor.url
        model = settings.AUDITOR_MODEL or vendor.inexpensive_model
        return Endpoint("anthropic", url, model, key, trusted=True)
    return None


def server_concurrency() -> int:
    """An address that is not of a known hosted service may be a server that answers one call at a time."""
    host = urlsplit(settings.AUDITOR_MODEL_URL).hostname
    known = {urlsplit(kind.url).hostname for kind in KINDS.values()}
    is_hosted = host is None or host in known or host.endswith(".azure.com")
    return settings.AUDITOR_MODEL_CONCURRENCY or (HOSTED_CONCURRENCY if is_hosted else OTHER_CONCURRENCY)
