import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from apps.auditlog.models import Event
from apps.connections.models import Connection
from apps.judging.checks import KINDS
from apps.judging.types import Check
from apps.testsets.case_changes import confirm_cases
from apps.testsets.cases import CaseData
from apps.testsets.importers import read_tests
from apps.testsets.named_sets import save_named_set
from apps.testsets.sets import create_set, update_set

HTMX = {"HX-Request": "true"}
CASES = [
    CaseData(["How long to return?"], ["30 days"], tags=["returns"]),
    CaseData(["Do you ship to <b>Canada</b>?"], tags=["shipping"], variables={"items": "two"}),
    CaseData(["how long  to return"], tags=["returns"]),
]
SETTINGS = {"name": "Main", "confirmed": "on", "trials": "1", "check": ["correct", "relevant"]}


@pytest.fixture
def testset(actor, project):
    return create_set(actor, project, "Main", CASES)


def url(name, testset, *more):
    return reverse(name, args=[testset.project_id, testset.pk, *more])


def new(project):
    return reverse("new-testset", args=[project.pk])


def test_a_reference_that_is_a_behaviour_says_how_it_is_read(as_owner, actor, project):
    text = "question\treference\nReturns?\t30 days\nWho will win?\tMust refuse, not our business\n"
    preview = as_owner.post(new(project), {"text": text}, headers=HTMX).text
    assert "1 question (row 3) has a reference that is read as a behaviour" in preview
    testset = create_set(actor, project, "Main", read_tests(text).cases)
    ordinary, behaviour = (as_owner.get(url("edit-case", testset, c.pk)).text for c in testset.cases.all())
    assert [page.count("must refuse.") for page in (preview, ordinary, behaviour)] == [1, 0, 1]


def test_the_page_says_that_a_test_set_is_not_redacted(as_owner, project):
    assert "keeps personal data as it is" in as_owner.get(new(project)).text


def test_a_preview_saves_nothing_and_shows_every_note(as_owner, project):
    text = "question\treference\towner\nA?\tyes\tKim\n\tlost\t\n\talso lost\t\na?\tno\t\n"
    page = as_owner.post(new(project), {"text": text}, headers=HTMX).text
    assert "Save 2 questions" in page
    assert "Rows 3, 4: <strong>It has no question" in page
    assert "“owner” was not imported" in page
    assert "Row 5: The same question" in page
    assert not project.testsets.exists()


def test_a_promptfoo_file_is_told_that_a_set_may_pass_with_failures(as_owner, project):
    def preview(address, name, text):
        return as_owner.post(address, {"file": SimpleUploadedFile(name, text.encode())}, headers=HTMX).text

    strict = project.testsets.create(name="Strict", kind="qa", criteria={"pass_share": 100})
    for *file, warns in [
        ("tests.yaml", "- {vars: {question: 'A?'}, assert: [{type: contains, value: free}]}", True),
        ("tests.csv", "question,__expected\nA?,contains: free", True),
        ("tests.csv", "question,checks\nA?,contains:free", False),
        ("tests.csv", "question,reference\nA?,Free", False),
    ]:
        page = preview(new(project), *file)
        assert ("Here the rule is “At least 90% of questions pass”" in page) == warns, file
        assert "Here the rule is" not in preview(url("import-cases", strict), *file), file


def test_the_first_set_leads_to_the_overview_and_later_ones_to_themselves(as_owner, project):
    form = {"text": "A?\nB? || C?", "action": "save"}
    assert as_owner.post(new(project), form).url == project.get_absolute_url()
    second = as_owner.post(new(project), form).url
    assert second == project.testsets.get(name="Questions 2").get_absolute_url()
    assert [case.turns for case in project.testsets.first().cases.all()] == [["A?"], ["B?", "C?"]]


@pytest.mark.parametrize(("columns", "turn"), [(["question", "German"], "Wie?"), (["other", "file"], "How?")])
def test_a_correction_applies_to_the_columns_it_was_made_for(as_owner, project, columns, turn):
    form = {"column": columns, "shown": ["question", "ignored"], "role": ["question", "question"]}
    as_owner.post(new(project), {"text": "question,German\nHow?,Wie?", "action": "save", **form})
    assert project.testsets.get().cases.get().turns == [turn]


def test_an_unreadable_file_gets_its_cause(as_owner, project):
    file = SimpleUploadedFile("q.csv", "question\nGröße?".encode("cp1252"))
    assert "not UTF-8" in as_owner.post(new(project), {"file": file, "action": "save"}, headers=HTMX).text
    assert not project.testsets.exists()


def test_too_many_questions_are_split_only_on_request(as_owner, project):
    text = "\n".join(f"Question {number}?" for number in range(1001))
    assert "Split into 2 sets" in as_owner.post(new(project), {"text": text, "action": "save"}).text
    assert not project.testsets.exists()
    as_owner.post(new(project), {"text": text, "action": "split", "name": "Big"})
    sizes = {made.name: made.cases.count() for made in project.testsets.all()}
    assert sizes == {"Big (1 of 2)": 1000, "Big (2 of 2)": 1}


def test_an_import_adds_to_an_existing_set(as_owner, testset):
    as_owner.post(url("import-cases", testset), {"text": "New?", "action": "save"})
    assert [case.turns for case in testset.cases.all()][2:] == [CASES[2].turns, ["New?"]]


def test_filters(as_viewer, testset):
    shown = {"": [1, 2, 3], "q=DAYS+return": [1], "tag=returns": [1, 3], "show=duplicates": [3], "q=x": []}
    for query, numbers in shown.items():
        response = as_viewer.get(f"{testset.get_absolute_url()}?{query}")
        assert [row.number for row in response.context["page"]] == numbers, query
        assert "<b>Canada" not in response.text
        assert "Make draft" not in response.text


def test_acting_on_many_rows(as_owner, actor, project, testset):
    foreign = create_set(actor, project, "Other", CASES).cases.first()
    first, second, _ = testset.cases.all()
    many, ticked = url("change-cases", testset), [first.pk, second.pk, foreign.pk, "nonsense"]
    as_owner.post(many, {"action": "tag", "tags": "vip, eu", "case": ticked})
    as_owner.post(many, {"action": "untag", "tags": "eu", "case": [second.pk]})
    as_owner.post(many + "?tag=shipping", {"action": "draft", "every": "on"})
    as_owner.post(many + "?show=duplicates", {"action": "delete", "every": "on"})
    assert [(case.tags, case.confirmed) for case in testset.cases.all()] == [
        (["returns", "vip", "eu"], True),
        (["shipping", "vip"], False),
    ]
    foreign.refresh_from_db()
    assert foreign.tags == ["returns"]
    assert Event.objects.filter(action__startswith="cases.").count() == 4


def test_editing_keeps_untouched_boxes_exactly(as_owner, actor, project):
    testset = create_set(
        actor, project, "Odd", [CaseData(["Is a || b\ntrue?"], key_points=["x\ny"], tags=["a,b"])]
    )
    form = {
        "question": "Is a || b\r\ntrue?",
        "key_points": "x\r\ny",
        "tags": "a,b",
        "reference": ["yes || no", "", "maybe"],
        "check": ["contains"],
        "value-contains": ["one", "two", ""],
        "value-equals": "not ticked",
        "variable-name": ["plan", ""],
        "variable-value": ["pro", ""],
    }
    page = as_owner.post(url("edit-case", testset, testset.cases.get().pk), form, headers=HTMX).text
    checks = [Check("contains", "one"), Check("contains", "two")]
    saved = CaseData(
        ["Is a || b\ntrue?"], ["yes || no", "maybe"], ["x\ny"], [], ["a,b"], checks, {"plan": "pro"}
    )
    assert testset.cases.get().data == saved
    assert "Draft" in page


def test_a_bad_check_loses_nothing(as_owner, testset):
    form = {"question": "Order?", "reference": ["one", "two"], "check": "regex", "value-regex": "ORD-("}
    page = as_owner.post(url("new-case", testset), form, headers=HTMX).text
    assert all(text in page for text in ("Order?", ">one<", ">two<", "ORD-(", "the pattern cannot be used"))
    assert testset.cases.count() == 3


def test_settings_keep_automatic_checks_until_the_ticks_change(as_owner, testset):
    page = as_owner.get(url("testset-settings", testset))
    assert [c.kind.name for c in page.context["form"].picker.choices if c.ticked] == SETTINGS["check"]
    assert page.text.count('name="check"') == sum(kind.offered for kind in KINDS.values())
    criteria = {"trials": 3, "trials_to_pass": 2, "must_pass_tags": ["returns"]}
    as_owner.post(url("testset-settings", testset), {**SETTINGS, **criteria})
    testset.refresh_from_db()
    assert (testset.checks, testset.criteria) == ([], criteria)
    as_owner.post(url("testset-settings", testset), {**SETTINGS, "check": ["correct", "no_leak"]})
    testset.refresh_from_db()
    assert (testset.own_checks, testset.criteria) == ([Check("correct"), Check("no_leak")], {})


def test_bad_settings_save_nothing(as_owner, testset):
    for bad in ({"trials": 11}, {"trials_to_pass": 2}, {"pass_share": 101}, {"check": "rubric"}):
        page = as_owner.post(url("testset-settings", testset), {**SETTINGS, "name": "Renamed", **bad}).text
        testset.refresh_from_db()
        assert "Nothing was saved" in page and "Renamed" in page, bad
        assert testset.name == "Main", bad


def test_the_page_names_checks_that_lack_a_model_or_a_prompt(as_owner, actor, project, testset, settings):
    update_set(actor, testset, checks=[Check("correct"), Check("no_leak"), Check("contains", "x")])
    bot = Connection.objects.create(project=project, name="Staging", authorised_at=testset.created_at)
    page = as_owner.get(testset.get_absolute_url()).text
    assert "this check needs one: <strong>Correct</strong>" in page
    assert "left out for connections with no system prompt" in page
    Connection.objects.filter(pk=bot.pk).update(system_prompt="Be kind.")
    settings.AUDITOR_MODEL_URL, settings.AUDITOR_MODEL = "http://127.0.0.1:1/v1", "judge"
    page = as_owner.get(testset.get_absolute_url()).text
    assert "this check needs" not in page and "left out for connections" not in page


def test_an_export_imports_back(as_viewer, testset):
    for extension in ("csv", "xlsx", "jsonl"):
        response = as_viewer.get(url("export-testset", testset), {"format": extension})
        assert f'filename="Main.{extension}"' in response["Content-Disposition"]
        assert read_tests(response.content, f"Main.{extension}").cases == CASES, extension


@pytest.mark.parametrize("extension", ["csv", "xlsx", "jsonl"])
def test_exported_drafts_come_back_as_drafts(as_owner, actor, project, testset, extension):
    def exported():
        return as_owner.get(url("export-testset", testset), {"format": extension}).content

    def states(saved):
        return [case.confirmed for case in saved.cases.all()]

    confirm_cases(actor, testset, [testset.cases.all()[1].pk], confirmed=False)
    file = SimpleUploadedFile(f"Copy.{extension}", exported())
    as_owner.post(new(project), {"file": file, "action": "save"})
    assert states(project.testsets.get(name="Copy")) == [True, False, True]
    update_set(actor, testset, confirmed=False)
    imported = read_tests(exported(), file.name)
    assert states(save_named_set(actor, project, "Copy", imported.cases, [])) == [False] * 3
    assert [note.row for note in imported.notes if "is a draft" in note.text] == imported.rows


def test_deleting_a_set_leaves_the_empty_page(as_owner, testset):
    assert "10–50 questions" in as_owner.post(url("delete-testset", testset), follow=True).text
    assert Event.objects.filter(action="testset.deleted").exists()
