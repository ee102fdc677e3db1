"""Walks every route as people who must not get through."""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.core import serializers
from django.core.management import call_command
from django.test import Client, override_settings
from django.urls import URLPattern, get_resolver, reverse

from apps.api.middleware import URLCONF
from apps.auditlog.log import Actor
from apps.auditlog.models import Event, Via
from apps.projects.models import Project, Role
from apps.projects.projects import create_project
from apps.projects.tokens import create_token
from tests.support.servers import Server
from tests.support.world import CREDENTIALS, populate

pytestmark = pytest.mark.django_db

FULL = {"rights": "full", "per_minute": 100_000}
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
PUBLIC = {"health", "sign-in", "sign-in-state", "first-account", "api:openapi-json", "api:api-root"}
PUBLIC |= {"invitation", "forgotten-password", "reset-password", "shared", "api:login", "api-docs"}
PUBLIC |= {"sso", "sso-callback", "sign-in-link"}
# All that a limited token may do. Every other operation must refuse it.
FOR_LIMITED_TOKENS = {
    *(("POST", "api:start_job"), ("GET", "api:read_job"), ("GET", "api:read_report")),
    *(("POST", "api:start_gate"), ("GET", "api:read_gate")),
    ("POST", "api:export_spans"),
}
# What a viewer's token may not even read.
FOR_EDITORS = r"/(secrets|settings|models|schedules(/[^/]+)?|webhooks|deliveries)$"


@dataclass
class Route:
    name: str
    parameters: list
    rule: object

    def url(self, ids):
        return reverse(self.name, URLCONF, kwargs={name: ids[name] for name in self.parameters})


def routes(patterns=None, parameters=(), namespace=""):
    for entry in get_resolver(URLCONF).url_patterns if patterns is None else patterns:
        found = [*parameters, *entry.pattern.regex.groupindex]
        if isinstance(entry, URLPattern):
            yield Route(f"{namespace}{entry.name}", found, getattr(entry.callback, "access_rule", None))
        elif entry.namespace != "admin":  # Django's own rule covers it; see the admin's test below
            yield from routes(
                entry.url_patterns, found, f"{entry.namespace}:" if entry.namespace else namespace
            )


def closed_pages():
    return [route for route in routes() if route.rule not in ("token", "public")]


def answers(client, url, methods=METHODS):
    return {client.generic(method, url).status_code for method in methods}


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def bearing(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def text_of(response):
    return response.getvalue().decode(errors="replace")


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    """Two full projects. They are committed, as a run needs that, and each test's changes are rolled back."""

    def serve(handler):
        servers.callback((server := Server(handler)).stop)
        allowed.append(f"127.0.0.1:{server.port}")
        return server

    def team(username, name):
        actor = Actor(Via.BROWSER, User.objects.create_user(username))
        project = create_project(actor, Project(name=name))
        return SimpleNamespace(actor=actor, project=project, ids=populate(actor, project, serve))

    allowed = []
    try:
        with (
            django_db_blocker.unblock(),
            override_settings(AUDITOR_ALLOWED_TARGETS=allowed),
            ExitStack() as servers,
        ):
            teams = team("owner", "Shop"), team("neighbour", "Next door")
        yield teams
    finally:
        with django_db_blocker.unblock():
            call_command("flush")


@pytest.fixture
def owner(world):
    return world[0].actor.user


@pytest.fixture
def project(world):
    return world[0].project


@pytest.fixture
def ids(world):
    return world[0].ids


@pytest.fixture
def neighbour(world):
    return world[1]


@pytest.fixture(scope="module")
def api_routes(world):
    """Each address of the API once, with the methods that it takes. Any other is 405, whoever asks."""
    by_url = {route.url(world[0].ids): route for route in routes() if route.rule == "token"}
    client = Client()
    return [(route, client.options(url)["Allow"].split(", ")) for url, route in by_url.items()]


@pytest.fixture
def project_api_routes(api_routes):
    return [(route, methods) for route, methods in api_routes if "project_id" in route.parameters]


def test_every_route_has_a_rule_that_fits_it():
    for route in routes():
        assert route.rule is not None, f"{route.name} has no access rule"
        assert (route.rule == "public") == (route.name in PUBLIC), route.name
        if "project_id" in route.parameters:
            assert route.rule == "token" or isinstance(route.rule, Role), route.name


def test_a_stranger_gets_nowhere(ids, api_routes):
    stranger, impostor = Client(), bearing("wrong")
    for route, methods in api_routes:
        assert answers(stranger, route.url(ids), methods) == {401}, route.name
        assert answers(impostor, route.url(ids), methods) == {401}, route.name
    for route in closed_pages():
        url = route.url(ids)
        for method in METHODS:
            response = stranger.generic(method, url)
            assert response.status_code == 302, route.name
            assert response["Location"].startswith("/sign-in/"), route.name


def test_another_projects_member_finds_nothing(ids, neighbour, api_routes):
    client = signed_in(neighbour.actor.user)
    events = Event.objects.count()
    for route, methods in api_routes:  # a browser's session is no token
        assert answers(client, route.url(ids), methods) == {401}, route.name
    for route in closed_pages():
        # Their own project, with one id after another swapped for one of ours.
        for name in filter(lambda name: name.endswith("_id"), route.parameters):
            found = answers(client, route.url(neighbour.ids | {name: ids[name]}), ["GET", "POST"])
            assert 404 in found and found <= {404, 405}, (route.name, name, found)
    assert Event.objects.count() == events


def test_a_viewer_reads_but_changes_nothing(ids, as_viewer):
    events = Event.objects.count()
    for route in routes():
        if isinstance(route.rule, Role):
            assert answers(as_viewer, url := route.url(ids), METHODS[1:]) == {403}, route.name
            assert (as_viewer.get(url).status_code == 403) == (route.rule > Role.VIEWER), route.name
    assert Event.objects.count() == events


def test_a_foreign_token_finds_nothing(ids, neighbour, owner, project_api_routes):
    neighbour.project.members.create(user=owner, role=Role.OWNER)
    # Its creator belongs to both projects, and it still opens only its own.
    client = bearing(create_token(neighbour.actor, neighbour.project, owner, **FULL))
    for route, methods in project_api_routes:
        assert answers(client, route.url(ids), methods) == {404}, route.name
    for route in closed_pages():
        assert answers(client, route.url(ids)) == {302}, route.name


@pytest.mark.parametrize("personal", [True, False])
def test_a_token_finds_no_id_of_another_project(ids, neighbour, project_api_routes, personal):
    actor = neighbour.actor
    client = bearing(create_token(actor, None if personal else neighbour.project, actor.user, **FULL))
    events = Event.objects.count()
    for route, methods in project_api_routes:
        assert 404 not in answers(client, route.url(neighbour.ids), {"GET"} & {*methods}), route.name
        for name in route.parameters:
            url = route.url(neighbour.ids | {name: ids[name]})
            assert answers(client, url, methods) == {404}, (route.name, name)
    assert Event.objects.count() == events


@pytest.mark.parametrize("personal", [True, False])
def test_a_viewers_token_changes_nothing(ids, actor, project, as_viewer, project_api_routes, personal):
    viewer = User.objects.get(username="viewer")
    client = bearing(create_token(actor, None if personal else project, viewer, **FULL))
    events = Event.objects.count()
    for route, methods in project_api_routes:
        url = route.url(ids)
        assert answers(client, url, {*methods} - {"GET"}) <= {403}, route.name
        refused = answers(client, url, {"GET"} & {*methods}) == {403}
        assert refused == bool(re.search(FOR_EDITORS, url)), route.name
    assert Event.objects.count() == events


def test_a_limited_token_opens_the_gates_routes_and_no_other(ids, actor, project, owner, api_routes):
    client = bearing(create_token(actor, project, owner, per_minute=100_000))
    opened = set()
    for route, methods in api_routes:
        for method in methods:
            response = client.generic(method, route.url(ids))
            if "token is limited" not in text_of(response):
                assert response.status_code not in (401, 403, 404, 405), route.name
                opened.add((method, route.name))
    assert opened == FOR_LIMITED_TOKENS


def test_no_page_and_no_table_holds_a_credential(ids, owner, actor, project):
    User.objects.filter(pk=owner.pk).update(is_staff=True, is_superuser=True)
    token = create_token(actor, project, owner, **FULL)
    client = signed_in(owner)
    texts, sealed_keys = {}, [one.connections.get().sealed_key for one in Project.objects.all()]
    for url, route in {route.url(ids): route for route in routes()}.items():
        response = client.get(url, headers={"Authorization": f"Bearer {token}"})
        assert response.status_code < 500, route.name
        texts[route.name] = text_of(response)
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        pages = [reverse(f"{name}_change", args=[row.pk]) for row in model._default_manager.all()[:1]]
        for url in [reverse(f"{name}_changelist"), *pages]:
            response = client.get(url)
            assert response.status_code == 200, url
            texts[url] = text_of(response)
            assert not [key for key in sealed_keys if key in texts[url]], url
    for model in apps.get_models():
        texts[model._meta.label] = serializers.serialize("json", model._default_manager.all())
    assert "I was sent ••••" in texts["attempt"]
    for where, text in texts.items():
        assert not [secret for secret in [*CREDENTIALS, token] if secret in text], where


def test_the_admin_is_for_administrators(as_owner):
    assert as_owner.get("/admin/projects/project/").status_code == 302
    assert Client().get("/admin/").status_code == 302
