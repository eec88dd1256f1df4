import numpy as np
import pytest
import tiny
import torch

import evertag
from evertag.encoder.arrays import ArrayStore
from evertag.encoder.pytorch.layers import Inputs
from evertag.encoder.pytorch.trunk import Trunk
from evertag.encoder.windows import Packed
from evertag.text.documents import Document

LABELS = ["O", "B-CITY", "I-CITY"]
TEXTS = ["Oslo", "Mira took insulin in Cairo " * 4, "so the rice"]


def windows_of(model, texts=TEXTS):
    return [w for text in texts for sentence in model.splitter.sentences(Document(text)) for w in sentence.windows]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_trunk_and_top_give_what_transformers_gives(family, tmp_path):
    model = evertag.load(tiny.encoder(tmp_path, family, labels=LABELS), device="cpu")._model
    assert model.network.architecture is not None
    windows = windows_of(model)
    alone = [model.network.model(torch.tensor(w.ids)[None].long()).logits[0, w.bounds[:-1].tolist()] for w in windows]
    trunk = Trunk(model.network, 2, budget=0)
    trunk.fill(windows)
    for inspect in (False, True):
        torch.testing.assert_close(trunk.run(model.network, windows, inspect=inspect)[1].logits, torch.cat(alone))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_bf16_trunk_is_near_fp32_and_has_a_cache_of_its_own(family, tmp_path):
    model = evertag.load(tiny.encoder(tmp_path / "model", family, labels=LABELS), device="cpu")._model
    windows, logits = windows_of(model), []
    for precision in ("bf16", "fp32"):
        trunk = Trunk(model.network, 2, budget=0, folder=tmp_path / "cache", precision=precision)
        trunk.fill(windows)
        logits.append(trunk.run(model.network, windows)[1].logits)
    torch.testing.assert_close(*logits, atol=0.05, rtol=0.05)  # which also compares their dtypes
    assert not torch.equal(*logits) and len(list((tmp_path / "cache").glob("*.trunk"))) == 2


def test_a_student_shares_the_trunk_and_keeps_the_old_rows(first_model):
    old = evertag.load(first_model)._model.network
    new = old.grown(["DRUG"], train_layers=1)
    theirs = {id(parameter) for parameter in old.parameters()}
    assert all((id(parameter) in theirs) != parameter.requires_grad for parameter in new.parameters())
    assert not any(parameter.requires_grad for parameter in old.parameters())
    assert torch.equal(new.head.weight[:5], old.head.weight) and new.labels[5:] == ["B-DRUG", "I-DRUG"]


@pytest.mark.parametrize(
    ("labels", "rows"),
    [
        (["I-CITY", "B-X", "O", "B-CITY", "I-X"], {"O": [2], "B-CITY": [3], "I-CITY": [0], "B-X": [1], "I-X": [4]}),
        (["O", "S-X", "B-X", "I-X", "E-X"], {"O": [0], "B-X": [1, 2], "I-X": [3, 4]}),
        (["O", "U-X", "B-X", "I-X", "L-X"], {"O": [0], "B-X": [1, 2], "I-X": [3, 4]}),
        (["B-X", "O"], {"O": [1], "B-X": [0], "I-X": []}),
    ],
)
def test_labels_are_matched_by_name(labels, rows, tmp_path):
    model = evertag.load(tiny.encoder(tmp_path, labels=labels), device="cpu")._model
    output = model.network(Inputs.of(Packed.of(windows_of(model)), torch.device("cpu")))
    theirs = model.network.head(output.features).softmax(-1)
    expected = torch.stack([theirs[:, own].sum(1) for own in rows.values()], 1)
    torch.testing.assert_close(output.logits.softmax(-1), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("n_words", [1, 50, 61, 62, 500])
def test_windows_answer_for_every_word_once_and_fit_the_encoder(first_model, n_words):
    model = evertag.load(first_model)._model
    words = np.random.default_rng(0).choice(["so", "insulin", "Oslo", "x" * 90], n_words)
    windows = windows_of(model, [" ".join(words)])
    firsts = [piece for window in windows for piece in window.ids[window.bounds[:-1]]]
    assert firsts == [model.checkpoint.tokenizer.encode(str(word), add_special_tokens=False)[0] for word in words]
    assert max(len(window.ids) for window in windows) <= 62


def test_a_special_piece_in_the_text_is_text(first_model):
    model = evertag.load(first_model)._model
    (sentence,) = model.splitter.sentences(Document("[SEP]", words=((0, 5),)))
    assert sentence.windows[0].ids.tolist().count(model.checkpoint.tokenizer.sep_token_id) == 1


def test_arrays_spill_past_the_budget_and_a_named_store_survives_a_torn_write(tmp_path):
    rows = {str(i): np.full((i + 1, 4), i, np.float32) for i in range(5)}
    small, named = ArrayStore(budget=48), ArrayStore(budget=48, path=tmp_path / "a.trunk")
    for key, array in rows.items():
        small[key] = named[key] = array
    assert list(small._held) == ["0", "1"]
    with (tmp_path / "a.index").open("a") as index:
        index.write('\n["5", 24')
    reopened = ArrayStore(budget=0, path=tmp_path / "a.trunk")
    assert "5" not in reopened
    assert all(np.array_equal(store[key], array) for store in (small, reopened) for key, array in rows.items())
