"""The `paper` profile's set-up of each rival, and the paper's Few-NERD table."""

import json
import re
import shlex
from pathlib import Path

import pytest
import tiny
import torch
from shell import run
from torch.nn import functional as F

import evertag
from evertag.annotations.writers import to_conll
from evertag.bench.presets import FEW_NERD
from evertag.bench.profiles import find_profile
from evertag.bench.reporting.published import TABLE_2, departures
from evertag.bench.variants import find_variants
from evertag.encoder.pytorch.network import CosineHead
from evertag.errors import EvertagError
from evertag.finetuning.batch_losses import MethodObjective
from evertag.finetuning.schedule import Trainer
from evertag.methods.rivals.extendner import ExtendNer
from evertag.model.lesson import Lesson
from evertag.progress import Workspace
from evertag.storage.loading import Opening

PAPER = find_profile("paper", per_step=6)
BRIEF = {"epochs": 1, "keep_best": False}
FROZEN = ("finetune", "self-training", "extendner", "lucir", "podnet", "cfner", "rdp", "cpfd")


def learn(model, name, types, **changes):
    (variant,) = find_variants(name, PAPER, BRIEF | changes)
    lesson = Lesson(sentences=tiny.corpus(types, n=16), new_types=types)
    return variant.learner_at(len(model.manifest.steps), 0).learn(model, lesson, Workspace()).model


@pytest.fixture(scope="module")
def firsts(bare_encoder):
    bare = Opening(backend="torch").open_original(bare_encoder)
    return {frozen: learn(bare, "rdp" if frozen else "pof", ["CITY"]) for frozen in (True, False)}


@pytest.mark.parametrize("name", [*FROZEN, "is3", "pof"])
def test_a_rival_has_the_head_of_its_authors_code(firsts, name):
    before = firsts[name in FROZEN]
    old, new = before.network.head, learn(before, name, ["DRUG"]).network.head
    assert isinstance(new, CosineHead) == torch.equal(new.weight[:3], old.weight) == (name in FROZEN)
    assert name not in FROZEN or new.scale != old.scale


@pytest.mark.parametrize("name", ["rdp", "is3"])
def test_new_rows_start_from_class_means_and_the_head_has_no_dropout(firsts, name, monkeypatch):
    trainers = []
    monkeypatch.setattr(Trainer, "run", lambda trainer: trainers.append(trainer) or {})
    network = learn(firsts[name in FROZEN], name, ["DRUG"]).network
    data = trainers[0].data
    _, features = data.teacher.outputs(range(len(data.examples.windows)))
    mean = F.normalize(features[data.examples.tags == 3]).mean(0)
    assert (F.cosine_similarity(network.head.weight[3], mean, dim=0) > 0.999) == (name in FROZEN)
    assert torch.equal(network.train().classify(features), network.head(features))
    usual = learn(firsts[False], "span-rescoring", ["DRUG"]).network
    assert not torch.equal(usual.train().classify(features), usual.head(features))


@pytest.fixture
def updates(monkeypatch):
    """The optimizer's kind, and the rates of the encoder and the head, at each update."""
    seen = []
    apply_gradients = MethodObjective.apply_gradients

    def note(objective, optimizer):
        rates = (round(group["lr"], 9) for group in optimizer.param_groups)
        seen.append((type(optimizer).__name__, *rates))
        apply_gradients(objective, optimizer)

    monkeypatch.setattr(MethodObjective, "apply_gradients", note)
    return seen


SGD_FAST = ("SGD", 2e-3, 2e-3)
SGD_SLOW = ("SGD", 4e-4, 4e-4)
ADAMW = ("AdamW", 1e-5, 1e-3)


@pytest.mark.parametrize(
    ("name", "first", "later"),
    [
        ("pof", [SGD_FAST] * 20, [SGD_SLOW] * 20),
        ("pof-no-ofkd", [SGD_FAST] * 20, [SGD_SLOW] * 20),
        ("rdp", [SGD_FAST] * 10 + [SGD_SLOW] * 10, [SGD_SLOW] * 20),
        ("is3", [ADAMW] * 20, [ADAMW] * 20),
    ],
)
def test_a_method_trains_on_its_authors_schedule(bare_encoder, updates, name, first, later):
    """Sixteen sentences make 10 epochs of 2 batches, or IS3's 5 epochs of 4."""
    (variant,) = find_variants(name, PAPER, {})
    model = Opening(backend="torch").open_original(bare_encoder)
    for step, types in enumerate((["CITY"], ["DRUG"])):
        lesson = Lesson(sentences=tiny.corpus(types, n=16), new_types=types)
        model = variant.learner_at(step, 0).learn(model, lesson, Workspace()).model
    assert updates == first + later
    assert variant.learner.settings.keep_best == (name != "is3")


def test_the_documented_learn_command_has_pofs_schedule(bare_encoder, updates, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "research" / "methods.md").read_text()
    command = re.search(r"^evertag learn .*(--method pof (.*\\\n)*.*)", page, re.M)[1]
    flags = shlex.split(command.replace("\\\n", ""))
    start = bare_encoder
    for name in ("CITY", "DRUG"):
        data = tmp_path / f"{name}.conll"
        data.write_text("".join(map(to_conll, tiny.corpus([name], n=16))))
        result = run("learn", data, "--from", start, "--out", tmp_path / name, "--holdout", 0, *flags)
        assert result.code == 0, result.err
        start = tmp_path / name
    assert updates == [SGD_FAST] * 20 + [SGD_SLOW] * 20


def test_results_of_the_first_paper_profile_are_not_added_to(bench, tmp_path):
    results = bench(tmp_path, "finetune", profile="paper", settings=BRIEF)
    del results["config"]["profile_version"]
    (tmp_path / "results.json").write_text(json.dumps(results))
    with pytest.raises(EvertagError, match="version 1 of the profile paper, and this evertag has version 2"):
        bench(tmp_path, "pof", profile="paper", settings=BRIEF)


def test_what_is_given_overrides_the_published_set_up_which_other_profiles_lack():
    def made(method, profile=PAPER, **common):
        learner = find_variants([method], profile, common)[0].learner
        return learner.method.distillation_weight, learner.method.temperature, learner.settings.freeze_old_rows

    assert made("extendner") == (1, 2, True)
    assert made("extendner[temperature=3]", freeze_old_rows="false") == (1, 3, False)
    assert made(ExtendNer(temperature=3)) == (1, 3, True)
    assert made("extendner", find_profile("quick", per_step=6)) == (2, 1, False)
    podnet = find_variants("podnet", PAPER, {})[0].learner.method
    assert (podnet.margin, podnet.layer_weight) == (0, 0)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"cosine_head": True}, "bench` only"),
        ({"imprint_new_rows": True}, "bench` only"),
        ({"later_rate_factor": 0}, "above 0"),
        ({"head_dropout": 1}, "share"),
    ],
)
def test_learn_refuses_what_it_cannot_save_or_train(first_model, setting, message):
    with pytest.raises(EvertagError, match=message):
        evertag.load(first_model).learn(tiny.corpus(["DRUG"], n=8), method="rdp", **setting)


def test_the_documented_few_nerd_command_on_a_stand_in(bare_encoder, tmp_path, monkeypatch):
    """The official files have a word, a tab and a fine type a line, with no B- or I-."""
    page = (Path(__file__).parents[2] / "docs" / "research" / "bench.md").read_text()
    _, *typed = shlex.split(re.search(r"^evertag bench data/supervised (.*\\\n)*.*", page, re.M)[0].replace("\\\n", ""))
    assert set(typed[typed.index("--methods") + 1].split(",")) == set(TABLE_2)
    monkeypatch.chdir(tmp_path)
    Path(typed[1]).mkdir(parents=True)
    for split in ("train", "dev", "test"):
        sentences = (f"we\tO\nsaw\tO\nAda\t{name}\nByron\t{name}\n\n" for name in FEW_NERD)
        Path(typed[1], f"{split}.txt").write_text("".join(sentences))

    for option, value in (("--device", "cpu"), ("--methods", "cfner")):
        typed[typed.index(option) + 1] = value
    result = run(*typed, "--encoder", bare_encoder, "--epochs", 1, "--no-plots")
    assert result.code == 0, result.err
    results = json.loads(Path(typed[typed.index("--out") + 1], "results.json").read_text())
    (cfner,) = results["runs"]
    assert len(cfner["steps"]) == 11 and cfner["settings"]["cosine_head"]
    assert re.search(rf"cfner +{cfner['last_macro_f1']:.2f} +39.76 +{cfner['average_macro_f1']:.2f} +41.82", result.out)
    assert "in: 66 training sentences, not 131,758; the encoder; the training settings." in result.err

    results["config"]["encoder"], results["config"]["protocol"]["slices"] = PAPER.encoder, [11_978] * 11
    cfner["settings"]["epochs"] = 10
    assert list(departures(results)) == []
