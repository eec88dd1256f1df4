"""What a release stored opens, whole, in every later one. Never write these folders again: add one for a new format."""

import json
from pathlib import Path
from statistics import mean

import pytest
import tiny

import evertag

STORED = Path(__file__).parent / "stored"
ADOPTED = STORED / "v1-adopted"
EXPECTED = json.loads((ADOPTED / "expected.json").read_text())
BACKENDS = {"model": "onnx", "export": "onnx", "export-int8": "onnx-int8"}
DECODINGS = [None, *EXPECTED["model"]]
METHODS = ["span-rescoring", "packs"]
ROUNDING = 2e-3


def found(tagger, decoding):
    """Each entity's score."""
    tagged = [document.entities for document in tagger.tag_documents(EXPECTED["texts"], decoding=decoding)]
    return {(i, e.start, e.end, e.type): e.score for i, entities in enumerate(tagged) for e in entities}


def recorded(name, decoding):
    tagged = EXPECTED[name][decoding or EXPECTED["decoding"]]
    return {(i, *span): score for i, entities in enumerate(tagged) for *span, score in entities}


def lowest_f1(tagger, types, *, cued=False):
    return min(score.f1 for score in tagger.evaluate(tiny.corpus(types, seed=9, cued=cued)).types.values())


@pytest.mark.parametrize("name", BACKENDS)
def test_types_and_history_are_as_recorded(name):
    info = evertag.load(ADOPTED / name, device="cpu").info()
    assert [step["action"] for step in info["steps"]] == ["learn", "learn", "rename"]
    assert all(info[fact] == EXPECTED[fact] for fact in ("types", "decoding", "steps"))
    assert (info["base"], info["backend"], info["exported"]) == ("checkpoint", BACKENDS[name], name != "model")


@pytest.mark.parametrize("decoding", DECODINGS)
@pytest.mark.parametrize("name", ["model", "export"])
def test_entities_and_scores_are_as_recorded(name, decoding):
    assert found(evertag.load(ADOPTED / name), decoding) == pytest.approx(recorded(name, decoding), abs=ROUNDING)


@pytest.mark.parametrize("decoding", DECODINGS)
def test_int8_entities_and_scores_are_close_to_those_recorded(decoding):
    """Each kind of CPU rounds 8-bit products in its own way, so an entity on the edge may come or go."""
    now, then = found(evertag.load(ADOPTED / "export-int8"), decoding), recorded("export-int8", decoding)
    both = now.keys() & then.keys()
    assert len(both) >= 0.9 * len(now.keys() | then.keys())
    assert mean(abs(now[span] - then[span]) for span in both) < 0.01


def test_saving_and_exporting_it_again_lose_nothing(tmp_path):
    evertag.load(ADOPTED / "model").save(tmp_path / "model")
    evertag.load(ADOPTED / "model").export(tmp_path / "export")
    for name in ("model", "export"):
        tagger = evertag.load(tmp_path / name)
        assert tagger.steps == EXPECTED["steps"]
        for decoding in DECODINGS:
            assert found(tagger, decoding) == pytest.approx(recorded(name, decoding), abs=ROUNDING)


@pytest.mark.parametrize("method", METHODS)
def test_it_can_be_taught_again(method, tmp_path):
    evertag.load(ADOPTED / "model").learn(tiny.corpus(["SPORT"], seed=3, cued=True), method=method).save(
        tmp_path / "next"
    )
    taught = evertag.load(tmp_path / "next")
    assert list(taught.types) == [*EXPECTED["types"], "SPORT"] and taught.steps[:-1] == EXPECTED["steps"]
    as_in_the_corpus = taught.rename_types({"PLACE": "CITY", "MEDICINE": "DRUG"})
    assert lowest_f1(as_in_the_corpus, ["CITY", "PERSON", "DRUG", "FOOD"]) > 80
    assert lowest_f1(taught, ["SPORT"], cued=True) > 85


@pytest.mark.parametrize("name", ["export", "export-int8"])
def test_an_export_refuses_to_learn_and_names_the_remedy(name):
    with pytest.raises(evertag.EvertagError, match=r"cannot learn.*original model"):
        evertag.load(ADOPTED / name).learn(tiny.corpus(["SPORT"]))


@pytest.mark.parametrize("method", METHODS)
def test_a_model_taught_from_a_bare_encoder_still_opens_tags_and_learns(method, tmp_path):
    tagger, expected = evertag.load(STORED / "v1" / "model"), json.loads((STORED / "v1" / "expected.json").read_text())
    assert list(tagger.types) == expected["types"] and len(tagger.steps) == expected["steps"]
    for record in expected["predictions"]:
        wanted = [{**entity, "score": pytest.approx(entity["score"], abs=ROUNDING)} for entity in record["entities"]]
        assert [entity.to_dict() for entity in tagger.tag(record["text"])] == wanted
    tagger.learn(tiny.corpus(["FOOD"], cued=True), method=method).save(tmp_path / "next")
    taught = evertag.load(tmp_path / "next")
    assert taught.steps[:-1] == tagger.steps and lowest_f1(taught, tagger.types) > 80
    assert lowest_f1(taught, ["FOOD"], cued=True) > 85
