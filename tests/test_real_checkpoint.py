"""The main job on a pretrained checkpoint from the hub: teach it the demo's two types, and keep its own four."""

import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import pytest

import evertag

CHECKPOINT = "dslim/bert-base-NER"
DEMO = files("evertag") / "demo"
OLD, NEW = ("LOC", "MISC", "ORG", "PER"), ("FOOD", "SPORT")
SETTINGS = {"packs": {"precision": "fp32"}, "span-rescoring": {"train_layers": 2, "epochs": 2, "precision": "fp32"}}
"""For each method, what keeps it quick on two cores."""

# Model-written and model-labelled.
NEWS = [
    "[Angela Merkel|PER] met [French|MISC] officials in [Brussels|LOC] on Monday.",
    "Shares in [Siemens|ORG] and [Toyota|ORG] fell after the [Japanese|MISC] market closed.",
    "The [United Nations|ORG] has sent [Kofi Annan|PER] to [Kenya|LOC].",
    "[Serena Williams|PER] beat her [Russian|MISC] opponent in [Melbourne|LOC].",
    "[Microsoft|ORG] will open an office in [Buenos Aires|LOC], said [Bill Gates|PER].",
    "[Brazilian|MISC] farmers have asked the [World Bank|ORG] for help.",
    "[Nelson Mandela|PER] flew from [South Africa|LOC] to [London|LOC] with [British Airways|ORG].",
    "A [German|MISC] court has fined [Volkswagen|ORG], a spokesman told [Reuters|ORG].",
]


def document(marked):
    text, entities = "", []
    for before, name, kind in re.findall(r"([^[]*)(?:\[(.+?)\|(\w+)\])?", marked):
        text += before + name
        if name:
            entities.append(evertag.Entity(len(text) - len(name), len(text), kind, name))
    return evertag.Document(text, tuple(entities), types=OLD)


def fetch(name):
    try:
        return evertag.load(name, device="cpu")
    except evertag.EvertagError as error:
        if "could not be fetched" not in str(error):
            raise
        pytest.skip(f"the Hugging Face hub is out of reach: {error}")


@pytest.mark.parametrize("method", SETTINGS)
def test_it_learns_new_types_and_keeps_its_own(method, tmp_path, monkeypatch):
    checkpoint = fetch(CHECKPOINT)
    monkeypatch.delenv("EVERTAG_COMPANION")
    train, test = evertag.read(DEMO / "train.jsonl")[::2], evertag.read(DEMO / "test.jsonl")
    checkpoint.learn(train, method=method, holdout=0, **SETTINGS[method]).save(tmp_path / "model")
    taught = evertag.load(tmp_path / "model", device="cpu")
    assert taught.info()["companion"] == ("sentence-transformers/all-mpnet-base-v2" if method == "packs" else None)
    assert sorted(taught.types) == sorted(OLD + NEW)

    new = taught.evaluate(test)  # no name in it occurs in the training text
    old = taught.evaluate([document(line) for line in NEWS])
    as_before = taught.evaluate([replace(tagged, types=OLD) for tagged in checkpoint.tag_documents(test)])
    assert new.macro_f1 > 75 and min(new.types[name].f1 for name in NEW) > 60
    assert min(old.types[name].f1 for name in OLD) > 85
    assert as_before.micro_f1 > 90


def test_the_default_gate_sees_obscure_names_being_lost():
    """Fine-tuning on 40 clinical sentences takes unfamiliar names for drugs, and leaves famous ones alone."""
    clinical = evertag.read(Path(__file__).parents[1] / "benchmarks" / "inputs" / "clinical.jsonl")
    with pytest.raises(evertag.ForgettingError, match=r"ruins old types.* on ordinary text"):
        fetch("dslim/distilbert-NER").learn(clinical, method="span-rescoring", holdout=0)


def test_thirty_answers_teach_the_demos_food(tmp_path, monkeypatch):
    """It is scored on the sentences that were not answered. The bundled labels give the answers."""
    fetch(CHECKPOINT)
    monkeypatch.delenv("EVERTAG_COMPANION")
    gold = {}
    for sentence in [*evertag.read(DEMO / "train.jsonl"), *evertag.read(DEMO / "test.jsonl")]:
        foods = tuple(entity for entity in sentence.entities if entity.type == "FOOD")
        gold[sentence.text] = replace(sentence, entities=foods, types=("FOOD",))

    with evertag.Project(tmp_path / "demo.evertag", CHECKPOINT) as project:
        project.add_texts(gold.values())
        project.add_type("FOOD", terms=["tofu", "goulash", "soy sauce"])
        for _ in range(30):
            [question] = project.next("FOOD")
            project.answer(question, "FOOD", gold.pop(question.text).entities)
        food = project.tagger().evaluate(list(gold.values())[::2]).types["FOOD"]
    assert min(food.precision, food.recall) >= 75
