from argparse import ArgumentParser
from typing import Any

from apps.auditlog.log import COMMAND
from apps.connections.command_line import add_connection_arguments, connect_option, read_paste_option
from apps.connections.protocol_options import add_protocol_arguments, connect_protocol, read_protocol_option
from apps.connections.settings import Settings
from apps.judging.registry import JUDGES, NoSuchJudge
from apps.judging.types import Check
from apps.outbound.sealing import check_private_key
from apps.projects.commands import BadInput, ProductCommand, project_option
from apps.projects.models import Project
from apps.reports.command_line import add_report_arguments, check_report_options, do_and_report
from apps.runs.judges import choose_judge
from apps.runs.starting import CannotStart, NeedsOptIn, start_run
from apps.testsets.attacks.command_line import add_red_team_arguments, read_red_team_option, save_red_team
from apps.testsets.cases import CaseData
from apps.testsets.command_line import add_check_argument, read_tests_option, set_name
from apps.testsets.criteria import MAX_TRIALS
from apps.testsets.documents.command_line import add_document_argument, read_document_options
from apps.testsets.documents.needs import missing_documents, reads_documents
from apps.testsets.drafting.starters import no_starter_questions
from apps.testsets.sets import BadSet, save_named_set
from apps.testsets.tool_cases import command_line_test, read_tool_options


class Command(ProductCommand):
    help = (
        "Test a chatbot from a curl command and a file of questions, or an MCP server or A2A agent from its "
        "address, with no server. "
        "Exits 0 if it passed, 1 if not, 2 on bad input, 3 if inconclusive."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_connection_arguments(parser)
        add_protocol_arguments(parser)
        parser.add_argument("--tests", metavar="FILE", help="The questions.")
        add_check_argument(parser)
        add_document_argument(parser)
        add_red_team_arguments(parser)
        parser.add_argument(
            "--project", default="Command line", metavar="NAME", help="Where the run is kept."
        )
        parser.add_argument(
            "--trials",
            type=int,
            choices=range(1, MAX_TRIALS + 1),
            metavar="N",
            help="Ask each question N times.",
        )
        parser.add_argument("--judge", choices=JUDGES, help="Instead of the project's judge.")
        add_report_arguments(parser)

    def handle(self, *_: str, **options: Any) -> None:
        # All input is read before anything is stored or sent.
        options["tool"], calls = read_tool_options(options["tool"] or [])
        server = read_protocol_option(options)
        target = server or read_paste_option(options)
        red_team = read_red_team_option(options)
        if options["mcp"] and (options["tests"] or red_team or options["check"]):
            raise BadInput("An MCP server answers no questions. Leave out --tests, --check and --red-team.")
        if not options["tests"] and (options["check"] or not (red_team or server)):
            raise BadInput("Give --tests FILE with your questions, or --red-team without --check.")
        questions = read_tests_option(options["tests"], options, self.say) if options["tests"] else None
        documents = read_document_options(options["document"], self.say)
        check_report_options(options)
        check_private_key()
        project = project_option(options["project"])
        try:
            judge = choose_judge(project, options["judge"])
        except NoSuchJudge as error:
            raise BadInput(error) from None
        if warning := _document_warning(project, *(questions or ([], [])), has_files=bool(documents)):
            self.say(f"Warning: {warning}")
        with no_starter_questions():
            if isinstance(target, Settings):
                connection = connect_protocol(target, project, options, self.say)
            else:
                connection = connect_option(target, project, options, self.say)
        try:
            sets = (
                [save_named_set(COMMAND, project, set_name(options["tests"]), *questions)]
                if questions
                else []
            )
            sets += [save_red_team(project, red_team)] if red_team else []
            sets += [command_line_test(project, server.type, calls)] if server else []
            chosen = {name: options[name] for name in ("trials", "attack_production")}
            chosen["documents"] = documents
            run = start_run(
                COMMAND, project, [connection], sets, in_command=True, judge=judge, say=self.say, **chosen
            )
        except NeedsOptIn as error:
            raise BadInput(f"{error} Add --attack-production to allow it.") from None
        except (BadSet, CannotStart) as error:
            raise BadInput(error) from None
        do_and_report(run, options)


def _document_warning(
    project: Project, cases: list[CaseData], checks: list[Check], *, has_files: bool
) -> str:
    graded = [(case.contexts, [*checks, *case.checks]) for case in cases]
    if not has_files:
        warning = missing_documents(project, graded)
        return warning and f"{warning} Give documents with --document FILE."
    if any(reads_documents(case_checks) for _, case_checks in graded):
        return ""
    return "No question has the check `grounded`, which reads the documents. Add --check grounded."
