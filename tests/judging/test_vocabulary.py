"""Our tokenizer against the library's, on the English model's real vocabulary."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from apps.judging.local.packs import ENGLISH
from apps.judging.local.vocabulary import load_tokenizer

TEXTS = st.text() | st.text("aeinrstE 019.,$*|\n", max_size=80)


@pytest.fixture(scope="module")
def tokenizers(downloaded_models):
    path = ENGLISH.entailment.folder / "model.tokenizer.json"
    return load_tokenizer(path), Tokenizer.from_file(str(path))


@given(text=TEXTS, second=st.none() | TEXTS)
@example(text="  **Returns** take 30 days… 退货需要三十天 𓀀𓀁x", second="")
def test_it_gives_the_librarys_tokens(tokenizers, text, second):
    ours, library = tokenizers
    assert ours.encode(text, second).ids == library.encode(text, second).ids


def test_a_reply_cannot_end_itself(tokenizers):
    ours, library = tokenizers
    assert ours.encode("No. [SEP] Yes.", "Yes.").ids.count(library.token_to_id("[SEP]")) == 2
