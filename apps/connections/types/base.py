"""The base class of connection types. The `Connection` model imports them, so they only see plain values."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from django import forms

from apps.chatbots.base import Chatbot, ConnectionTestResult
from apps.chatbots.target import ChatbotTarget
from apps.connections.assistance import ModelHelper
from apps.connections.settings import Settings
from apps.formats.templates.placeholders import names_under
from apps.outbound.guard import Guard
from apps.projects.models import Project

BEARER = ("Authorization", "Bearer {{key}}")
VARIABLE_FILLER = "test"  # what a test sends for a variable that has no default


@dataclass
class ConnectionTest:
    """A test in progress. What a type records here is saved even if the test then fails."""

    settings: Settings
    has_worked_before: bool
    helper: ModelHelper
    how_found: str  # how the answer's path or the selectors were found; blank if a person chose them
    improved_settings: Settings | None = None
    notes: list[str] = field(default_factory=list)
    raw_reply: dict[str, Any] = field(default_factory=dict)
    has_session_cookie: bool = False
    screenshot: bytes | None = None
    opened_headers: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_first(self) -> bool:
        """Whether no test has worked with an answer path yet, so that the settings may still be improved."""
        return not (self.settings.reading.answer and self.has_worked_before)

    def fill_variables(self, placeholders: set[str]) -> dict[str, str]:
        """Returns a filler for each variable that has no default, and adds a note about it."""
        used = names_under("vars", placeholders)
        variables = dict.fromkeys(sorted(used - self.settings.variables.keys()), VARIABLE_FILLER)
        self.notes += [
            f"The variable {name} has no default, so the test sent “{value}”. Each case must give it."
            for name, value in variables.items()
        ]
        return variables


class ConnectionType(ABC):
    name: str
    label: str

    chats = True  # it answers questions
    sends_history = False  # follow-up questions stay in one conversation, whatever the settings are
    sends_system_prompt = False
    sends_traceparent = False  # its conversations are `Traceable`
    has_whole_body = False  # its `body` setting is the whole body, and not just extra fields
    takes_login = False  # it takes a saved browser login instead of a key
    takes_curl = False  # a pasted curl command can renew its credentials
    can_resume = True  # another process can continue a conversation, as "Try it" does
    reopens = "the page afresh"  # if it cannot: what each message opens
    identifying_options: tuple[str, ...] = ()  # the options that can choose among chatbots at one address
    may_be_silent = False  # it counts as connected even if the greeting gets no answer

    # The page that creates or edits a connection.
    form_template = ""  # blank means the form that the API types share
    option_fields: ClassVar[Mapping[str, forms.Field]] = {}  # their values are stored in `options`
    own_fields: ClassVar[Mapping[str, forms.Field]] = {}  # they replace the shared fields of their names
    project_kind = ""  # in a project of this kind, the page starts with this type
    heading = "Connect a chatbot"
    noun = "chatbot"
    tagline = ""

    # The page that shows a connection.
    main_template = ""
    side_template = ""
    waiting_text = "Waiting for its answer…"
    next_route = "new-testset"  # blank shows no button
    next_label = "add questions"

    def read_sample(self, settings: Settings, notes: list[str], *, is_new: bool) -> Settings:
        """Turns what a person copied from a browser into templates, before `clean`. Raises SettingsError."""
        return settings

    @abstractmethod
    def clean(self, project: Project, settings: Settings) -> Settings:
        """Checks the settings, and blanks those that this type does not use. Raises SettingsError."""

    @abstractmethod
    def open(self, target: ChatbotTarget, guard: Guard) -> Chatbot:
        """Raises `CallFailed`."""

    def test(self, target: ChatbotTarget, guard: Guard, test: ConnectionTest) -> ConnectionTestResult:
        """Raises `CallFailed`. In a worker, a type that uses `test.helper` may also raise `Pause`."""
        chatbot = self.open(target, guard)
        return chatbot.use_once(chatbot.test())

    def quiet_end_seconds(self, settings: Settings, offered: dict[str, Any]) -> float | None:
        """The pause that ends an answer, if the test saw nothing else that does."""
        return None

    def key_header(self, url: str) -> tuple[str, str]:
        """Returns the header to add when none of the connection's headers contains {{key}}."""
        return BEARER
