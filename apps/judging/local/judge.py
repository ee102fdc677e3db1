"""The judge for a team with no provider, or whose data may not leave."""

import asyncio
from pathlib import PurePath

from apps.judging.judge import Criterion, Finding, undecided
from apps.judging.local.models import CannotLoad, LoadModels
from apps.judging.types import Exchange


class LocalJudge:
    decides = frozenset({"correct", "key_points", "grounded"})

    def __init__(self, model: str, load: LoadModels | None = None) -> None:
        self.name = f"local ({self.short_name(model)})"
        self._model, self._load = model, load

    @staticmethod
    def short_name(model: str) -> str:
        """Without the publisher, or the folder's place on the server."""
        return PurePath(model).name

    async def decide(self, exchange: Exchange, criteria: list[Criterion]) -> list[Finding]:
        return [await asyncio.to_thread(self._decide, exchange, criterion) for criterion in criteria]

    async def aclose(self) -> None:
        """It holds nothing open."""

    def _decide(self, exchange: Exchange, criterion: Criterion) -> Finding:
        from apps.judging.local.decisions import decide
        from apps.judging.local.inference import load_models

        if not self._model:
            return undecided("AUDITOR_LOCAL_MODEL is empty, which switches the built-in judge off.")
        try:
            return decide(self._load or load_models, exchange, criterion)
        except CannotLoad as error:
            return undecided(str(error))
