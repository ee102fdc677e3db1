import gc
import os
import shutil
import signal

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from hypothesis import settings as hypothesis_settings

from apps.auditlog.log import Actor
from apps.auditlog.models import Via
from apps.background.models import Queue
from apps.background.tasks import work_once
from apps.judging.local.download import download
from apps.judging.local.models import CannotLoad
from apps.judging.local.packs import DEFAULT_MODEL, ENGLISH, MULTILINGUAL
from apps.projects.models import Member, Project, Role
from apps.projects.projects import create_project
from tests.support.migrated import new_sqlite
from tests.support.servers import Server
from tests.support.smtp import Smtp

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


# They go first, in this order, or one process would still be at them when the others have finished.
SLOW_FOLDERS = ("browser", "auditor", "widget", "journeys", "suites", "judging", "releases", "dashboard")
# The other browser tests share one installation.
WITH_THEIR_OWN_SITE = ("test_built_in_judge", "test_single_sign_on")


def pytest_configure(config):
    # A shell makes a background job ignore Ctrl-C, and its children too. Some tests send that signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "sqlite_is_enough: it only needs some rows, and is slow")
    config.addinivalue_line("markers", "postgres_is_enough: it does not depend on SQLite's locking")
    config.addinivalue_line("markers", "loses_requests: it makes requests fail, which the console reports")


@pytest.hookimpl(trylast=True)  # pytest-django would move the tests that use no database to the end
def pytest_collection_modifyitems(items):
    items.sort(key=_place)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item)))
    if "TEST_DATABASE_URL" in os.environ:  # only the tests that use this database can turn out differently
        items[:] = [item for item in items if _tests_the_database(item)]
    elif paths := tuple(os.environ.get("TESTED_ON_POSTGRES", "").split()):
        items[:] = [item for item in items if not _left_to_postgres(item, paths)]
    gc.freeze()  # what is imported by now stays, so the garbage collector need not walk it again


def _place(item):
    folder = item.path.parent.name
    return SLOW_FOLDERS.index(folder) if folder in SLOW_FOLDERS else len(SLOW_FOLDERS)


def _group(item):
    """A group stays in one process, so that its servers, its Chromium and its models are started once."""
    if "real_models" in item.fixturenames:
        return "models"
    folder, file = item.path.parent.name, item.path.stem
    if folder == "journeys" or (folder == "browser" and file in WITH_THEIR_OWN_SITE):
        return f"{folder}.own-sites"
    if folder == "browser" and file != "test_every_page":
        return "browser.shared-site"
    return f"{folder}.{file}"


def _tests_the_database(item):
    uses_it = item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)
    return uses_it and not item.get_closest_marker("sqlite_is_enough")


def _left_to_postgres(item, paths):
    """Whether `make test-postgres` runs it, and a second run on SQLite would show nothing more."""
    runs_there = item.nodeid.startswith(paths) and _tests_the_database(item)
    return runs_there and item.get_closest_marker("postgres_is_enough")


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, django_db_blocker):
    """A copy of a prepared database. SQLite's is on disk, as the engine writes from other threads."""
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        shutil.copy(new_sqlite(), database["NAME"])
        return
    name = f"test_{os.getpid()}"
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name} TEMPLATE migrated")  # see tests/support/postgres.py
    connection.close()
    database["NAME"] = name


@pytest.fixture(scope="session")
def downloaded_models():
    """The built-in judge's real models, in the ordinary cache. Returns AUDITOR_LOCAL_MODEL's default."""
    try:
        for pack in (ENGLISH, MULTILINGUAL):
            # `download` would read every file to check it, as whatever loads a model does again.
            if not (pack.entailment.folder.exists() and pack.embeddings.folder.exists()):
                download(pack)
    except CannotLoad as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return DEFAULT_MODEL


@pytest.fixture(scope="session")
def real_models(downloaded_models):
    """A `LoadModels` that runs them in this process."""
    from tests.judging.helpers import load_models

    return load_models


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner")


@pytest.fixture
def actor(owner):
    return Actor(Via.BROWSER, owner)


@pytest.fixture
def project(actor):
    return create_project(actor, Project(name="Shop"))


@pytest.fixture
def as_owner(owner, project):
    client = Client()
    client.force_login(owner)
    return client


@pytest.fixture
def as_viewer(project):
    viewer = User.objects.create_user("viewer")
    Member.objects.create(project=project, user=viewer, role=Role.VIEWER)
    client = Client()
    client.force_login(viewer)
    return client


@pytest.fixture
def serve(settings):
    """`serve(handler)` starts a server on loopback, which the guard then allows."""
    servers = []

    def start(handler, *, allowed=True, **options):
        servers.append(server := Server(handler, **options))
        if allowed:
            settings.AUDITOR_ALLOWED_TARGETS = [*settings.AUDITOR_ALLOWED_TARGETS, f"127.0.0.1:{server.port}"]
        return server

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def smtp(settings):
    """Mail is set up, and goes to a server on loopback."""
    server = Smtp()
    server.use_in(settings)
    yield server
    server.stop()


@pytest.fixture
def work(transactional_db):
    """`work()` does the tasks that are due, as a worker would, in this process."""

    def work_off():
        while any([work_once(queue) for queue in Queue]):  # noqa: C419  (every queue gets its turn)
            pass

    return work_off


@pytest.fixture
def hub():
    """A model hub on loopback. It has no model until one is offered."""
    from tests.support.hub import Hub

    hub = Hub()
    yield hub
    hub.stop()
