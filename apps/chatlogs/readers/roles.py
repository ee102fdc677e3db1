"""Who wrote a message, from the name that the log gives its role."""

from collections.abc import Collection

from apps.chatlogs.readers.types import LogMapping, LogNotes
from apps.formats.normal_forms import normalize
from apps.testsets.importers.notes import quoted_names
from apps.testsets.importers.types import BadFile

USER, CHATBOT, STAFF, SYSTEM, TOOL = "user", "assistant", "staff", "system", "tool"

_NAMES = {
    USER: "user customer client visitor guest enduser contact lead member caller me inbound incoming in "
    "kunde kundin nutzer benutzer cliente usuario utilisateur utente klant gebruiker 用户",
    CHATBOT: "assistant bot chatbot ai model gpt chatgpt llm virtualagent virtualassistant aiagent "
    "aiassistant assistent asistente assistente 助手",
    STAFF: "humanagent liveagent staff employee teammate supportagent mitarbeiter",
    SYSTEM: "system developer",
    TOOL: "tool function",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
# These are the chatbot, or the user, unless the log has a plainer name for that side. Then they are staff.
_UNLESS_NAMED = {"human": USER} | dict.fromkeys(
    ("agent", "agente", "operator", "support", "admin", "outbound", "outgoing", "out"), CHATBOT
)


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", name).casefold()))


def is_known_role(name: str) -> bool:
    return _bare(name) in _ROLES or _bare(name) in _UNLESS_NAMED


def is_user_role(name: str) -> bool:
    return _ROLES.get(_bare(name), _UNLESS_NAMED.get(_bare(name))) == USER


def resolve_roles(names: Collection[str], mapping: LogMapping, notes: LogNotes) -> dict[str, str]:
    """The role for each of the log's names. Messages under a name that it lacks are left out."""
    chosen = {_bare(name): USER for name in mapping.user_roles}
    chosen |= {_bare(name): CHATBOT for name in mapping.chatbot_roles}
    roles = {name: role for name in names if (role := (_ROLES | chosen).get(_bare(name)))}
    present = set(map(_bare, names))
    if absent := [one for one in (*mapping.user_roles, *mapping.chatbot_roles) if _bare(one) not in present]:
        notes.add(f"The mapping names {_listed(absent)}, but no message that was read has such a role.")
    named = set(roles.values())
    for name in names:
        if name not in roles and (side := _UNLESS_NAMED.get(_bare(name))):
            roles[name] = STAFF if side in named else side
    unknown = sorted(name for name in names if name not in roles)
    missing = {USER, CHATBOT} - set(roles.values())
    if unknown and (missing == {USER} or (missing == {CHATBOT} and len(unknown) == 1)):
        side = missing.pop()
        roles |= dict.fromkeys(unknown, side)
        notes.add(
            f"Messages of {_listed(unknown)} were read as the {'user' if side == USER else 'chatbot'}'s."
        )
    elif unknown and missing:
        raise BadFile(
            f"Auditor cannot tell which of the roles {_listed(sorted(names))} is the user, and which is the "
            "chatbot. Name them in the mapping."
        )
    elif unknown:
        notes.add(f"Messages of {_listed(unknown)} were left out. If they count, name them in the mapping.")
    if staff := sorted(name for name, role in roles.items() if role == STAFF):
        notes.add(f"Messages of {_listed(staff)} were read as your staff's, and are not graded.")
    return roles


def _listed(names: list[str]) -> str:
    return quoted_names(names, most=6, length=120)  # a name that is cut short might escape redaction
