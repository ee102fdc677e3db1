"""The real models, as ONNX graphs with 8-bit weights."""

import numpy as np
import pytest

from apps.judging.local import decisions, models
from apps.judging.local.models import TooLong

GOODS = [
    "bread",
    "milk",
    "cheese",
    "tools",
    "paint",
    "bikes",
    "books",
    "lamps",
    "rugs",
    "shoes",
    "hats",
    "toys",
]
LONG = " ".join(f"Shop {i} opens at {i % 12 + 1} and sells {goods}." for i, goods in enumerate(GOODS * 3))


# The expected figures are those of transformers 5.27 with PyTorch, in float32.
@pytest.mark.parametrize(
    ("multilingual", "text", "statement", "expected"),
    [
        (False, "You can return it within 30 days.", "Returns are accepted for a month.", (0.959, 0.013)),
        (False, LONG, "Most shops open before noon.", (0.501, 0.003)),  # 333 tokens: distances share buckets
        (True, "Die Lieferung kostet 6 Euro.", "Delivery is free.", (0.000, 0.999)),
        (True, "Thanks! We ship with DHL, usually.", "Parcels come by courier.", (0.944, 0.002)),
    ],
    ids=["short", "long", "German", "multilingual"],
)
def test_entailment_is_that_of_the_original_model(real_models, multilingual, text, statement, expected):
    found = real_models(multilingual).entailment(text, statement)
    assert (found.backs, found.contradicts) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("text", ["word " * 520, "x" * 100_000], ids=["tokens", "characters"])
def test_a_text_is_refused_rather_than_cut_short(real_models, text):
    with pytest.raises(TooLong):
        real_models(False).entailment(text, "It is short.")


@pytest.mark.parametrize(
    ("multilingual", "same"), [(False, "How do I get a refund?"), (True, "Ich will mein Geld zurück.")]
)
def test_texts_of_one_meaning_are_close(real_models, multilingual, same):
    rows = real_models(multilingual).embed(["I want my money back.", same, "The pool opens at nine."])
    assert rows[0] @ rows[1] > 0.5 > 0.2 > rows[0] @ rows[2]


def test_any_text_gets_a_unit_row(real_models):
    rows = real_models(False).embed(["", "\ud83d \0", "word " * 5000])
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1, 1, 1], abs=1e-5)
    assert real_models(False).embed([]).shape == (0, rows.shape[1])


def test_examples_are_kept_on_disk_and_made_again_if_damaged(real_models, tmp_path, monkeypatch):
    loaded, texts = real_models(False), ["One example.", "Another."]
    expected = loaded.embed(texts)

    def after_a_restart(folder):
        monkeypatch.setattr(loaded, "_folder", folder)
        loaded._examples.cache_clear()
        return loaded.embed_examples(texts)

    assert np.array_equal(after_a_restart(tmp_path / "cannot be written"), expected)
    assert np.array_equal(after_a_restart(tmp_path), expected)
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(bytes(stored.stat().st_size))
    assert np.array_equal(after_a_restart(tmp_path), expected)
    monkeypatch.setattr(loaded, "embed", None)
    assert np.array_equal(after_a_restart(tmp_path), expected)


def test_pages_and_runs_know_which_checks_the_decisions_take():
    assert decisions.CHECKS == models.CHECKS
