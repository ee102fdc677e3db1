"""An entailment model of the user's own, from a hub or a folder. Nothing else imports torch."""

import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from apps.judging.local.models import MAX_TOKENS, CannotLoad, Entailment, TooLong

INSTALL = ".tools/bin/uv sync --frozen --inexact --extra local  # or, without make: pip install '.[local]'"


def require_extra() -> None:
    """Looks without importing, which would take seconds."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise CannotLoad(
            "AUDITOR_LOCAL_MODEL names a model of your own, which needs the extra “local”. "
            f"Unset it to use the built-in model, or run this in Auditor's folder: {INSTALL}"
        )


def load_own_model(name: str) -> Callable[[str, str], Entailment]:
    try:
        import torch
        import transformers
    except (ImportError, OSError) as error:
        raise CannotLoad(
            f"The libraries of the extra “local” do not load ({error}). In Auditor's folder, run: {INSTALL}"
        ) from None

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def fetch(**options: Any) -> tuple[Any, Any]:
        # Neither a model's own code nor pickled weights, which can hold code, are ever run.
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, **options
        )
        return model, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options)

    try:
        try:
            model, tokenizer = fetch(local_files_only=True)  # once downloaded, it needs no network
        except OSError:
            model, tokenizer = fetch()
    except Exception as error:  # the hub's client, the tokenizers and safetensors each raise their own kinds
        cause = str(error).strip().partition("\n")[0][:200]
        raise CannotLoad(
            f"The model {name} does not load ({cause}). Let this machine download it, or set "
            "AUDITOR_LOCAL_MODEL to a folder that holds it as safetensors."
        ) from None
    backs, contradicts = label_places(name, model.config.id2label)
    one_at_a_time = threading.Lock()  # torch spreads each call over the cores itself

    def read(text: str, statement: str) -> Entailment:
        with one_at_a_time, torch.inference_mode():
            tokens = tokenizer(text, statement, return_tensors="pt")
            if tokens["input_ids"].shape[1] > MAX_TOKENS:
                raise TooLong
            shares = model(**tokens).logits[0].softmax(-1).tolist()
        return Entailment(shares[backs], shares[contradicts])

    return read


def label_places(name: str, labels: dict[int, str]) -> tuple[int, int]:
    """Which outputs mean entailment and contradiction. Their order differs between models."""
    places = {label.lower(): place for place, label in labels.items()}
    if not {"entailment", "contradiction"} <= places.keys():
        raise CannotLoad(
            f"{name} is not an entailment model. Set AUDITOR_LOCAL_MODEL to one whose labels are "
            "entailment, neutral and contradiction."
        )
    return places["entailment"], places["contradiction"]
