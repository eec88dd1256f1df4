import subprocess
import sys

import pytest
import tiny

import evertag
from evertag import EvertagError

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
    monkeypatch.delattr("evertag.encoder.onnx_export.write_graph")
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
