import importlib
import sys

import pytest

import evertag
from evertag.rules import identifiers

presidio = pytest.importorskip("presidio_analyzer")
spacy = pytest.importorskip("spacy")

from evertag.integrations.presidio import EvertagRecognizer  # noqa: E402

NO_IDENTIFIERS = dict.fromkeys(identifiers.TYPES)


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
    engine = engine_with(EvertagRecognizer(tagger, mapping={"CITY": "LOCATION", "DRUG": None, **NO_IDENTIFIERS}))
    text = "Mira took folic acid in Oslo"

    def found(**options):
        return {text[r.start : r.end]: r.entity_type for r in engine.analyze(text, language="en", **options)}

    assert len(tagger.tag(text)) == 3
    assert found() == {"Mira": "PERSON", "Oslo": "LOCATION"}
    assert found(entities=["LOCATION"]) == {"Oslo": "LOCATION"}
    assert sorted(engine.get_supported_entities()) == ["LOCATION", "PERSON", "PILL"]


def test_it_finds_what_redaction_removes(engine_with, second_model):
    text = "so Mira took MIRA , zinc@post.example"
    results = engine_with(EvertagRecognizer(second_model)).analyze(text, language="en")
    found = {text[result.start : result.end]: result.entity_type for result in results}
    assert found.items() >= {("Mira", "PERSON"), ("MIRA", "PERSON"), ("zinc@post.example", "EMAIL_ADDRESS")}


def test_a_term_of_another_type_does_not_hide_a_person(engine_with, second_model):
    tagger = evertag.load(second_model).learn(terms={"CLINIC": ["Mira took"]})
    text = "so Mira took zinc"
    assert "PERSON" not in {entity.type for entity in tagger.tag(text)}
    results = engine_with(EvertagRecognizer(tagger)).analyze(text, language="en", entities=["PERSON"])
    assert [text[result.start : result.end] for result in results] == ["Mira"]


def test_a_recogniser_serves_one_language(engine_with, second_model):
    assert engine_with(EvertagRecognizer(second_model, language="de")).get_supported_entities("en") == ["PILL"]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"TOWN": "LOCATION"}, "no type 'TOWN'"),
        (dict.fromkeys(["CITY", "PERSON", "DRUG"]) | NO_IDENTIFIERS, "would find nothing"),
    ],
)
def test_a_bad_mapping_is_refused(second_model, mapping, message):
    with pytest.raises(evertag.EvertagError, match=message):
        EvertagRecognizer(second_model, mapping=mapping)


def test_without_presidio_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "presidio_analyzer", None)
    monkeypatch.delitem(sys.modules, "evertag.integrations.presidio")
    with pytest.raises(evertag.EvertagError, match=r'pip install "\.\[presidio\]"'):
        importlib.import_module("evertag.integrations.presidio")
