"""The search on dev that `quick` and `cpu` give each method."""

import json
import shutil
from dataclasses import replace

import pytest

from evertag.bench import Protocol, run_bench
from evertag.bench.corpus import load_corpus
from evertag.bench.profiles import find_profile
from evertag.bench.reporting.tables import tables
from evertag.bench.trial import Trial
from evertag.bench.variants import find_variants
from evertag.errors import EvertagError, EvertagWarning
from evertag.finetuning.loop import DivergenceError
from evertag.methods.pof import Pof
from evertag.methods.registry import BUILT_IN

RATE = "later_rate_factor"
WEIGHT = "distillation_weight"
FAST = {"epochs": 2, "head_rate": 0.03, "precision": "fp32"}


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def searched(bench, tmp_path_factory):
    out = tmp_path_factory.mktemp("searched")
    return out, bench(out, "pof", search=True)


@pytest.fixture
def tried(monkeypatch):
    """Stands in for the training of a try. A fifth of the rate with four times the weight is best, and 3 diverges."""
    calls = []

    def score(trial):
        choice = (trial.variant.learner.settings.later_rate_factor, trial.variant.method.distillation_weight)
        calls.append(choice)
        if choice[0] == 3:
            raise DivergenceError("The loss is not finite.")
        return {(0.2, 2): 60, (0.2, 8): 70}.get(choice, 50)

    monkeypatch.setattr(Trial, "score_last_step", score)
    return calls


def settings_searched(method, profile="quick", **common):
    return find_variants([method], find_profile(profile, per_step=2), common)[0].searched


@pytest.mark.parametrize("profile", ["quick", "cpu"])
def test_every_method_has_its_later_rates_searched_and_one_weight_if_it_has_any(profile):
    others = {"finetune": (RATE,), "self-training": (RATE,), "lucir": (RATE, "feature_weight")}
    others["podnet"] = others["lucir"]
    for name in BUILT_IN:
        assert settings_searched(name, profile) == others.get(name, (RATE, WEIGHT)), name
    assert settings_searched("joint", profile) == settings_searched("packs", profile) == ()


def test_what_the_user_or_the_paper_sets_is_not_searched():
    assert settings_searched(f"pof[{RATE}=1]") == settings_searched("pof", later_rate_factor=1) == (WEIGHT,)
    assert settings_searched(Pof(distillation_weight=5)) == settings_searched(f"pof[{WEIGHT}=0]") == (RATE,)
    assert settings_searched("pof", "paper") == ()


def test_the_weight_is_tried_at_the_best_rate_and_the_best_try_is_what_runs(bench, tried, tmp_path):
    results = bench(tmp_path / "searched", "pof", search=True, seeds=[1, 2])
    assert tried == [(1, 2), (0.2, 2), (3, 2), (0.2, 0.5), (0.2, 8)]
    by_hand = bench(tmp_path / "by-hand", f"pof[{RATE}=0.2,{WEIGHT}=8]", seeds=[1, 2])
    for run, expected in zip(results["runs"], by_hand["runs"], strict=True):
        assert (run["method"], run["settings"][RATE], run["method_settings"][WEIGHT]) == ("pof", 0.2, 8)
        assert run["steps"][-1]["loss"] == expected["steps"][-1]["loss"]

    (table,) = (table for table in tables(results) if table.title == "Search on dev")
    assert [row[2:] for row in table.rows] == [
        ["-", "50.00"],
        ["-", "60.00"],
        ["-", "diverged"],
        ["-", "50.00"],
        ["yes", "70.00"],
    ]


def test_a_try_scores_what_a_whole_run_on_dev_does(bench, searched, tmp_path):
    tries = searched[1]["runs"][0]["tries"]
    on_dev = Protocol(first=2, per_step=2, split="dev")
    results = bench(tmp_path, f"pof,pof[{RATE}=0.2]", protocol=on_dev, search=True)
    assert [run["last_macro_f1"] for run in results["runs"]] == [tried["dev_macro_f1"] for tried in tries[:2]]
    assert tries[0]["dev_macro_f1"] != tries[1]["dev_macro_f1"]
    assert not results["config"]["search"] and not results["runs"][0]["tries"]


def test_a_killed_search_continues_to_the_same_choice(bench, searched, tmp_path):
    def die_after_the_rates(line):
        if f"{RATE}=3" in line:
            raise Killed

    with pytest.raises(Killed):
        bench(tmp_path, "pof", search=True, log=die_after_the_rates)
    lines = []
    (run,) = bench(tmp_path, "pof", search=True, log=lines.append)["runs"]
    assert sum("tried" in line for line in lines) == 2
    assert run["tries"] == searched[1]["runs"][0]["tries"]
    assert not [path for path in (tmp_path / "state").iterdir() if path.is_dir()]


def test_another_seed_takes_the_recorded_choice(bench, searched, tried, tmp_path):
    shutil.copy(searched[0] / "results.json", tmp_path)
    first, second = bench(tmp_path, "pof", search=True, seeds=[0, 1])["runs"]
    assert not tried
    assert (second["settings"], second["method_settings"]) == (first["settings"], first["method_settings"])


def test_a_searched_run_is_not_continued_with_its_setting_fixed(bench, searched):
    chosen = searched[1]["runs"][0]["settings"][RATE]
    with pytest.raises(EvertagError, match="other settings: searched"):
        bench(searched[0], "pof", search=True, seeds=[1], settings={**FAST, RATE: chosen})


def test_runs_with_and_without_a_search_are_never_mixed(bench, searched, tmp_path):
    with pytest.raises(EvertagError, match="search is true there and false here"):
        bench(searched[0], "rdp")

    released = bench(tmp_path, "pof")
    del released["config"]["search"], released["config"]["profile_version"]
    del released["config"]["protocol"]["old_mentions"]
    del released["runs"][0]["searched"], released["runs"][0]["tries"]
    (tmp_path / "results.json").write_text(json.dumps(released))
    with pytest.raises(EvertagError, match=r"without a search on dev.*--no-search"):
        bench(tmp_path, "rdp", search=True)
    assert bench(tmp_path, "pof") == released


def test_a_corpus_without_dev_runs_unsearched_and_says_so(toy_corpus, bare_encoder, tmp_path):
    corpus = replace(load_corpus(toy_corpus), dev=[])
    protocol = Protocol(first=3, per_step=3)
    with pytest.warns(EvertagWarning, match="no dev sentences to search on"):
        results = run_bench(corpus, tmp_path, protocol, "pof", encoder=bare_encoder, settings=FAST, plots=False)
    assert not results["config"]["search"] and not results["runs"][0]["searched"]
