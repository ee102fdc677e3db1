"""What tests put in place before their first click. These run in the installation's shell."""

from django.contrib.auth.models import User

from apps.llm.choice import ModelChoice
from apps.llm.models import ProjectModels
from apps.runs.lifecycle import start_run
from tests.support.bots import connect
from tests.support.installation import PASSWORD
from tests.support.provider import MODEL


def add_user(actor, name):
    User.objects.create_user(name, password=PASSWORD)


def use_model(actor, project, url):
    """For this project alone, as a default provider would change what other tests see."""
    provider = actor.user.providers.create(kind="self_hosted", name="Stand-in", url=url)
    choice = ModelChoice(provider.pk, provider.name, MODEL, actor.user.pk)
    ProjectModels.objects.create(project=project, main=choice.as_json())


def run_that_waits(actor, project, paste):
    """No worker takes a run that a command has started."""
    return start_run(actor, project, [connect(actor, project, paste)], in_command=True)
