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
from evertag.encoder.pytorch.network import Network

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


def test_a_conversion_is_cached_by_checksum(first_model, second_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path))
    ours, theirs = (
        set(entities(evertag.load(second_model, backend="onnx-int8"))),
        set(entities(evertag.load(second_model))),
    )
    assert len(ours & theirs) > 0.95 * len(ours | theirs)
    assert evertag.load(first_model, backend="onnx-int8").types == ("CITY", "PERSON")
    monkeypatch.delattr("evertag.storage.conversion.write_graph")
    assert set(entities(evertag.load(second_model, backend="onnx-int8"))) == ours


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

    def init(self, linear, *rest, own=int8._Rounded.__init__):
        own(self, linear, *rest)
        if shape in (None, tuple(linear.weight.shape)):
            self.scales *= 300

    monkeypatch.setattr(int8._Rounded, "__init__", init)


def test_products_that_int8_harms_are_left_in_fp32(second_model, tmp_path, monkeypatch):
    spoil(monkeypatch, (32, 64))
    with pytest.warns(EvertagWarning, match="4 of its 18 matrix products were left in fp32"):
        evertag.load(second_model).export(tmp_path / "out", int8=True)
    assert entities(evertag.load(tmp_path / "out")) == entities(evertag.load(second_model))


def test_a_model_that_int8_ruins_is_refused(second_model, tmp_path, monkeypatch):
    spoil(monkeypatch)
    with pytest.raises(EvertagError, match=r"even with half.*without --int8"):
        evertag.load(second_model).export(tmp_path / "out", int8=True)
    assert not (tmp_path / "out").exists()


def test_a_graph_that_is_right_only_for_short_windows_is_refused(second_model, tmp_path, monkeypatch):
    """A trace keeps the branch that its example took, as with Longformer's chunks of attention."""

    def forward(self, inputs, own=Network.forward, **how):
        output = own(self, inputs, **how)
        return replace(output, logits=-output.logits) if int(inputs.ids.shape[1]) > 60 else output

    monkeypatch.setattr(Network, "forward", forward)
    monkeypatch.setattr("evertag.storage.conversion.background", lambda: TEXTS[:40])
    with pytest.raises(EvertagError, match=r"does not survive.*--backend torch"):
        evertag.load(second_model).export(tmp_path / "out")


def test_longformer_is_exported_rightly_or_not_at_all(tmp_path):
    labels = ["O", "B-CITY", "I-CITY"]
    tagger = evertag.load(tiny.encoder(tmp_path / "long", "longformer", labels=labels))
    try:
        tagger.export(tmp_path / "out")
    except EvertagError as error:
        assert "--backend torch" in str(error)
    else:
        assert entities(evertag.load(tmp_path / "out")) == entities(tagger)
