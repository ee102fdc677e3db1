import io
import zipfile

import docx
import pypdf
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from docx.oxml import OxmlElement
from hypothesis import given
from hypothesis import strategies as st
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from apps.judging.types import Passage
from apps.testsets.cases import CaseData
from apps.testsets.documents import limits
from apps.testsets.documents.library import add_document, delete_document
from apps.testsets.documents.readers import PASSAGE_LENGTH, READERS, read_document
from apps.testsets.documents.search import Index
from apps.testsets.documents.stored import load_index
from apps.testsets.documents.types import MAX_BYTES, Unreadable
from apps.testsets.models import Upload
from tests.support.runs import bot, connected, questions


def named(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})


def font(name):
    return named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject(name))


def stream(operators):
    plain = DecodedStreamObject()
    plain.set_data(operators.encode())
    return plain.flate_encode(1)


def pdf(*pages, password=None):
    return drawn(*(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET" for text in pages), password=password)


def drawn(*pages, figure="", password=None):
    writer = pypdf.PdfWriter()
    fonts, form = named(F1=font("/Helvetica"), Bold=font("/Helvetica-Bold")), stream(figure)
    form.update(named(Subtype=NameObject("/Form"), Resources=named(Font=fonts)))
    figures = named(Figure=writer._add_object(form))
    for operators in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = named(Font=fonts, XObject=figures)
        page.replace_contents(stream(operators))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(out := io.BytesIO())
    return out.getvalue()


def word():
    document = docx.Document()
    document.add_heading("Returns", 1)
    paragraph = document.add_paragraph("You have ")
    inserted = OxmlElement("w:ins")
    inserted.append(paragraph.add_run("30 days.").element)
    paragraph._p.append(inserted)
    document.add_heading("Costs", 2)
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Country", "Fee", "Canada", "$9"], strict=True):
        cell.text = text
    document.save(out := io.BytesIO())
    return out.getvalue()


def zip_bomb():
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 41_000_000)
    return out.getvalue()


def read(name, content):
    return [(passage.place, passage.text) for passage in read_document(name, content)[0]]


MARKDOWN = b"Returns\n===\nYou have\n**30** days.\n\n## Costs\n\n| Country | Fee |\n|-|-|\n| Canada | $9 |\n"
HTML = (
    b"<title>Shop</title><nav>Home</nav><script>x<1</script><H1>Returns</H1><p>You have&nbsp;<b>30</b> days."
    b"<h2>Costs</h2><table><tr><th>Country<th>Fee<tr><td><p>Canada</p><td>$9</table>"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.docx", word()), ("a.md", MARKDOWN), ("A.HTML", HTML)],
    ids=["docx", "md", "html"],
)
def test_passages_know_their_heading_and_keep_tables(name, content):
    assert read(name, content) == [
        ("Returns", "Returns\nYou have 30 days."),
        ("Returns › Costs", "Costs\n\n| Country | Fee |\n| --- | --- |\n| Canada | $9 |"),
    ]


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_gives_pages_and_names_those_without_text(password):
    passages, note = read_document("a.pdf", pdf("One.", "", "Three.", password=password))
    assert [(passage.place, passage.text) for passage in passages] == [
        ("page 1", "One."),
        ("page 3", "Three."),
    ]
    assert note.endswith(": 2.")


def test_an_embedded_picture_of_any_size_is_passed_over():
    assert read("a.html", b'<img src="data:image/png;base64,' + b"A" * 10**6 + b'">Hello.') == [
        ("", "Hello.")
    ]


def test_front_matter_is_no_heading():
    assert read("a.md", b"---\ntitle: Terms\n---\nHello.") == [("", "title: Terms\nHello.")]


@pytest.mark.parametrize("opening", [b"<!--", b"<script>", b"<nav>"])
def test_text_that_an_unclosed_tag_hides_is_noted(opening):
    assert "never closed" in read_document("a.html", b"<p>Seen</p>" + opening + b"Hidden")[1]


@given(st.integers(0, 900), st.lists(st.integers(1, 1200), min_size=1, max_size=20))
def test_every_row_stays_whole_under_its_header_and_lead_in(opening, lengths):
    rows = [f"| Country {number} | {'x' * length} |" for number, length in enumerate(lengths)]
    head = "Fees:\n\n| Country | Fee |\n| --- | --- |\n"
    passages = read("a.md", ("y" * opening + f"\n\n{head}" + "\n".join(rows) + "\n\nAsk us.").encode())
    tables = [text.partition(head)[2].partition("\n\n")[0] for _, text in passages if "Fee" in text]
    assert "\n".join(tables).split("\n") == rows


@given(st.integers(0, 900), st.integers(1, 100))
def test_a_list_keeps_its_lines_and_its_lead_in(opening, length):
    items = [f"  - Gift card number {number}" for number in range(length)]
    head = "You cannot return:\n- Vouchers\n"
    for name in ("a.md", "a.txt"):
        passages = read(name, ("y" * opening + f"\n\n{head}" + "\n".join(items)).encode())
        lists = [text.partition(head)[2] for _, text in passages if "Gift" in text]
        assert "\n".join(lists).split("\n") == items


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<table><tr><th rowspan=2>Zone<th colspan=2>Price<tr><th>Small<th>Large"
            "<tr><td rowspan=2>EU<td>$4<td>$8<tr><td colspan=2>a|b</table>",
            "| Zone | Price Small | Price Large |\n| --- | --- | --- |\n"
            "| EU | $4 | $8 |\n| EU | a\\|b | a\\|b |",
        ),
        (
            "<table><tr><th>Fee<td>$4<tr><th>Pay by<td><ul><li><p>card<li>cash</ul></table>",
            "|  |  |\n| --- | --- |\n| Fee | $4 |\n| Pay by | card; cash |",
        ),
        (
            "<table><tr><td>Menu<td><p>Fees:<table><tr><td>A<td>B<tr><td>1<td>2</table>Bye</table>",
            "Menu\nFees:\n\n| A | B |\n| --- | --- |\n| 1 | 2 |\n\nBye",
        ),
        ("<table><tr><td><p>Bring:<ul><li>ID<li>a card</ul></table>", "Bring:\n- ID\n- a card"),
        (
            "<p>Steps:<ol start=3><li><p>Pack<ul><li>well</ul><li>Send</ol>Mon 9–5<br>Sat 9–1",
            "Steps:\n3. Pack\n  - well\n4. Send\nMon 9–5\nSat 9–1",
        ),
    ],
    ids=["spans", "row headers", "layout", "one cell", "lists"],
)
def test_html_keeps_its_structure(html, text):
    assert read("a.html", html.encode()) == [("", text)]


def test_word_keeps_lists_and_merged_cells():
    document = docx.Document()
    document.add_paragraph("Bring:")
    document.add_paragraph("ID", "List Bullet")
    document.add_paragraph("a passport", "List Bullet 2")
    table = document.add_table(4, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Fees"
    table.cell(2, 0).merge(table.cell(3, 0)).text = "EU"
    for (row, column), text in {(1, 0): "Zone", (1, 1): "Fee", (2, 1): "$4", (3, 1): "$8"}.items():
        table.cell(row, column).text = text
    document.save(out := io.BytesIO())
    assert read("a.docx", out.getvalue())[0][1] == (
        "Bring:\n- ID\n  - a passport\nFees\n\n| Zone | Fee |\n| --- | --- |\n| EU | $4 |\n| EU | $8 |"
    )


WRAPPED = ["Our tents have a warranty of two years, which you claim from", "Fernway with your receipt."]


@pytest.mark.parametrize(
    ("font", "place"), [("/F1 18", "page 1, Warranty"), ("/Bold 12", "page 1"), ("/F1 12", "page 1")]
)
def test_a_pdfs_heading_has_its_own_line_and_wrapped_lines_are_joined(font, place):
    lines = "".join(f" 0 -20 Td ({line}) Tj" for line in WRAPPED)
    content = drawn(f"BT {font} Tf 50 700 Td (Warranty) Tj /F1 12 Tf{lines} ET")
    assert read("a.pdf", content) == [(place, f"Warranty\n{' '.join(WRAPPED)}")]


def test_a_heading_with_no_text_goes_with_the_next_section():
    assert read("a.md", b"# Terms\n## Returns\nFree.") == [("Terms › Returns", "Terms\nReturns\nFree.")]


DRAWING = "0 0 m 9 9 l S " * 20_000
PAGE_OF_FIGURES = "BT /F1 12 Tf (Hello.) Tj ET " + "/Figure Do " * 400


def test_a_figure_without_text_is_passed_over():
    passages, _ = limits.read_within_limits("a.pdf", drawn(PAGE_OF_FIGURES, figure=DRAWING))
    assert [passage.text for passage in passages] == ["Hello."]


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("BASE_CPU_SECONDS", 1, "the limit for a file of its size"), ("MAX_SECONDS", 0.3, "0.3 seconds")],
)
def test_reading_is_stopped_inside_a_page(monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(Unreadable, match=cause):
        limits.read_within_limits("a.pdf", drawn(PAGE_OF_FIGURES, figure=f"BT /F1 9 Tf (x) Tj ET {DRAWING}"))


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_reading_is_stopped_at_the_memory_limit(monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_MEGABYTES", 80)
    with pytest.raises(Unreadable, match="80 MB of memory"):
        limits.read_within_limits(name, b"*a* " * 1_200_000)


UNREADABLE = {
    "password": lambda: ("a.pdf", pdf("Secret", password="x")),
    "scan": lambda: ("a.pdf", pdf("")),
    "not a PDF": lambda: ("a.pdf", b"hello"),
    "too large once unpacked": lambda: ("a.pdf", pdf("a" * 11_000_000)),
    "once unpacked": lambda: ("a.docx", zip_bomb()),
    "not a Word document": lambda: ("a.docx", word()[:2000]),
    "old format": lambda: ("a.docx", b"\xd0\xcf\x11\xe0 and so on"),
    "UTF-8": lambda: ("a.txt", "Größe".encode("utf-16")),
    "no text": lambda: ("a.html", b"<script>write()</script>"),
    "5,000,000 characters": lambda: ("a.txt", b"a" * 5_000_001),
    "500,000 paragraphs": lambda: ("a.md", b"- a\n" * 500_001),
    "One of its tags": lambda: ("a.html", b"<a " * 210_000),
    "20 MB": lambda: ("a.txt", b"a" * (MAX_BYTES + 1)),
    "Save it as .pdf": lambda: ("a.pptx", b"x"),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_file_gets_its_cause(cause):
    with pytest.raises(Unreadable, match=cause):
        read_document(*UNREADABLE[cause]())


@given(st.lists(st.sampled_from(["word ", "End. ", "\n\n", "退货。", "x" * 700, ", "]), max_size=80))
def test_splitting_loses_no_text(parts):
    text = "Start " + "".join(parts)
    passages = [passage for _, passage in read("a.txt", text.encode())]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(0 < len(passage) <= PASSAGE_LENGTH for passage in passages)


@given(
    st.sampled_from(list(READERS)),
    st.lists(
        st.sampled_from(["<![", "<!--", "<td>", "</tr>", "<h1>", "&#0;", "&#xd800;", "x", "]>", "# ", "\n"])
        | st.sampled_from(
            ["<li>", "</ul>", "<ol>", "<table>", "<th>", "<td rowspan=3 colspan=2>", "y " * 1600]
        )
    ),
)
def test_broken_markup_is_read_or_refused(extension, parts):
    try:
        passages = read(f"a{extension}", "".join(parts).encode())
    except Unreadable:
        return
    assert all(text and b"\0" not in text.encode() for _, text in passages)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("When is the order refunded?", 1),
        ("多少天内可以退货？", 2),
        ("运费是多少", 3),
        ("WARRANTY", 4),
        ("वापसी", 5),
    ],
)
def test_search_ranks_the_passage_about_the_question_first(query, best):
    passages = [
        Passage("The order ships when the order is paid."),
        Passage("Refunds for the order take five days."),
        Passage("商品可在30天内退货。"),
        Passage("满99元免运费。"),
        Passage("It lasts two years.", "terms.md, Warranty"),
        Passage("वापसी तीस दिन में"),
    ]
    assert Index(passages).search(query, 1) == [passages[best]]
    assert Index(passages).search("zebra", 3) == []


SUBJECTS = ["warranty", "returns", "delivery", "vouchers", "repairs", "rentals"]
LARGE = [
    Passage(f"About {subject}: " + f"{subject} rule {number}. " * 10)
    for subject in SUBJECTS
    for number in range(100, 120)
]


def test_a_reply_gets_passages_for_the_question_first_and_for_each_sentence():
    reply = "Returns, returns, rule 101 102 103 104. " + " ".join(f"We do {s}." for s in SUBJECTS[2:])
    found = Index(LARGE).passages_for("Is there a warranty?", reply)
    subjects = [passage.text.split()[1].rstrip(":") for passage in found]
    assert len(found) == 12 and subjects[0] == "warranty" and set(subjects) == set(SUBJECTS)


def test_a_reply_that_shares_no_word_gets_all_of_small_documents_and_some_of_large_ones():
    small = Index(LARGE[:25])
    assert small.passages_for("Gibt es Garantie?", "Zwei Jahre.") == LARGE[:25]
    assert small.passages_for("Returns?", "Zwei Jahre.") == LARGE[20:25] + LARGE[:20]
    assert len(Index(LARGE).passages_for("Gibt es Garantie?", "Zwei Jahre.")) == 12
    assert Index([]).passages_for("Returns?", "Yes.") == []


def test_grounded_with_no_document_is_warned_of_where_a_test_starts(work, as_owner, actor, project, serve):
    connected(actor, project, serve(bot()))
    testset = questions(actor, project, [CaseData(["Hi?"], contexts=["Hi."])], "grounded")
    pages = [testset.get_absolute_url(), project.get_absolute_url()]

    def warnings(words):
        return [words in as_owner.get(page).text for page in pages]

    assert not any(warnings("There is no document"))
    testset.cases.update(contexts=[])
    assert all(warnings("There is no document"))
    add_document(actor, project, "terms.txt", b"Returns are free.")
    assert all(warnings("still being read"))
    work()
    assert not any(warnings("There is no document") + warnings("still being read"))


def test_uploads_are_read_by_a_worker_then_searched_and_deleted(work, as_owner, project):
    page = reverse("documents", args=[project.pk])
    files = {"Returns.pdf": pdf("Hello.", "Refunds take five days."), "scan.pdf": pdf(""), "a.exe": b"x"}
    sent = as_owner.post(page, {"files": [SimpleUploadedFile(*file) for file in files.items()]}, follow=True)
    assert "a.exe was not added" in sent.text and "every 1s" in sent.text
    assert not load_index(project.pk)

    work()

    shown = as_owner.get(page, {"q": "refund"}).text
    assert "probably a scan" in shown and "Returns.pdf, page 2" in shown and "every 1s" not in shown
    assert not Upload.objects.exists()
    document = project.documents.get(name="Returns.pdf")
    assert "Refunds take five days." in as_owner.get(document.get_absolute_url()).text
    as_owner.post(reverse("delete-document", args=[project.pk, document.pk]))
    assert not load_index(project.pk)


def test_only_a_readable_file_replaces_the_one_of_its_name(work, actor, project):
    for content in (b"Returns within 30 days.", b"Returns within 60 days.", b"\xff"):
        add_document(actor, project, "terms.txt", content)
        work()
    delete_document(actor, add_document(actor, project, "gone.txt", b"Returns never."))
    work()
    assert load_index(project.pk).search("returns", 5) == [Passage("Returns within 60 days.", "terms.txt")]
