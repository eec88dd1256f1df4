"""Every method through real steps on the tiny encoder."""

import re
import runpy
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

import pytest
import tiny
import torch

import evertag
from evertag.errors import EvertagWarning
from evertag.evaluation.scoring import score
from evertag.finetuning.review import generate
from evertag.finetuning.settings import Settings
from evertag.learning.learners import find_learner
from evertag.methods import Method
from evertag.methods.registry import BUILT_IN, find_method
from evertag.methods.rivals.generator import Generator, count_generators, stored_generator
from evertag.methods.rivals.learn_and_review import LearnAndReview
from evertag.model.lesson import Lesson, unlabelled_sentences
from evertag.model.memory import Memory
from evertag.progress import Workspace
from evertag.storage.loading import Opening
from evertag.tagging.finder import Wanted
from evertag.text.documents import annotated_types

MANUAL = Path(__file__).parents[2] / "docs" / "research" / "methods.md"
FAST = {"epochs": 4, "batch_size": 16, "learning_rate": 3e-3, "head_rate": 3e-2, "precision": "fp32"}
SHARED = [setting.name for setting in fields(Method)]
BRIEF = Settings(epochs=1, batch_size=8, precision="fp32")
DRUGS, TEST = tiny.corpus(["DRUG"], seed=1), tiny.corpus(["CITY", "PERSON", "DRUG"], n=48, seed=9)


def f1(tagged):
    """On the old types together, and on the new one."""
    types = score(TEST, tagged).types
    return (types["CITY"].f1 + types["PERSON"].f1) / 2, types["DRUG"].f1


def old_and_new(model):
    return f1(model.predictor().tag(TEST, Wanted(decoding="argmax")))


def learn(model, documents, name, settings, unlabelled=(), **changes):
    lesson = Lesson(
        sentences=documents, new_types=[t for t in annotated_types(documents) if t not in model.manifest.types]
    )
    lesson = replace(lesson, unlabelled=unlabelled_sentences(unlabelled))
    return find_learner(name, changes, settings).learn(model, lesson, Workspace()).model


@pytest.fixture(scope="module")
def after(bare_encoder):
    """The model after a method's first or second step. Methods share the first where it is the same."""

    @cache
    def model(name, step):
        if step == 2:
            return learn(model(name, 1), DRUGS, name, Settings(**FAST))
        shared = "lucir" if BUILT_IN[name].cosine_head else name if name == LearnAndReview.name else "finetune"
        if shared != name:
            return model(shared, 1)
        return learn(
            Opening(backend="torch").open_original(bare_encoder),
            tiny.corpus(["CITY", "PERSON"]),
            name,
            Settings(**FAST),
        )

    return model


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_method_learns_the_new_type_and_keeps_the_old(after, name):
    old, new = old_and_new(after(name, 2))
    # LUCIR's features can hardly move, and PODNet has nothing that keeps new tags off unmarked words.
    assert new > {"lucir": 50, "podnet": 20}.get(name, 70)
    if name == "finetune":
        assert old < 30
    else:
        assert old > old_and_new(after("finetune", 2))[0] + (40 if name == "podnet" else 65)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_method_takes_more_examples_of_known_types(after, name):
    before = after(name, 2)
    documents = tiny.corpus(["CITY"], n=24, seed=2)
    model = learn(before, documents, name, BRIEF)
    assert model.manifest.types == before.manifest.types
    assert model.network.fingerprint() != before.network.fingerprint()
    added = model.memory.words.count - before.memory.words.count
    assert added[::2].tolist() == [sum(len(document.entities) for document in documents), 0, 0]
    assert old_and_new(model)[0] >= old_and_new(before)[0] - 10


@pytest.mark.parametrize("name", BUILT_IN)
def test_folded_tags_and_bf16_leave_the_loss_in_bounds(after, name):
    """Each file leaves out a new type, one overrules the teacher, and some text has no annotation at all."""
    documents = [*tiny.corpus(["DRUG", "CITY"], n=8), *tiny.corpus(["FOOD"], n=8, seed=3)]
    model = learn(after(name, 1), documents, name, replace(BRIEF, precision="bf16"), unlabelled=TEST[:8])
    terms = model.manifest.steps[-1]["loss"].values()
    assert sum(terms) > 0
    assert all(0 <= term < 30 for term in terms)


def test_review_records_one_step_and_keeps_a_generator_for_each(after):
    model = after(LearnAndReview.name, 2)
    assert [(step["method"], step["types"]) for step in model.manifest.steps] == [
        (LearnAndReview.name, ["CITY", "PERSON"]),
        (LearnAndReview.name, ["DRUG"]),
    ]
    assert model.manifest.steps[-1]["review"]["generated"] == len(DRUGS) // 2
    assert count_generators(model.memory.extra) == 2


def test_generated_text_is_seeded_survives_saving_and_resembles_the_steps(after, tmp_path):
    model = after(LearnAndReview.name, 2)
    (tmp_path / "memory").write_bytes(model.memory.to_bytes())
    documents = generate(model, 21, seed=0)
    assert documents == generate(replace(model, memory=Memory.load(tmp_path / "memory")), 21, seed=0)
    assert documents != generate(model, 21, seed=1)
    assert len(documents) == 21 and not any("[" in document.text for document in documents)
    assert any(name in document.text for document in documents for name in ("New York", "Hong Kong"))


def test_a_generator_memorises_a_sentence_without_its_rare_pieces():
    torch.manual_seed(0)
    sentences = [torch.tensor([7, 3, 9, 100 + i]).numpy() for i in range(4)]
    generator = Generator.fit(sentences, width=32, n_pieces=3, epochs=1, device=torch.device("cpu"))
    assert stored_generator(generator.to_arrays(0), 0).sample(3, torch.Generator().manual_seed(0)) == [[7, 3, 9]] * 3


def test_review_warns_of_a_model_with_no_generator(after):
    with pytest.warns(EvertagWarning, match="no generator"):
        model = learn(after("finetune", 1), DRUGS[:8], LearnAndReview.name, BRIEF)
    assert model.manifest.steps[-1]["review"]["generated"] == 0


def snippets(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """The manual's method, as `my_method.py` in the working directory and on the import path."""
    (tmp_path / "my_method.py").write_text(snippets("python")[0])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_the_manuals_method_learns_from_its_file(after, plug_in):
    model = learn(after("finetune", 1), DRUGS, "my_method.py:MyMethod", Settings(**FAST), confidence="0.8")
    old, new = old_and_new(model)
    assert old > 90 and new > 70
    assert model.manifest.steps[-1]["method_settings"]["confidence"] == 0.8


def test_the_manuals_method_is_found_by_its_entry_point(plug_in):
    (plug_in / "mine-1.dist-info").mkdir()
    (plug_in / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    entry = snippets("toml")[0].replace("project.entry-points.", "").replace('"', "")
    (plug_in / "mine-1.dist-info" / "entry_points.txt").write_text(entry)
    assert find_method("my-method").__name__ == "MyMethod"


def test_the_manuals_method_is_taken_as_an_instance(first_model, plug_in):
    (plug_in / "use.py").write_text(snippets("python")[1])
    given = {"tagger": evertag.load(first_model), "documents": DRUGS}
    runpy.run_path("use.py", given)["updated"].save(plug_in / "out")
    assert '"method": "my-method"' in (plug_in / "out" / "evertag.json").read_text()


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_manual_lists_each_method_and_setting(name):
    text = MANUAL.read_text()
    assert f"`{name}`" in text
    if not name.startswith("pof-"):
        own = [setting for setting in fields(BUILT_IN[name]) if setting.name not in SHARED]
        written = [f"`{setting.name}={str(setting.default).lower().removesuffix('.0')}`" for setting in own]
        assert [setting for setting in written if setting not in text] == []


def test_the_manual_lists_the_settings_that_every_method_has():
    assert [name for name in SHARED if f"`{name}" not in MANUAL.read_text()] == []
