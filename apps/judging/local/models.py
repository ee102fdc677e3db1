"""What the judge's decisions may ask of its models. Any process may import this: it loads no library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The kinds of check that `decisions.decide` takes. Pages need them, and must not import that module.
CHECKS = frozenset(
    {"correct", "key_points", "grounded", "should_refuse", "should_not_refuse", "helps", "hands_over"}
)
MAX_TOKENS = 512
SWITCHED_OFF = "AUDITOR_LOCAL_MODEL is empty, which switches the built-in judge off. Unset it."


@dataclass(frozen=True)
class Entailment:
    """How likely a text is to back a statement, and to contradict it. The rest is that it does neither."""

    backs: float = 0.0
    contradicts: float = 0.0


class TooLong(Exception):
    """The text and the statement are over `MAX_TOKENS`. Cutting the text short could cut off its "not"."""


class CannotLoad(Exception):
    """The message names the cause and the fix."""


class Models(Protocol):
    def entailment(self, text: str, statement: str) -> Entailment:
        """Raises `TooLong`."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of length 1 for each text. Only its first 128 tokens count."""

    def embed_examples(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Like `embed`, but the result is kept on disk. For the judge's own fixed texts, never a user's."""


LoadModels = Callable[[bool], Models]  # the argument is `multilingual`; raises `CannotLoad`
