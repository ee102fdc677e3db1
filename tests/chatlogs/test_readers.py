import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.chatlogs.readers import BadLog, conversations, read_log
from apps.chatlogs.readers.types import MAX_BYTES, LogMapping
from apps.testsets.importers import BadFile, read_tests
from apps.testsets.spreadsheets import write_xlsx
from tests.chatlogs.helpers import chat, lines, said, screened, table

A = ["Où est ma commande? 😀", 'It ships "today",\nby post.', "And returns?", "They are free."]
B = ["Do you sell boots?", "Yes."]
CHATS = [chat("a", *A), chat("b", *B)]
PAIRS = [("a", *A[:2]), ("b", *B), ("a", *A[2:])]
ROWS = [
    ("a", "user", A[0], "31.01.2026 23:59"),
    ("a", "bot", A[1], "31.01.2026 23:59"),
    ("b", "user", B[0], "01.02.2026 00:00"),
    ("a", "user", A[2], "01.02.2026 00:01"),
    ("b", "bot", B[1], "01.02.2026 00:02"),
    ("a", "bot", A[3], "01.02.2026 00:03"),
]
HEADER = ("conversation_id", "role", "text", "time")


def langchain(kind, text):
    return {"lc": 1, "id": ["langchain", "schema", "messages", kind], "kwargs": {"content": text}}


def langfuse(n, session, question, answer):
    asked = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": question}]
    trace = {"id": f"t{n}", "timestamp": f"2026-01-01T10:0{n}:00Z", "name": "chat", "sessionId": session}
    return trace | {"input": asked, "output": {"role": "assistant", "content": answer}}


def langsmith(n, thread, question, answer):
    asked = langchain("HumanMessage", question)
    run = {"id": f"r{n}", "trace_id": f"r{n}", "run_type": "chain", "session_id": "the-project"}
    return run | {
        "start_time": f"2026-01-01T10:0{n}:00",
        "inputs": {"messages": [asked]},
        "outputs": {"messages": [asked, langchain("AIMessage", answer)]},
        "extra": {"metadata": {"thread_id": thread}},
    }


def as_table(records):
    cells = ([v if isinstance(v, str) else json.dumps(v) for v in one.values()] for one in records)
    return table(list(records[0]), *cells)


LANGFUSE = [langfuse(n, *pair) for n, pair in enumerate(PAIRS)]
LANGSMITH = [langsmith(n, *pair) for n, pair in enumerate(PAIRS)]
FILES = {
    "lines": lines(*CHATS),
    "windows lines": b"\xef\xbb\xbf" + lines(*CHATS).replace(b"\n", b"\r\n\r\n"),
    "cut off": lines(*CHATS) + b'\n{"id": "c", "messages": [{"role": "us',
    "commas after lines": lines(*CHATS).replace(b"\n", b",\n") + b",",
    "growing history": lines(chat("a", *A[:2]), *CHATS[::-1]),
    "list": json.dumps(CHATS, indent=2, ensure_ascii=False).encode(),
    "wrapped": json.dumps({"meta": {"page": 1}, "conversations": CHATS, "total": 2}, indent=1).encode(),
    "keyed": json.dumps({one["id"]: one["messages"] for one in CHATS}).encode(),
    "messages in a cell": as_table(CHATS),
    "printed by Python": table(("id", "messages"), *((one["id"], repr(one["messages"])) for one in CHATS)),
    "pairs": table(("Session ID", "User message", "Bot response"), *PAIRS),
    "pairs as lines": lines(*({"meta": {"session_id": s}, "query": q, "answer": a} for s, q, a in PAIRS)),
    "rows": table(HEADER, *ROWS),
    "rows, newest first": table(HEADER, *ROWS[::-1], separator="\t"),
    "rows under a title": table(["Chats, January"], [], [n.upper() for n in HEADER], *ROWS, separator=";"),
    "rows as JSON": json.dumps({"data": [dict(zip(HEADER, row, strict=True)) for row in ROWS]}).encode(),
    "rows with other columns": table(
        ("chat", "kind", "message", "sender", "bot"), *((*row[:3], "Ann", "Ava") for row in ROWS)
    ),
    "rows in Excel": write_xlsx(HEADER, ROWS),
    "langfuse": json.dumps({"data": LANGFUSE[::-1], "meta": {}}).encode(),
    "langfuse table": as_table(LANGFUSE),
    "langsmith": lines(*LANGSMITH[::-1]),
    "langsmith table": as_table(LANGSMITH),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_log_gives_the_same_conversations(name):
    assert said(FILES[name]) == {"a": A, "b": B}


@pytest.mark.parametrize("name", ["lines", "list", "rows", "langfuse", "langsmith", "langsmith table"])
def test_the_importer_of_test_sets_points_to_logs(name):
    try:
        told = read_tests(FILES[name]).notes[0].text
    except BadFile as error:
        told = str(error)
    assert "grade_logs" in told


def test_tool_calls_passages_times_and_feedback_are_kept():
    use = {"type": "tool_use", "id": "1", "name": "look_up", "input": {"order": "A1"}}
    messages = [
        {"role": "assistant", "content": "Welcome!"},
        {"role": "user", "content": "Where is A1?", "timestamp": 1767261600},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, use]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "sent"}]},
        {"role": "assistant", "content": "It was sent.", "sources": [{"text": "Orders ship in a day."}]},
        {"role": "user", "content": "Bye"},
    ]
    (one,) = screened(lines({"messages": messages, "feedback": {"rating": "down", "comment": "Slow"}}))
    (turn,) = one.transcript
    assert (turn.answer, turn.reply.contexts) == ("It was sent.", ["Orders ship in a day."])
    assert [(c.name, c.arguments, c.result) for c in turn.reply.tool_calls] == [
        ("look_up", {"order": "A1"}, "sent")
    ]
    assert (one.details["opening"], one.details["unanswered"]) == ("Welcome!", "Bye")
    assert one.details["times"][0][0] == "2026-01-01T10:00:00+00:00"
    assert one.details["feedback"] == [{"turn": 0, "value": "down", "comment": "Slow", "negative": True}]


STEPS = {
    "langfuse": [
        {"id": "2", "type": "TOOL", "name": "look_up", "input": '{"order": "A1"}', "output": "sent"},
        {"id": "3", "type": "RETRIEVER", "input": "boots", "output": '[{"text": "We sell boots."}]'},
        {"id": "4", "type": "GENERATION", "input": "Classify this.", "output": "shopping"},
    ],
    "langsmith": [
        {"id": "2", "run_type": "tool", "name": "look_up", "inputs": {"order": "A1"}, "outputs": "sent"},
        {"id": "3", "run_type": "retriever", "outputs": {"documents": [{"page_content": "We sell boots."}]}},
        {"id": "4", "run_type": "llm", "inputs": {"input": "Classify this."}, "outputs": {"output": "shop"}},
    ],
}
SCORES = [{"name": "toxicity", "value": 0}, {"name": "user-feedback", "value": 0}]
SPAN = {"trace_id": "t0", "start_time": "2026-01-01 10:00:00.000000", "session_id": "b"}
STATS = {"feedback_stats": {"toxicity": {"avg": 0}, "user_score": {"n": 1, "avg": 0}}}


@pytest.mark.parametrize(
    "records",
    [
        [langfuse(0, "b", *B) | {"observations": STEPS["langfuse"], "scores": SCORES}],
        [
            *(SPAN | step | {"parent_observation_id": "1"} for step in STEPS["langfuse"]),
            SPAN | {"id": "1", "type": "SPAN", "input": B[0], "output": B[1], "user-feedback": [0]},
        ],
        [langsmith(0, "b", *B) | STATS | {"child_runs": STEPS["langsmith"]}],
        [
            *(step | {"trace_id": "r0", "parent_run_id": "r0"} for step in STEPS["langsmith"]),
            langsmith(0, "b", *B) | STATS,
        ],
    ],
)
def test_a_traces_steps_belong_to_its_turn(records):
    (one,) = screened(lines(*records))
    (turn,) = one.transcript
    assert [one.source_id, turn.question, turn.answer, *turn.reply.contexts] == ["b", *B, "We sell boots."]
    assert [(call.name, call.arguments) for call in turn.reply.tool_calls] == [("look_up", {"order": "A1"})]
    assert [feedback["negative"] for feedback in one.details["feedback"]] == [True]


@pytest.mark.parametrize(
    ("column", "values", "negative"),
    [
        ("rating", ["1", "2", "3", "5", "0"], [True, True, False, False, False]),
        ("feedback", ["1", "0"], [False, True]),
        ("vote", ["1", "0", "-1"], [False, False, True]),
        ("thumbs_down", ["TRUE", "false"], [True, False]),
        ("Feedback", ["👎", "Thumbs up", "Not helpful", "Took ages"], [True, False, True, None]),
    ],
)
def test_feedback_is_read_on_the_files_own_scale(column, values, negative):
    content = table(("question", "answer", column), *((*B, value) for value in values))
    assert [one.details["feedback"][0]["negative"] for one in screened(content)] == negative


@pytest.mark.parametrize("values", [("1", "0"), ("yes", "no")])
@pytest.mark.parametrize(
    ("column", "first_is_negative"),
    [
        ("support_thumbs_down", True),
        ("Not helpful", True),
        ("disliked", True),
        ("thumbs_up_down", False),
        ("thumbsUpOrDown", False),
        ("like_dislike", False),
    ],
)
def test_a_columns_name_says_whether_it_counts_complaints(column, first_is_negative, values):
    content = table(("question", "answer", column), *((*B, value) for value in values))
    read = [one.details["feedback"][0]["negative"] for one in screened(content, columns={"feedback": column})]
    assert read == [first_is_negative, not first_is_negative]


def test_a_negative_value_may_be_typed_as_the_file_writes_it():
    content = table(("question", "answer", "rating"), (*B, "3 Stars"), (*B, "4 Stars"))
    read = screened(content, negative_feedback=["3 Stars"])
    assert [one.details["feedback"][0]["negative"] for one in read] == [True, False]


def test_a_field_that_only_a_late_record_has_is_read():
    late = chat("z", *B, feedback="down")
    log = read_log(lines(*(chat(str(n), *B) for n in range(300)), late))
    assert log.conversations[-1].turns[0].feedback[0][1] is True


TURNS = [("user", "Q1"), ("bot", "A1"), ("user", "Q2"), ("bot", "A2")]
IN_ORDER = [text for _, text in TURNS]


def timed(times, order, name="a"):
    return [(name, *TURNS[n], *times[n].split("|")) for n in order]


@pytest.mark.parametrize(
    "time",
    [
        "Mar 1, 2026 9:0{} AM",
        "March 1st, 2026 at 9:0{} p.m.",
        "Sun, 01 Mar 2026 09:0{}:00 GMT",
        "01/03/2026 09:00:00.{}",
        "2026-03-01 09:0{}:00 CET",
        "01.03.2026, 09:0{} Uhr",
        "46082.37{}",
        "2026-03-0{}|09:00",
    ],
)
def test_rows_are_put_in_order_however_their_times_are_written(time):
    header = ("chat", "role", "text", *["date"] * ("|" in time), "time")
    assert said(table(header, *timed([time.format(n + 1) for n in range(4)], (3, 0, 2, 1)))) == {
        "a": IN_ORDER
    }


@pytest.mark.parametrize("times", [("9:00", "9:01", "9:02", "9:03"), ("one", "two", "", "four")])
def test_rows_that_cannot_be_put_in_order_get_a_note(times):
    (note,) = read_log(table(("chat", "role", "text", "time"), *timed(times, (2, 3, 0, 1)))).notes
    assert "kept in the file's order" in note


@pytest.mark.parametrize(("order", "tied"), [((3, 2, 1, 0), (3, 2, 1, 0)), ((2, 3, 0, 1), (0, 1, 2, 3))])
def test_in_a_file_with_the_newest_first_a_reply_of_the_same_minute_follows_its_question(order, tied):
    rows = timed(["2026-03-01 10:00"] * 4, tied, "b")
    rows += timed([f"2026-03-01 09:0{n // 2}" for n in range(4)], order)
    assert said(table(("chat", "role", "text", "time"), *rows)) == {"a": IN_ORDER, "b": IN_ORDER}


def test_a_list_of_messages_may_have_the_newest_first():
    messages = [{"role": r, "content": t, "created_at": 1772355600 + n} for n, (r, t) in enumerate(TURNS)]
    assert said(lines({"id": "a", "messages": messages[::-1]})) == {"a": IN_ORDER}


def test_a_picture_without_words_is_a_turn():
    picture = [{"type": "image_url", "image_url": {"url": "https://shop.example/1.png"}}]
    assert said(lines(chat("a", *B, picture, "A boot."))) == {"a": [*B, "[attachment]", "A boot."]}


def test_the_type_of_a_text_part_may_be_in_any_case():
    assert said(lines(chat("a", *([{"type": "Text ", "text": text}] for text in B)))) == {"a": B}


def test_a_phone_number_as_an_id_is_redacted():
    phones, others = ["07700900123", "447700900123", 14155550132], ["0000012345", "1767261600", "48213377"]
    found = said(lines(*(chat(name, *B) for name in phones + others)))
    assert list(found) == ["[phone 1] #1", "[number 1] #2", "[number 1] #3", *others]


@pytest.mark.parametrize(
    ("listed", "beside", "read", "is_noted"),
    [
        ("Q1 A1 Q2", "Q2 A2", "Q1 A1 Q2 A2", False),
        ("Q1 A1", "Q2 A2", "Q1 A1 Q2 A2", False),
        ("Yes A1 No A2", "Yes A3", "Yes A1 No A2 Yes A3", False),
        ("Q1 A1 Q2 A2", "Q1 A2", "Q1 A1 Q2 A2", False),
        ("Q1 A1", "Q1 A2", "Q1 A1", True),
    ],
)
def test_an_answer_beside_the_list_is_read_once_or_noted(listed, beside, read, is_noted):
    question, answer = beside.split()
    content = lines(chat("a", *listed.split(), query=question, response=answer))
    assert (said(content), bool(read_log(content).notes)) == ({"a": read.split()}, is_noted)


def test_a_mistyped_role_in_the_mapping_gets_a_note():
    assert "“custmer”" in read_log(lines(chat("a", *B)), mapping=LogMapping(user_roles=["custmer"])).notes[0]


def test_what_staff_wrote_is_not_the_chatbots():
    rows = [("user", "Human please"), ("bot", "One moment."), ("agent", "Hi, Sam here."), ("user", "Hi Sam")]
    (one,) = screened(table(HEADER[:3], *(("a", *row) for row in rows), ("a", "agent", "I can't do that.")))
    assert ([turn.answer for turn in one.transcript], one.details["person_joined"]) == (["One moment."], 0)


def test_unknown_names_are_named_and_can_be_mapped():
    content = table(("Ref", "Side", "Words"), ("b", "A", B[0]), ("b", "Z", B[1]))
    with pytest.raises(BadLog, match="Ref, Side, Words"):
        read_log(content)
    columns = {"conversation_id": "ref", "role": "Side", "text": "Words"}
    with pytest.raises(BadLog, match="which of the roles “a”, “z”"):
        read_log(content, mapping=LogMapping(columns=columns))
    assert said(content, columns=columns, user_roles=["A"]) == {"b": B}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no conversations"),
        (FILES["rows"].decode().encode("utf-16"), "not UTF-8"),
        (table(("question", "answer"), ("Où?", "Là.")).decode().encode("cp1252"), "not UTF-8"),
        (FILES["list"][:-40], "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (table(("question", "answer"), (B[0], "")), "both a user's message and the chatbot's reply"),
        (table(("role", "text"), ("user", B[0]), ("bot", B[1])), "a conversation id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_cause(content, cause):
    with pytest.raises(BadLog, match=cause):
        read_log(content)


def test_a_file_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(BadLog, match="larger than 100 MB"):
        read_log(bytes(MAX_BYTES + 1))
    monkeypatch.setattr(conversations, "MAX_CONVERSATIONS", 2)
    assert len(read_log(FILES["lines"]).conversations) == 2
    with pytest.raises(BadLog, match="more than 2 conversations"):
        read_log(lines(*CHATS, chat("c", *B)))


KEYS = st.sampled_from(
    "id messages role content type input output inputs outputs run_type observations scores feedback "  # noqa: SIM905
    "tool_calls sources question answer timestamp metadata lc kwargs data level trace".split()
)
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1e308, "", "user", "assistant", "tool", "Hi\0\ud800", "[1]", "²"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.sampled_from([CHATS[0], LANGFUSE[0], LANGSMITH[0]]), KEYS, VALUES, st.booleans())
def test_any_json_is_read_or_refused(record, key, value, in_message):
    odd = {"messages": [*CHATS[1]["messages"], {"role": "bot", key: value}]} if in_message else {key: value}
    try:
        found = screened(json.dumps([record | odd]).encode())
    except BadLog as error:
        assert str(error).encode()
    else:
        stored = repr(found)
        assert "\\x00" not in stored and "\\ud800" not in stored
