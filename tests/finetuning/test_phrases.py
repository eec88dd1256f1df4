from collections import Counter
from dataclasses import replace

import pytest
import tiny

import evertag
from evertag.encoder.pytorch.trunk import Trunk
from evertag.finetuning.phrases import make_up_phrases
from evertag.methods.span_rescoring import SpanRescoring
from evertag.progress import silent

DATA = tiny.corpus(["DRUG"], present=["FOOD"])


def phrases(folder, documents, seed=0):
    model = evertag.load(folder)._model
    return make_up_phrases(model, Trunk(model.network, None, budget=0), documents, {"PERSON": 20}, [seed], silent)


def test_phrases_mention_the_wanted_type_and_speak_only_of_the_new_ones(foreign_model):
    made = phrases(foreign_model, [replace(d, types=("CITY", "DRUG")) for d in DATA])
    found = Counter(e.type for d in evertag.load(foreign_model).tag_documents(made) for e in d.entities)
    assert found["PERSON"] >= 20 >= len(made)
    assert {(d.entities, d.types) for d in made} == {((), ("DRUG",))}


def test_phrases_follow_the_seed(foreign_model):
    assert phrases(foreign_model, DATA) == phrases(foreign_model, DATA) != phrases(foreign_model, DATA, seed=1)


def test_a_text_that_is_all_annotations_still_gives_phrases(foreign_model):
    assert phrases(foreign_model, [evertag.Document("metformin", (evertag.Entity(0, 9, "DRUG"),), types=("DRUG",))])


def test_they_protect_a_type_that_the_text_never_mentions(foreign_model):
    old = evertag.load(foreign_model)
    with pytest.warns(evertag.EvertagWarning, match="weakly protected"):
        without = old.learn(DATA, method=SpanRescoring(old_mentions=0), **tiny.QUICK)
    new = old.learn(DATA, method="span-rescoring", **tiny.QUICK)
    assert without.steps[-1]["made_up_phrases"] == 0 < new.steps[-1]["made_up_phrases"]
    test = tiny.corpus(["CITY", "PERSON"], seed=9)
    assert new.evaluate(test).macro_f1 > 95
    assert new.evaluate(test, decoding="boundary").macro_f1 > without.evaluate(test, decoding="boundary").macro_f1 + 10


@pytest.mark.filterwarnings("ignore:.*weakly protected")
def test_neither_taught_types_nor_the_published_methods_get_phrases(first_model, foreign_model):
    for folder, method in ((first_model, "span-rescoring"), (foreign_model, "pof")):
        assert evertag.load(folder).learn(DATA, method=method, epochs=1).steps[-1]["made_up_phrases"] == 0
