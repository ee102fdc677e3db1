"""The judge's models on the hub, pinned by revision and checksum, and where they are kept."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path

# Raise this when `graphs.py` writes something else, so that the models are prepared again.
FORMAT = 2
CHECKSUM_FILE = "checksum"


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    megabytes: int
    sha256: dict[str, str]  # by file name

    @property
    def folder(self) -> Path:
        """Where it is once prepared. The folder appears only when it is complete."""
        name = self.repository.partition("/")[2]
        return hub_home() / "auditor" / f"{name}-{self.revision[:12]}-{FORMAT}"

    def is_prepared(self) -> bool:
        """Reads every file, as damaged weights would give wrong grades and no error."""
        try:
            return (self.folder / CHECKSUM_FILE).read_bytes() == checksum(self.folder)
        except OSError:
            return False


@dataclass(frozen=True)
class Pack:
    name: str
    entailment: HubModel
    embeddings: HubModel


ENGLISH = Pack(
    "English",
    entailment=HubModel(
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
        378,
        {
            "config.json": "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57",
            "tokenizer.json": "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
            "model.safetensors": "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
        },
    ),
    embeddings=HubModel(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        91,
        {
            "config.json": "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
            "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
            "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        },
    ),
)
MULTILINGUAL = Pack(
    "multilingual",
    entailment=HubModel(
        "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
        "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
        574,
        {
            "config.json": "bc7b85f164a17c1b007d87fb99d3676f4a4d2e6511d2288dd3f5334dc0f34e6b",
            "tokenizer.json": "e23095eb61ba944c7be3a5d3e8ec19e37ce7ced0daa03550bde03e83c21b3f8a",
            "model.safetensors": "7c8e29f1115986d032e92b0fbaa0bdef1062a46f658b08705f237c05014a8541",
        },
    ),
    embeddings=HubModel(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        480,
        {
            "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
            "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        },
    ),
)
DEFAULT_MODEL = ENGLISH.entailment.repository  # the value of AUDITOR_LOCAL_MODEL that means the built-in one
HUB_MODELS = {
    model.repository: model
    for pack in (ENGLISH, MULTILINGUAL)
    for model in (pack.entailment, pack.embeddings)
}


def hub_home() -> Path:
    """The hub client's own folder, found without importing the client."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(os.path.expandvars(os.environ.get("HF_HOME") or default)).expanduser().absolute()


def checksum(folder: Path) -> bytes:
    """Of a prepared model's files. It is there to find damage, so a quick one will do."""
    total = 0
    for path in sorted(folder.glob("model.*")):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                total = zlib.crc32(block, total)
    return str(total).encode()
