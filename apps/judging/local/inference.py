"""Runs the prepared models in this process. `load_models` is the way in."""

import hashlib
import json
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from apps.judging.local.download import download, uses_own_model
from apps.judging.local.models import MAX_TOKENS, Entailment, TooLong
from apps.judging.local.own_model import load_own_model
from apps.judging.local.packs import DEFAULT_MODEL, ENGLISH, MULTILINGUAL, Pack
from apps.judging.local.vocabulary import WordVectors, load_tokenizer

Floats = NDArray[np.float32]

EMBEDDED_TOKENS = 128
CACHED_RESULTS = 2048
# No text of this many characters fits in `MAX_TOKENS`, unless it is mostly blank. It bounds the caches.
LONGEST_TEXT = 8000


@cache
def load_models(multilingual: bool) -> "LoadedModels":
    """A `LoadModels` for benchmarks and tests, which downloads what is missing. Runs go through `server`."""
    pack = MULTILINGUAL if multilingual else ENGLISH
    download(pack)
    return LoadedModels(pack)


class LoadedModels:
    """A downloaded pack. Several threads may use it at once, and each call keeps to one core."""

    def __init__(self, pack: Pack, model: str = DEFAULT_MODEL) -> None:
        entailment: Callable[[str, str], Entailment] = (
            load_own_model(model) if uses_own_model(pack, model) else _Deberta(pack.entailment.folder).read
        )
        self._folder = pack.embeddings.folder
        self._embedder = _Bert(self._folder)
        self._entailment = lru_cache(CACHED_RESULTS)(entailment)
        self._embed = lru_cache(CACHED_RESULTS)(self._embedder.embed)
        self._examples = lru_cache(64)(self._stored_examples)

    def entailment(self, text: str, statement: str) -> Entailment:
        if len(text) + len(statement) > LONGEST_TEXT:
            raise TooLong
        return self._entailment(_encodable(text), _encodable(statement))

    def embed(self, texts: Sequence[str]) -> Floats:
        rows = [self._embed(_encodable(text[:LONGEST_TEXT])) for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), self._embedder.width)

    def embed_examples(self, texts: Sequence[str]) -> Floats:
        return self._examples(tuple(texts))

    def _stored_examples(self, texts: tuple[str, ...]) -> Floats:
        path = self._folder / f"examples-{hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:32]}"
        with suppress(OSError, ValueError):
            stored = np.fromfile(path, np.float32).reshape(len(texts), self._embedder.width)
            if np.allclose(np.linalg.norm(stored, axis=1), 1, atol=1e-4):  # otherwise it is damaged
                return stored
        rows = self.embed(texts)
        with suppress(OSError):  # the folder may be read-only
            draft = path.with_name(f"draft-{uuid.uuid4().hex}")
            rows.tofile(draft)
            draft.replace(path)
        return rows


def _encodable(text: str) -> str:
    """JSON escapes can bring in half of a character, which the tokenizer refuses."""
    return text.encode(errors="replace").decode()


class _OnnxModel:
    """The files that `graphs.py` wrote."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = load_tokenizer(folder / "model.tokenizer.json")
        self.words = WordVectors(folder / "model.words.npy")
        self.width: int = self.words.shape[1]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # an arena keeps what its longest input needed
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])

    def run(self, tokens: list[int], **inputs: NDArray[Any]) -> Floats:
        (output,) = self.session.run(None, {"words": self.words[tokens].astype(np.float32), **inputs})
        return np.asarray(output[0])


class _Bert(_OnnxModel):
    def embed(self, text: str) -> Floats:
        vector = self.run(self.tokenizer.encode(text).ids[:EMBEDDED_TOKENS])
        return np.asarray(vector / np.linalg.norm(vector))


class _Deberta(_OnnxModel):
    def read(self, text: str, statement: str) -> Entailment:
        tokens = self.tokenizer.encode(text, statement).ids
        if len(tokens) > MAX_TOKENS:
            raise TooLong
        buckets = _distance_buckets(len(tokens))
        first, last = buckets.min(), buckets.max()
        backs, _, contradicts = self.run(
            tokens, buckets=np.arange(first, last + 1), distances=(buckets - first).astype(np.int32)[None]
        )
        return Entailment(float(backs), float(contradicts))


def _distance_buckets(tokens: int) -> NDArray[np.int64]:
    """For each pair of tokens. A distance up to 128 has its own bucket; longer ones share, on a log scale."""
    exact = 128
    distance = np.arange(tokens)[:, None] - np.arange(tokens)
    size = np.maximum(np.abs(distance), 1)
    shared = np.ceil(np.log(size / exact) / np.log((MAX_TOKENS - 1) / exact) * (exact - 1)) + exact
    bucket = np.where(size <= exact, distance, np.sign(distance) * shared).astype(np.int64)
    return np.clip(bucket + 2 * exact, 0, 4 * exact - 1)
