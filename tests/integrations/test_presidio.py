import importlib
import sys

import pytest

import evertag

presidio = pytest.importorskip("presidio_analyzer")
spacy = pytest.importorskip("spacy")

from evertag.integrations.presidio import EvertagRecognizer  # noqa: E402


@pytest.fixture(scope="module")
def engine_with(tmp_path_factory):
    """A real engine on a blank pipeline. It has none of the stock recognisers, since one of them fetches a list."""
    folder = tmp_path_factory.mktemp("blank")
    spacy.blank("en").to_disk(folder)
    nlp = presidio.nlp_engine.SpacyNlpEngine([{"lang_code": "en", "model_name": str(folder)}])

    def make(recognizer):
        registry = presidio.RecognizerRegistry([presidio.PatternRecognizer("PILL", deny_list=["💊"])])
        engine = presidio.AnalyzerEngine(registry, nlp)
        engine.registry.add_recognizer(recognizer)
        return engine

    return make


def test_the_engine_gives_evertags_entities_beside_its_own(engine_with, second_model, sample):
    engine = engine_with(EvertagRecognizer(second_model))
    results = engine.analyze(sample.text, language="en", return_decision_process=True)
    expected = {(e.start, e.end, e.type, e.score) for e in sample.entities} | {(3, 4, "PILL", 1)}
    assert {(r.start, r.end, r.entity_type, round(r.score, 4)) for r in results} == expected
    assert {r.analysis_explanation.recognizer for r in results} == {"EvertagRecognizer", "PatternRecognizer"}
    assert engine.analyze("", language="en") == []


def test_types_take_presidios_names_or_those_given(engine_with, second_model):
    tagger = evertag.load(second_model).rename_types({"PERSON": "PER"})
    engine = engine_with(EvertagRecognizer(tagger, mapping={"CITY": "LOCATION", "DRUG": None}))
    text = "Mira took folic acid in Oslo"

    def found(**options):
        return {text[r.start : r.end]: r.entity_type for r in engine.analyze(text, language="en", **options)}

    assert len(tagger.tag(text)) == 3
    assert found() == {"Mira": "PERSON", "Oslo": "LOCATION"}
    assert found(entities=["LOCATION"]) == {"Oslo": "LOCATION"}
    assert sorted(engine.get_supported_entities()) == ["LOCATION", "PERSON", "PILL"]


def test_a_recogniser_serves_one_language(engine_with, second_model):
    assert engine_with(EvertagRecognizer(second_model, language="de")).get_supported_entities("en") == ["PILL"]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [({"TOWN": "LOCATION"}, "no type 'TOWN'"), (dict.fromkeys(["CITY", "PERSON", "DRUG"]), "would find nothing")],
)
def test_a_bad_mapping_is_refused(second_model, mapping, message):
    with pytest.raises(evertag.EvertagError, match=message):
        EvertagRecognizer(second_model, mapping=mapping)


def test_without_presidio_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "presidio_analyzer", None)
    monkeypatch.delitem(sys.modules, "evertag.integrations.presidio")
    with pytest.raises(evertag.EvertagError, match=r'pip install "\.\[presidio\]"'):
        importlib.import_module("evertag.integrations.presidio")
