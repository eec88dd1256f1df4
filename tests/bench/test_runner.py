import json
import re
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from evertag.bench.corpus import load_corpus
from evertag.bench.profiles import find_profile
from evertag.bench.protocol import Protocol
from evertag.bench.reporting.tables import headline, tables
from evertag.errors import EvertagError
from evertag.files.locks import if_free, in_turn
from evertag.finetuning.learner import FineTuning

ENOUGH = {"epochs": 8, "head_rate": 0.03, "precision": "fp32"}


class Killed(BaseException):
    pass


class Trainer:
    """Notes the steps that are trained, and dies when it has trained `limit`."""

    def __init__(self, learn):
        self.learn, self.calls, self.limit = learn, [], None

    def __call__(self, learner, model, lesson, workspace):
        if learner.method.name != "review":  # which is the second phase of a step
            if len(self.calls) == self.limit:
                raise Killed
            self.calls.append({"method": learner.method.name, "settings": learner.settings, **vars(lesson)})
        return self.learn(learner, model, lesson, workspace)

    @property
    def steps(self):
        return [(call["method"], call["new_types"][0]) for call in self.calls]


@pytest.fixture
def trainer(monkeypatch):
    spy = Trainer(FineTuning.learn)
    monkeypatch.setattr(FineTuning, "learn", lambda *given: spy(*given))
    return spy


@pytest.fixture(scope="module")
def finished(bench, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    return out, bench(out, "finetune,pof,span-rescoring,joint", settings=ENOUGH)


def figures(run):
    return [(step["decodings"], step["loss"]) for step in run["steps"]], run["confusion"]


def test_methods_fall_between_the_bounds(finished):
    finetune, pof, rescoring, joint = finished[1]["runs"]
    last = [run["decodings"]["boundary"]["last_macro_f1"] for run in (finetune, pof, rescoring, joint)]
    assert last[0] + 20 < min(last[1:3]) and last[3] > 90
    assert finetune["steps"][-1]["forgetting"] > 40
    assert [run["decoding"] for run in finished[1]["runs"]] == ["argmax", "argmax", "spans", "boundary"]


def test_the_headline_figures_follow_from_the_steps(finished):
    out, results = finished
    assert json.loads((out / "results.json").read_text()) == results
    for run in results["runs"]:
        macro = [step["decodings"][run["decoding"]]["macro_f1"] for step in run["steps"]]
        assert [step["macro_f1"] for step in run["steps"]] == macro
        assert (run["last_macro_f1"], run["average_macro_f1"]) == (macro[-1], pytest.approx(sum(macro) / 3, abs=0.01))
        assert [len(step["decodings"]["argmax"]["type_f1"]) for step in run["steps"]] == [2, 4, 6]
    finetune, pof = ([step["replay_bytes"] for step in run["steps"]] for run in results["runs"][:2])
    assert (finetune, pof) == ([0, 0, 0], [n_tags * (2 * 32 + 3) * 8 for n_tags in (4, 8, 12)])


def test_only_ignored_files_hold_corpus_text_or_paths(finished, toy_corpus):
    out, _ = finished
    ignored = {line.strip("/") for line in (out / ".gitignore").read_text().splitlines()}
    kept = {path.name: path.read_text() for path in out.iterdir() if path.name not in ignored}
    assert set(kept) == {".gitignore", "results.json", "tables.md", "tables.tex"}
    secrets = [str(out.parent), *(document.text for document in load_corpus(toy_corpus).test)]
    assert not [secret for secret in secrets for text in kept.values() if secret in text]
    assert not [path for path in (out / "state").iterdir() if path.is_dir()]


def test_step_one_is_trained_once_for_each_seed_and_head(bench, trainer, tmp_path):
    runs = bench(tmp_path, "finetune,pof,lucir,podnet")["runs"]
    bench(tmp_path, "finetune", seeds=[0, 1])
    assert [method for method, first in trainer.steps if first == "CITY"] == ["finetune", "lucir", "finetune"]
    assert runs[0]["steps"][0]["decodings"] == runs[1]["steps"][0]["decodings"]
    assert [call["settings"].seed for call in trainer.calls[-4:]] == [0, 1, 1, 1]


def test_step_one_is_shared_whatever_happens_to_rows_later_and_whatever_is_scored(bench, trainer, tmp_path):
    on_dev, cache = Protocol(first=2, per_step=2, split="dev"), tmp_path / "cache"
    bench(tmp_path / "test", "pof,rdp[freeze_old_rows=true,imprint_new_rows=true]", cache=cache)
    (shared,) = bench(tmp_path / "dev", "pof", protocol=on_dev, cache=cache)["runs"]
    assert [first for _, first in trainer.steps].count("CITY") == 1
    assert figures(shared) == figures(bench(tmp_path / "alone", "pof", protocol=on_dev)["runs"][0])

    trainer.calls.clear()
    bench(tmp_path / "test", "pof[head_dropout=0]", cache=cache)
    bench(tmp_path / "less", "pof", protocol=Protocol(first=2, per_step=2, max_train=30), cache=cache)
    assert [first for _, first in trainer.steps].count("CITY") == 2


def test_later_rate_factor_is_lower_rates_from_step_two_on(bench, trainer, tmp_path):
    cache, rates = tmp_path / "cache", {**ENOUGH, "learning_rate": 4e-3, "head_rate": 8e-3}
    plain, gentle = bench(tmp_path / "a", "pof,pof[later_rate_factor=0.25]", settings=rates, cache=cache)["runs"]
    assert [first for _, first in trainer.steps].count("CITY") == 1
    assert 0 < gentle["steps"][1]["drift"]["old"] < plain["steps"][1]["drift"]["old"]

    (alone,) = bench(tmp_path / "b", "pof[later_rate_factor=0.25]", settings=rates)["runs"]
    assert alone["steps"][0]["loss"] == plain["steps"][0]["loss"]


def test_drift_is_none_without_a_change_to_the_encoder_and_the_feature_term_lowers_it(bench, finished, tmp_path):
    assert [[bool(step["drift"]) for step in run["steps"]] for run in finished[1]["runs"][2:]] == [
        [False, True, True],
        [False] * 3,
    ]
    settings = {**ENOUGH, "epochs": 4, "learning_rate": 3e-3}
    runs = bench(tmp_path, "pof[train_layers=0],pof-no-ofkd,pof[feature_weight=200]", settings=settings)["runs"]
    still, free, held = (run["steps"][1]["drift"] for run in runs)
    assert still == {"old": 0, "other": 0}
    assert 0 < held["old"] < free["old"] / 2 and held["old"] / held["other"] < free["old"] / free["other"]


@pytest.mark.parametrize(
    "method",
    ["pof", "lucir", "span-rescoring[train_layers=all]", "learn-and-review[generator_width=8,generator_epochs=1]"],
)
def test_a_killed_run_continues_to_the_same_figures(bench, tmp_path, method):
    def die_after_step_two(line):
        if "step 2 of 3" in line:
            raise Killed

    (unbroken,) = bench(tmp_path / "unbroken", method)["runs"]
    with pytest.raises(Killed):
        bench(tmp_path / "killed", method, log=die_after_step_two)
    lines, stages = [], []
    options = {"log": lines.append, "progress": lambda stage, total: stages.append(stage) or (lambda done: None)}
    (resumed,) = bench(tmp_path / "killed", method, **options)["runs"]
    assert "continuing after step 2" in lines[0] and stages.count("Scoring") == 1
    assert figures(resumed) == figures(unbroken)


def test_a_damaged_state_is_trained_again(bench, trainer, tmp_path):
    trainer.limit = 2
    with pytest.raises(Killed):
        bench(tmp_path, "pof")
    (weights,) = tmp_path.glob("state/run-*/step-0002/top.safetensors")
    weights.write_bytes(weights.read_bytes()[:100])
    trainer.limit = None
    with pytest.warns(UserWarning, match="damaged"):
        bench(tmp_path, "pof")
    assert [first for _, first in trainer.steps] == ["CITY", "FOOD", "FOOD", "SPORT"]


def test_results_alone_are_continued_elsewhere(bench, finished, trainer, tmp_path):
    shutil.copy(finished[0] / "results.json", tmp_path)
    assert bench(tmp_path, "pof,joint", settings={**ENOUGH, "cache_mb": 5}) == finished[1]
    assert not trainer.calls and "None are here" in (tmp_path / "report.html").read_text()

    runs = bench(tmp_path, "pof,pof[replay_weight=0,epochs=1]", settings=ENOUGH)["runs"]
    assert runs[:-1] == finished[1]["runs"] and len(trainer.calls) == 3
    assert runs[-1]["method"] == "pof[epochs=1,replay_weight=0]"
    assert (runs[-1]["method_settings"]["replay_weight"], runs[-1]["settings"]["epochs"]) == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": Protocol(first=2, per_step=2, split="dev")}, 'protocol.split is "test" there and "dev" here'),
        ({"settings": {**ENOUGH, "epochs": 3}, "seeds": [1]}, "settings.epochs is 8 there and 3 here"),
        ({"decoding": "boundary"}, 'decoding is "argmax" there'),
        ({"encoder": "another/encoder"}, "another configuration: encoder"),
    ],
)
def test_a_changed_configuration_stops_before_training(bench, finished, trainer, options, message):
    before = (finished[0] / "results.json").read_bytes()
    with pytest.raises(EvertagError, match=message):
        bench(finished[0], "extendner,pof", **{"settings": ENOUGH, **options})
    assert not trainer.calls and (finished[0] / "results.json").read_bytes() == before


def test_damaged_results_are_not_overwritten(bench, tmp_path):
    (tmp_path / "results.json").write_text("[1")
    with pytest.raises(EvertagError, match="cannot read these as bench results"):
        bench(tmp_path, "pof")
    assert (tmp_path / "results.json").read_text() == "[1"


def test_results_from_before_drift_and_the_newer_settings_continue(bench, finished, trainer, tmp_path):
    results = json.loads(json.dumps(finished[1]))
    for run in results["runs"]:
        for name in ("cosine_head", "imprint_new_rows", "head_dropout"):
            del run["settings"][name]
        for step in run["steps"]:
            del step["drift"]
    (tmp_path / "results.json").write_text(json.dumps(results))
    runs = bench(tmp_path, "pof", settings=ENOUGH, seeds=[0, 1])["runs"]
    assert runs[:-1] == results["runs"] and runs[-1]["seed"] == 1 and len(trainer.calls) == 3
    assert "Drift of features" in (tmp_path / "tables.md").read_text()
    with pytest.raises(EvertagError, match=r"head_dropout is 0\.1 there and 0\.0 here"):
        bench(tmp_path, "finetune", settings={**ENOUGH, "head_dropout": 0})


def test_a_bench_that_starts_in_the_middle_of_another_adds_to_the_same_results(bench, finished, tmp_path):
    def interrupt(line):
        if "step 2 of 3" in line:
            bench(tmp_path, "finetune", settings=ENOUGH)

    runs = bench(tmp_path, "pof", settings=ENOUGH, log=interrupt)["runs"]
    assert [run["method"] for run in runs] == ["finetune", "pof"]
    assert figures(runs[1]) == figures(finished[1]["runs"][1])
    assert len(json.loads((tmp_path / "examples.json").read_text())["runs"]) == 2
    assert list(tmp_path.glob("cache/*.trunk")) and list(tmp_path.glob("cache/2/*.trunk"))


def test_a_run_that_another_bench_finished_meanwhile_is_not_repeated(bench, trainer, tmp_path):
    def interrupt(line):
        if line.startswith("pof") and "step 2 of 3" in line:
            bench(tmp_path, "finetune")

    assert len(bench(tmp_path, "pof,finetune", log=interrupt)["runs"]) == 2 and len(trainer.calls) == 5


def test_a_job_that_is_locked_is_taken_last(tmp_path):
    other, order = FileLock(tmp_path / "a"), []
    other.acquire()
    for job in in_turn("abc", lambda job: tmp_path / job, "--out"):
        with if_free(tmp_path / job, "--out") as free:
            order.append((job, free))
        if job == "c":
            other.release()
    assert order == [("b", False), ("c", False), ("a", False)]


def test_the_paper_profile_runs_end_to_end(bench, trainer, tmp_path):
    assert [find_profile("paper", per_step=n).settings.epochs for n in (1, 2, 6)] == [10, 20, 10]
    protocol = Protocol(first=3, per_step=3, max_train=64)
    (run,) = bench(tmp_path, "span-rescoring", profile="paper", settings={}, protocol=protocol)["runs"]
    first, second = trainer.calls
    assert (first["settings"].early_rate, second["settings"].early_rate) == (2e-3, None)
    assert {entity.type for document in second["dev"] for entity in document.entities} == set(second["new_types"])
    assert run["decoding"] == "argmax" and [step["epochs"] for step in run["steps"]] == [10, 10]
    assert run["settings"].items() >= {"optimizer": "sgd", "train_layers": "all", "keep_best": True}.items()
    assert run["steps"][0]["loss"]["tags"] < 1.9  # chance is ln 7


def test_the_documented_plug_in_runs(bench, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "research" / "bench.md").read_text()
    source = next(block for block in re.findall(r"```python\n(.*?)```", page, re.S) if "class " in block)
    (tmp_path / "anchored.py").write_text(source)
    (run,) = bench(tmp_path / "out", f"{tmp_path}/anchored.py:Anchored[anchor_weight=5]")["runs"]
    assert (run["method"], run["method_settings"]["anchor_weight"]) == ("anchored[anchor_weight=5]", 5)
    assert run["steps"][-1]["loss"]["anchor"] > 0
    assert str(tmp_path) not in (tmp_path / "out" / "results.json").read_text()


def test_an_encoder_that_already_tags_is_refused(bench, tmp_path):
    import tiny

    with pytest.raises(EvertagError, match="bare encoder"):
        bench(tmp_path / "out", "pof", encoder=tiny.encoder(tmp_path / "tagger", labels=["O", "B-X", "I-X"]))


@pytest.fixture(scope="module")
def with_packs(bench, tmp_path_factory):
    """Packs with and without their companion, beside a method that has every decoding."""
    out = tmp_path_factory.mktemp("packs")
    return out, bench(out, "packs,packs[companion=none],pof")


def test_packs_record_one_answer_and_only_the_settings_that_they_have(with_packs):
    *packs, pof = with_packs[1]["runs"]
    for run, companion in zip(packs, (None, "none"), strict=True):
        assert run["last_macro_f1"] > 90
        assert (run["method_name"], run["decoding"]) == ("packs", "spans")
        assert run["settings"] == {"precision": "fp32", "cache_mb": 1024, "companion": companion}
        assert [list(record["decodings"]) for record in (run, *run["steps"])] == [["spans"]] * 4
    assert list(pof["decodings"]) == ["argmax", "boundary", "prototypes", "spans"]


def test_the_tables_leave_the_other_decodings_of_packs_blank_and_tell_of_a_companion(with_packs):
    out, results = with_packs
    (by_decoding,) = (table for table in tables(results) if "each decoding" in table.title)
    assert [row[1:].count("-") for row in by_decoding.rows] == [6, 6, 0]
    assert headline(results).note.endswith("deviation. packs also reads a second encoder, its companion.")
    assert all("second encoder" in (out / name).read_text() for name in ("tables.md", "tables.tex", "report.html"))


def test_the_default_is_packs_under_any_decoding_and_claims_no_companion_that_it_lacked(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_COMPANION", "none")
    results = bench(tmp_path, "default", decoding="argmax")
    (run,) = results["runs"]
    assert (run["method_name"], run["decoding"]) == ("packs", "spans")
    assert "second encoder" not in headline(results).note


@pytest.mark.parametrize("method", ["packs", "packs[companion=none]"])
def test_packs_continue_from_a_saved_step(bench, with_packs, tmp_path, method):
    def die_after_step_two(line):
        if "step 2 of" in line:
            raise Killed

    with pytest.raises(Killed):
        bench(tmp_path, method, log=die_after_step_two)
    lines = []
    (resumed,) = bench(tmp_path, method, log=lines.append)["runs"]
    (unbroken,) = (run for run in with_packs[1]["runs"] if run["method"] == method)
    assert "continuing after step 2" in lines[0]
    assert figures(resumed) == figures(unbroken)
    assert [step["reads_companion"] for step in resumed["steps"]] == [method == "packs"] * 3
    assert resumed["steps"][-1]["span_bytes"] == unbroken["steps"][-1]["span_bytes"]


def test_packs_recorded_with_null_settings_and_no_companion_count_as_having_none(bench, with_packs, tmp_path):
    results = json.loads(json.dumps(with_packs[1]))
    packs, _, pof = results["runs"]
    packs["settings"] = dict.fromkeys(pof["settings"]) | {"precision": "fp32", "cache_mb": 1024}
    for step in packs["steps"]:
        del step["reads_companion"]
    (tmp_path / "results.json").write_text(json.dumps(results))
    assert bench(tmp_path, "packs", settings={"precision": "fp32", "companion": "none"}) == results
    assert "second encoder" not in (tmp_path / "tables.md").read_text()
    with pytest.raises(EvertagError, match='companion is "none" there and null here'):
        bench(tmp_path, "packs")
