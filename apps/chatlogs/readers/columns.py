"""Recognises a log's columns by their names, and its format by its columns."""

import re
from collections.abc import Iterable
from functools import lru_cache

from apps.chatlogs.readers.types import LogField, LogFormat

Columns = dict[LogField, str]

# Written without spaces or punctuation. Of several columns for one field, the one named earliest here wins.
_NAMES = {
    LogField.CONVERSATION_ID: "conversationid sessionid threadid chatid convid convoid dialogid dialogueid "
    "conversationnumber conversationno conversationnr conversationuuid ticketid caseid transcriptid "
    "conversation session thread chat dialog ticket konversation unterhaltung gespräch sitzung "
    "conversación conversacion id uuid traceid requestid logid senderid",
    LogField.MESSAGES: "messages conversations turns transcript history chathistory dialogue events",
    LogField.QUESTION: "question userquestion customerquestion usermessage customermessage userinput "
    "userquery usertext userutterance query input inputs inputtext prompt userprompt request frage pregunta "
    "pergunta domanda vraag 问题 q",
    LogField.ANSWER: "answer botanswer botresponse botreply botmessage bottext chatbotanswer chatbotresponse "
    "chatbotreply assistantmessage assistantresponse assistantreply airesponse aianswer agentresponse "
    "agentreply actualoutput actualanswer response reply output outputs outputtext completion antwort "
    "respuesta resposta réponse risposta antwoord 答案 assistant bot chatbot ai a",
    LogField.ROLE: "role speaker sendertype authortype senderrole authorrole actortype sender author from "
    "actor who participant direction isbot frombot isuser fromuser rolle absender sprecher rol rôle "
    "messagetype event type source",
    LogField.TEXT: "text content message messagetext messagebody messagecontent body utterance msg value "
    "nachricht inhalt mensaje texto texte mensagem testo bericht parts",
    LogField.TIME: "timestamp time createdat datetime sentat starttime startedat created createtime ts "
    "zeit zeitstempel zeitpunkt uhrzeit hora heure horodatage date datum fecha",
    LogField.ORDER: "turn turnnumber turnindex turnno messageindex messagenumber sequence seq position step",
    LogField.FEEDBACK: "feedback userfeedback customerfeedback rating userrating customerrating thumbs thumb "
    "thumbsup thumbsdown vote csat csatscore satisfaction helpful washelpful liked disliked stars reaction "
    "feedbackscore feedbackrating feedbackvalue userscore bewertung valoración",
    LogField.COMMENT: "feedbackcomment feedbacktext usercomment comment comments kommentar",
    LogField.TOOL_CALLS: "toolcalls toolcall functioncalls functioncall toolsused toolscalled",
    LogField.PASSAGES: "passages contexts retrievedcontexts retrievalcontext retrievedpassages "
    "retrieveddocuments sourcedocuments sources documents citations chunks context",
    LogField.ERROR: "error errormessage exception",
}
_RANKS = {name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}
# Beside an answer, these name the user's message.
_ALSO_QUESTIONS = ("message", "text", "utterance", "user", "customer", "human", "visitor")
_ONLY_LANGFUSE = {"projectid", "htmlpath", "bookmarked", "observations", "scores", "parentobservationid"}
_LANGSMITH = {"runtype", "extra", "dottedorder", "traceid", "feedbackstats", "parentrunid"}
REQUIRED = {
    LogFormat.MESSAGES: [LogField.MESSAGES],
    LogFormat.PAIRS: [LogField.QUESTION, LogField.ANSWER],
    LogFormat.ROWS: [LogField.CONVERSATION_ID, LogField.ROLE, LogField.TEXT],
}


@lru_cache(4096)
def bare_name(name: str) -> str:
    """ "Created at (UTC)" is "createdat"."""
    return re.sub(r"\([^()]*\)|[\W_]", "", name[:80].casefold())


def recognise(names: Iterable[str]) -> Columns:
    """A nested key, such as "metadata.session_id", counts by its last part, but never as a plain "id"."""
    names = list(names)
    best: dict[LogField, tuple[int, str]] = {}
    for name in names:
        parent, _, last = name.rpartition(".")
        known = _RANKS.get(bare_name(name))
        if not known and parent and bare_name(last) not in ("id", "uuid", "type", "source", "value"):
            known = _RANKS.get(bare_name(last))
            if known and known[0] is not LogField.CONVERSATION_ID:
                known = (known[0], known[1] + 100)
        if known and (known[0] not in best or known[1] < best[known[0]][0]):
            best[known[0]] = (known[1], name)
    columns = {field: name for field, (_, name) in best.items()}
    if LogField.ANSWER in columns and LogField.QUESTION not in columns:
        asking = (name for wanted in _ALSO_QUESTIONS for name in names if bare_name(name) == wanted)
        if question := next(asking, None):
            columns[LogField.QUESTION] = question
    return columns


@lru_cache(512)
def fields_of(names: tuple[str, ...]) -> Columns:
    """For the many objects of a file that have the same keys. Do not change the result."""
    return recognise(names)


def vendor_format(names: Iterable[str]) -> LogFormat | None:
    bare = set(map(bare_name, names))
    if "inputs" in bare and bare & _LANGSMITH:
        return LogFormat.LANGSMITH
    is_trace = {"id", "timestamp", "name", "sessionid"} <= bare or {"traceid", "type", "starttime"} <= bare
    if {"input", "output"} <= bare and (is_trace or bare & _ONLY_LANGFUSE):
        return LogFormat.LANGFUSE
    return LogFormat.LANGFUSE if {"observations", "id"} <= bare else None


def possible_formats(columns: Columns) -> list[LogFormat]:
    return [name for name, fields in REQUIRED.items() if all(map(columns.get, fields))]
