"""The examples at /v1/docs. Without them, that page makes up random text for a field's pattern."""

from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema

_JOB = {"label": "Release 2.4", "commit": "9fceb02"}
# The body of each operation that takes JSON. None names a thing that a project may lack.
BODIES: dict[str, dict[str, Any]] = {
    "create_project": {"name": "Shop assistant", "domain": "Answers questions about orders and returns."},
    "change_project": {"pass_mark": 85},
    "change_retention": {"days": None},  # so that trying the example deletes nothing
    "save_secret": {
        "name": "SEARCH_KEY",
        "value": "replace-this-key",
        "origins": ["https://bot.example.com"],
    },
    "create_connection": {
        "name": "Staging",
        "curl": """curl https://bot.example.com/chat -H 'Authorization: Bearer replace-this-key' """
        """--json '{"message": "Are returns free?"}'""",
        "authorised": True,
    },
    "change_connection": {"concurrency": 2},
    "renew_credentials": {"curl": "curl https://bot.example.com/chat -H 'Authorization: Bearer the-new-key'"},
    "change_traces": {"enabled": True},
    "export_spans": {"resourceSpans": []},
    "create_set": {"name": "Returns", "cases": [{"turns": ["Are returns free?"], "references": ["Yes."]}]},
    "change_set": {"criteria": {"pass_share": 95}},
    "add_case": {"turns": ["When do I get my refund?"], "checks": [{"kind": "contains", "value": "5 days"}]},
    "change_case": {"references": ["Yes, for 30 days."]},
    "change_cases": {"action": "tag", "cases": ["3fa85f64-5717-4562-b3fc-2c963f66afa6"], "tags": ["returns"]},
    "start_run": {"trials": 1},
    **{
        name: {"attack_production": False}
        for name in ("resume_run", "retry_errors", "ask_changed_again", "ask_failed_again")
    },
    "grade_log": {"sample": 100, "dry_run": True},
    "regrade_run": {"judge": "project"},
    "override_verdict": {"verdict": "not_passed", "note": "The refund answers are out of date."},
    "override_attempt": {"outcome": "passed", "note": "It says the same in other words."},
    "override_grade": {"verdict": "fail", "note": "It gives the wrong number of days."},
    "save_answer": {"text": "Returns are free for 30 days."},
    "create_schedule": {"frequency": "daily", "at": "06:00", "time_zone": "Europe/Berlin"},
    "change_schedule": {"frequency": "weekly", "weekday": "friday"},
    "create_webhook": {"name": "Support channel", "url": "https://hooks.example.com/auditor"},
    "change_webhook": {"skip_passed": True},
    "apps_api_jobs_start_job": _JOB,
    "apps_api_jobs_start_gate": _JOB,
}
# The fields of forms that are not shown with their default. An empty one is left to Auditor to recognise.
FORM_FIELDS = {
    "username": "me",
    "password": "my password",
    "has_header": "",
    "header_row": "",
    "separator": "",
}
IDEMPOTENCY_KEY = "a-new-key-for-each-run"
TEXT = "text"  # for the remaining fields with a pattern, which answers and the list of schemas show


class ApiWithExamples(NinjaAPI):
    _document: OpenAPISchema | None = None

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Made once, as that is slow and anyone may ask for it. The API has only one address."""
        if self._document is None:
            document = super().get_openapi_schema(**options)
            for methods in document["paths"].values():
                for operation in methods.values():
                    _add_examples(operation)
            _give_patterns_an_example(document["components"])
            self._document = document
        return self._document


def _add_examples(operation: dict[str, Any]) -> None:
    for parameter in operation["parameters"]:
        if parameter["name"] == "Idempotency-Key":
            parameter["example"] = IDEMPOTENCY_KEY if operation["operationId"].endswith("gate") else ""
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        if media_type == "application/json":
            content["example"] = BODIES[operation["operationId"]]
        for name, field in content["schema"].get("properties", {}).items():
            if name != "file":
                field["example"] = FORM_FIELDS.get(name, field.get("default"))


def _give_patterns_an_example(schema: Any) -> None:
    if isinstance(schema, dict) and isinstance(schema.get("pattern"), str):
        schema.setdefault("examples", [TEXT])
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            _give_patterns_an_example(part)
