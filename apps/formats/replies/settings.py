"""The saved settings that say how to read a chatbot's replies."""

from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from typing import Any

# This passages selector takes whatever the reply itself calls sources, and the results of tools.
NAMED_SOURCES = "@sources"


class Join(StrEnum):
    CONCATENATE = "concatenate"
    PARAGRAPHS = "paragraphs"
    LAST = "last"

    @property
    def label(self) -> str:
        return {
            Join.CONCATENATE: "Join the pieces as they are",
            Join.PARAGRAPHS: "Each piece is a paragraph",
            Join.LAST: "The last piece is the whole answer",
        }[self]


@dataclass(frozen=True)
class ReplySettings:
    """Each string is a selector. An empty one is not used."""

    answer: str = ""
    join: Join = Join.CONCATENATE
    passages: str = ""
    conversation_id: str = ""
    # Text at this selector replaces all earlier text, as when a moderator withdraws an answer.
    replacement: str = ""
    # If this is set, a stream that stops without an end marker is an error, not a short answer.
    expects_end: bool = False
    tools: str = ""  # the tool calls or their names, if they are not found without it

    def with_paths_of(self, chosen: "ReplySettings") -> "ReplySettings":
        """Takes the paths of passages, tool calls and the conversation id that `chosen` has."""
        names = ("passages", "tools", "conversation_id")
        return replace(self, **{name: path for name in names if (path := getattr(chosen, name))})

    def as_json(self) -> dict[str, Any]:
        # Older rows lack `tools`, and saving one must make no new revision.
        saved = {name: value for name, value in asdict(self).items() if value or name != "tools"}
        return saved | {"join": str(self.join)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "ReplySettings":
        known = {field.name: saved[field.name] for field in fields(cls) if field.name in saved}
        known["join"] = Join(known.get("join") or Join.CONCATENATE)
        return cls(**known)
