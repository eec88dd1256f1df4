import json
import re
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from evertag.cli.commands.bench import bench as command
from evertag.errors import EvertagError

STEPS = ("--first", "2", "--per-step", "2")


@pytest.fixture
def invoke(toy_corpus, bare_encoder, tmp_path):
    app = typer.Typer()
    app.command()(command)
    always = [str(toy_corpus), "--out", str(tmp_path), "--encoder", str(bare_encoder), "--no-plots"]
    return lambda *options: CliRunner().invoke(app, [*always, *options], catch_exceptions=False)


def test_options_are_used_and_recorded(invoke, tmp_path):
    result = invoke(
        *("--first", "3", "--per-step", "3", "--methods", "pof[replay_weight=0.5,per_old_word=true],joint"),
        *("--order", "TOOL,CITY,DRUG,FOOD,SPORT,PERSON", "--slicing", "random", "--drop-empty", "--split", "dev"),
        *("--epochs", "1", "--train-layers", "1", "--set", "head-rate=1", "--seeds", "3", "--max-train", "40"),
        *("--cache", str(tmp_path / "elsewhere"), "--decoding", "boundary"),
    )
    results = json.loads((tmp_path / "results.json").read_text())
    protocol, (pof, joint) = results["config"]["protocol"], results["runs"]
    assert protocol["steps"] == [["TOOL", "CITY", "DRUG"], ["FOOD", "SPORT", "PERSON"]]
    assert protocol.items() >= {"slicing": "random", "drop_empty": True, "split": "dev", "slices": [20, 20]}.items()
    assert pof["settings"].items() >= {"epochs": 1, "train_layers": 1, "head_rate": 1.0}.items()
    assert (pof["seed"], pof["decoding"], pof["method_settings"]["per_old_word"]) == (3, "boundary", True)
    assert f"{joint['last_macro_f1']:.2f}" in result.stdout and "step 1 of 2" in result.stderr
    assert list(tmp_path.glob("elsewhere/*.trunk")) and not (tmp_path / "cache").exists()


@pytest.mark.parametrize(("flags", "n_tries"), [((), 3), (("--no-search",), 0)])
def test_the_search_is_on_by_default_and_old_mentions_are_printed(invoke, tmp_path, flags, n_tries):
    result = invoke("--first", "3", "--per-step", "3", "--methods", "finetune", "--epochs", "1", *flags)
    results = json.loads((tmp_path / "results.json").read_text())
    assert len(results["runs"][0]["tries"]) == result.stderr.count("finetune: tried") == n_tries
    first, second = results["config"]["protocol"]["old_mentions"]
    assert first == 0 < second
    assert re.search(rf"Mentions of old types.*\s2 +60 +{second}\s", result.stdout, re.S)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "--first and --per-step, or --preset"),
        (("--preset", "conll"), "ontonotes-8-2"),
        (("--preset", "i2b2-8-1"), "names AGE, COUNTRY"),
        ((*STEPS, "--profile", "gpu"), "quick, cpu, paper"),
        ((*STEPS, "--methods", "pof,nothing"), "no method called 'nothing'"),
        ((*STEPS, "--methods", "pof,pof"), "pof twice"),
        ((*STEPS, "--methods", "pof[alpha=1]"), "no setting 'alpha'"),
        ((*STEPS, "--methods", "pof[epochs=1"), "cannot read"),
        ((*STEPS, "--methods", "default[epochs=1]"), "packs has no setting 'epochs'"),
        ((*STEPS, "--methods", ""), "names no method"),
        ((*STEPS, "--methods", "pof,finetune", "--set", "replay_weight=1"), "finetune has no setting"),
        ((*STEPS, "--set", "seed=1"), "--seeds"),
        ((*STEPS, "--methods", "span-rescoring", "--set", "epochs=many"), "epochs cannot be 'many'"),
        ((*STEPS, "--set", "epochs"), "NAME=VALUE"),
        ((*STEPS, "--seeds", "one"), "whole numbers"),
        ((*STEPS, "--decoding", "viterbi"), "argmax, boundary, prototypes"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(invoke, tmp_path, options, message):
    with pytest.raises(EvertagError, match=message):
        invoke(*options)
    assert not list(tmp_path.iterdir())


def test_importing_the_command_loads_no_pytorch():
    code = "import sys, evertag.cli.commands.bench; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
