from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from apps.auditlog.log import COMMAND
from apps.projects.access import role_of
from apps.projects.commands import BadInput, ProductCommand, get_or_create_project
from apps.projects.models import Role, Token
from apps.projects.projects import join
from apps.projects.tokens import create_token


class Command(ProductCommand):
    help = "Create a token with which CI starts a project's runs and reads their reports."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--project", required=True, metavar="NAME")
        parser.add_argument(
            "--user",
            required=True,
            metavar="NAME",
            help="The account that the token acts as. One that is not a member yet becomes an editor.",
        )
        parser.add_argument(
            "--rights",
            choices=Token.Rights.values,
            help="limited: only start runs (also with attacks on production, or mail to any address), read "
            "reports and send traces. full: all that the account may do in the project (the default).",
        )

    @transaction.atomic
    def handle(self, *_: str, **options: Any) -> None:
        user = User.objects.filter(username=options["user"], is_active=True).first()
        if user is None:
            raise BadInput(
                f"There is no account called {options['user']}. Create the first one with the link that "
                "`auditor serve` prints, or with `auditor createsuperuser`."
            )
        project = get_or_create_project(options["project"])
        role = role_of(user, project)
        if role is None:
            join(COMMAND, project, user, Role.EDITOR)
        elif role < Role.EDITOR:
            self.say(f"{user} is a viewer of {project}, so this token reads reports but cannot start a run.")
        if not options["rights"]:
            self.say(f"This token may do all that {user} may in {project}. For CI, add --rights limited.")
        # Scripts that were written before tokens had rights use this one to change things.
        token = create_token(COMMAND, project, user, rights=options["rights"] or Token.Rights.FULL)
        self.print_json({"project": str(project.pk), "token": token})
