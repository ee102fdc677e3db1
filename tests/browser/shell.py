"""An installation's Django shell that stays open, as each start costs most of a second."""

import subprocess
import sys
import traceback
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from django.contrib.auth.models import User

from apps.auditlog.log import Actor
from apps.auditlog.models import Via
from apps.background.children import encode, read_messages

ROOT = str(Path(__file__).parents[2])


@contextmanager
def open_shell(site):
    """Gives `call(function, …)`, which returns what `function(admin, …)` returns in the installation."""
    code = f"import sys; sys.path.append({ROOT!r}); from {__name__} import answer_calls; answer_calls()"
    command = [site.command, "shell", "--no-imports", "-c", code]
    with subprocess.Popen(
        command, env=site.environment, cwd=site.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as shell:
        answers = read_messages(shell.stdout)

        def call(function, *arguments, **options):
            shell.stdin.write(encode((function, arguments, options)))
            shell.stdin.flush()
            result, error = next(answers)
            assert not error, error
            return result

        yield call


def answer_calls():
    admin, answers = Actor(Via.BROWSER, User.objects.get(username="admin")), sys.stdout.buffer
    for function, arguments, options in read_messages(sys.stdin.buffer):
        try:
            with redirect_stdout(sys.stderr):
                answer = function(admin, *arguments, **options), None
        except Exception:
            answer = None, traceback.format_exc()
        answers.write(encode(answer))
        answers.flush()
