"""`types` gives what filtering would, and runs only the layers that can change it."""

import pytest
import tiny

import evertag
from evertag.encoder.pytorch.layers import PostNorm

TEXTS = [f"{document.text} ORD-7" for document in tiny.corpus(["DRUG"], n=30, seed=4)]


@pytest.fixture
def layers(monkeypatch):
    ran = set()

    def run(self, base, index, *rest, own=PostNorm.run):
        ran.add(index)
        return own(self, base, index, *rest)

    monkeypatch.setattr(PostNorm, "run", run)
    return ran


@pytest.mark.parametrize(
    ("types", "overlaps", "rules", "n_layers"),
    [
        (["DRUG"], True, {}, 2),
        (["DRUG", "ORDER"], True, {}, 2),
        (["DRUG"], False, {}, 3),  # the head has a say in who gets a word
        (["DRUG", "CITY"], True, {}, 3),
        (["ORDER"], False, {}, 0),
        (["ORDER"], True, {"CITY": ["ORD-7"]}, 0),
        (["ORDER"], False, {"PERSON": ["ORD-7"]}, 3),  # the model settles a tie between rules
    ],
)
def test_only_the_layers_that_the_types_need_are_run(packed_model, layers, types, overlaps, rules, n_layers):
    tagger = evertag.load(packed_model, backend="torch").learn(patterns={"ORDER": r"ORD-\d+"}, terms=rules)
    whole = [[e for e in d.entities if e.type in types] for d in tagger.tag_documents(TEXTS, overlaps=overlaps)]
    layers.clear()
    assert [list(d.entities) for d in tagger.tag_documents(TEXTS, types=types, overlaps=overlaps)] == whole
    assert any(whole) and len(layers) == n_layers


def test_packs_on_a_bare_encoder_never_run_the_layers_above_theirs(bare_encoder, layers, tmp_path):
    tagger = evertag.load(bare_encoder, backend="torch").learn(tiny.corpus(["DRUG"]), method="packs")
    layers.clear()
    assert [entity.text for entity in tagger.tag("we took zinc")] == ["zinc"] and layers == {0, 1}
    tagger.export(tmp_path / "out")
    assert [entity.text for entity in evertag.load(tmp_path / "out").tag("we took zinc")] == ["zinc"]
    assert b"layer.2" not in (graph := (tmp_path / "out" / "model.onnx").read_bytes()) and b"layer.1" in graph
