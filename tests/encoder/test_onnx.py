import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import tiny
from shell import run

import evertag
from evertag import Document, EvertagError, EvertagWarning
from evertag.encoder.onnx import int8

STORED = Path(__file__).parents[1] / "stored" / "v1-adopted" / "export-int8"
TEXTS = [document.text for document in tiny.corpus(["DRUG"], n=40, seed=8)] + ["so " * 200 + "Oslo", ""]


def entities(tagger):
    return [(i, e.start, e.end, e.type) for i, d in enumerate(tagger.tag_documents(TEXTS)) for e in d.entities]


@pytest.mark.filterwarnings("ignore:.*trunk cache")
@pytest.mark.parametrize("family", [*tiny.FAMILIES, "electra"])
def test_an_export_tags_like_its_model(family, tmp_path):
    tagger = evertag.load(tiny.encoder(tmp_path / "bare", family)).learn(
        tiny.corpus(["CITY", "DRUG"], n=48), method="span-rescoring", **tiny.QUICK
    )
    tagger.export(tmp_path / "out")
    exported = evertag.load(tmp_path / "out")
    assert entities(exported) == entities(tagger) != []
    assert [e.score for e in exported.tag(TEXTS[0])] == pytest.approx([e.score for e in tagger.tag(TEXTS[0])], abs=2e-3)


def test_an_export_tags_without_pytorch_and_cannot_replace_or_teach_a_model(second_model, tmp_path):
    tagger = evertag.load(second_model)
    tagger.export(tmp_path / "out", int8=True)
    program = (
        "import sys; sys.modules['torch'] = sys.modules['transformers'] = None; import evertag.cli.main as m; m.main()"
    )
    command = [sys.executable, "-c", program, "tag", tmp_path / "out", "--text", "took zinc"]
    assert '"type": "DRUG"' in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    with pytest.raises(EvertagError, match="cannot learn"):
        evertag.load(tmp_path / "out").learn(tiny.corpus(["FOOD"]))
    with pytest.raises(EvertagError, match="an export cannot"):
        tagger.export(second_model, overwrite=True)


@pytest.fixture(scope="module")
def rounded(packed_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8") / "out"
    evertag.load(packed_model).export(folder, int8=True)
    return folder


@pytest.mark.parametrize("stored", [False, True])
def test_in_int8_a_window_gets_the_same_numbers_alone_and_in_any_batch(rounded, stored):
    predictor = evertag.load(STORED if stored else rounded)._predictor
    sentences = [sentence for text in TEXTS for sentence in predictor.splitter.sentences(Document(text))]
    together, *alone = (
        predictor.words(part, predictor.finder.hidden_layers()) for part in (sentences, *zip(sentences))
    )
    for name in ("logits", "vectors" if stored else "states"):
        apart = np.concatenate([getattr(words, name) for words in alone])
        np.testing.assert_allclose(getattr(together, name), apart, rtol=0, atol=2e-5 if name == "logits" else 0)


def test_an_int8_export_is_in_int8_and_says_how_it_compared(packed_model, rounded, tmp_path):
    for name, n_products in (("model.onnx", 18), ("companion.onnx", 12)):
        assert (
            sum(node.op_type == "MatMulIntegerToFloat" for node in onnx.load(rounded / name).graph.node) == n_products
        )
    bundled = evertag.load(rounded).info()["check"]
    assert 0 < bundled["error"] < 0.05 and bundled["int8_products"] == bundled["products"] == 30
    (tmp_path / "own.txt").write_text("\n".join(TEXTS[:40]))
    result = run("export", packed_model, "--int8", "--check-on", tmp_path / "own.txt", "--out", tmp_path / "out")
    own = evertag.load(tmp_path / "out").info()["check"]
    assert own["sentences"] == bundled["sentences"] + 40 and own["entities"] > bundled["entities"] + 40
    assert f"of {own['entities']} entities" in result.out


def spoil(monkeypatch, shape=None):
    """Make int8 ruin the products of that shape, or all of them."""

    def spoilt(product, given, sound=int8._round):
        if shape not in (None, product.weight.shape):
            return sound(product, given)
        rounded = sound(product, given)
        return replace(rounded, scales=rounded.scales * 300, error=300.0)

    monkeypatch.setattr(int8, "_round", spoilt)


def test_products_that_int8_harms_are_left_in_fp32(second_model, tmp_path, monkeypatch):
    spoil(monkeypatch, (64, 32))
    with pytest.warns(EvertagWarning, match="4 of its 18 matrix products were left in fp32"):
        evertag.load(second_model).export(tmp_path / "out", int8=True)
    assert entities(evertag.load(tmp_path / "out")) == entities(evertag.load(second_model))


def test_a_model_that_int8_ruins_is_refused(second_model, tmp_path, monkeypatch):
    spoil(monkeypatch)
    with pytest.raises(EvertagError, match=r"even with half.*without --int8"):
        evertag.load(second_model).export(tmp_path / "out", int8=True)
    assert not (tmp_path / "out").exists()


def test_the_int8_back_end_is_as_careful_as_an_export(packed_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path))
    spoil(monkeypatch)
    with pytest.raises(EvertagError, match=r"even with half.*Leave out --backend"):
        evertag.load(packed_model, backend="onnx-int8")


def test_the_int8_back_end_rounds_both_encoders_once_and_finds_nearly_the_same(packed_model, monkeypatch):
    exact = evertag.load(packed_model)
    rounded = evertag.load(packed_model, backend="onnx-int8")
    assert len(set(entities(exact)) & set(entities(rounded))) > 0.95 * len(set(entities(exact) + entities(rounded)))
    for encoder in (rounded._model.checkpoint.encoder, rounded._model.companion.encoder):
        assert b"MatMulIntegerToFloat" in encoder.rounded.model
    monkeypatch.delattr(int8, "round_products")
    assert entities(evertag.load(packed_model, backend="onnx-int8")) == entities(rounded)


def test_a_graph_from_the_exporter_is_rounded_too(tmp_path):
    labels = ["O", "B-CITY", "I-CITY"]
    evertag.load(tiny.encoder(tmp_path / "model", "modernbert", labels=labels)).export(tmp_path / "out", int8=True)
    check = evertag.load(tmp_path / "out").info()["check"]
    assert check["int8_products"] == check["products"] >= 12 and check["error"] > 0
