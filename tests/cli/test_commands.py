import errno
import io
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import tiny
from rich.console import Console
from shell import run, write

import evertag
from evertag.cli import console

RESCORING = ("--method", "span-rescoring")


@pytest.fixture
def drugs(tmp_path):
    return write(tmp_path / "drugs.jsonl", tiny.corpus(["DRUG"], n=200))


def test_learn_in_place_then_info_and_evaluate(first_model, tmp_path):
    drugs = write(tmp_path / "drugs.jsonl", tiny.corpus(["DRUG"], n=200, cued=True))
    model = shutil.copytree(first_model, tmp_path / "model")
    learned = run(
        "learn", drugs, "--from", model, "--out", model, "--overwrite", *RESCORING, "--set", "replay_weight=0.5"
    )
    assert learned.code == 0 and "Training" in learned.err
    assert "held-out sentences (20 sentences)" in learned.out and "Agreement is not accuracy" in learned.out
    info = json.loads(run("info", model, "--json").out)
    assert info["types"] == ["CITY", "PERSON", "DRUG"] and info["steps"][1]["method_settings"]["replay_weight"] == 0.5
    assert info["steps"][1]["fingerprint"] in run("info", model).out
    scores = json.loads(run("evaluate", model, drugs, "--json").out)
    assert list(scores["types"]) == ["DRUG"] and scores["macro_f1"] > 90
    assert "micro average" in run("evaluate", model, drugs).out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["drugs.jsonl", "model"]
    assert not re.search(r"\d{9}", run("info", model).out.replace(info["version"], "").split("Settings")[-1])


def test_a_report_with_nothing_to_judge_by_says_so(first_model, tmp_path):
    data = write(tmp_path / "few.jsonl", tiny.corpus(["DRUG"], n=30))
    (tmp_path / "empty.txt").touch()
    options = [*RESCORING, "--epochs", 1, "--holdout", 0, "--unlabelled", tmp_path / "empty.txt"]
    result = run("learn", data, "--from", first_model, "--out", tmp_path / "model", *options)
    assert "No sentence was set aside" in result.out and "unverified: CITY, PERSON" in result.out
    assert result.code == 0 and "empty.txt: there is no text" in result.err


def test_a_type_with_no_example_in_dev_is_not_given_a_score(first_model, tmp_path):
    data = write(tmp_path / "data.jsonl", tiny.corpus(["DRUG", "FOOD"], n=30))
    dev = tiny.corpus(["DRUG", "FOOD", "TOOL"], present=["CITY"], n=20, seed=1)
    dev = write(tmp_path / "dev.jsonl", [d for d in dev if all(e.type != "FOOD" for e in d.entities)])
    result = run(
        "learn", data, "--dev", dev, "--from", first_model, "--out", tmp_path / "model", *RESCORING, "--epochs", 1
    )
    assert re.search(r"FOOD +- +- +- +- +0", result.out) and "no example in this text: FOOD" in result.out
    assert "so they are not scored: TOOL" in result.err
    assert "FOOD not scored" in (tmp_path / "model" / "README.md").read_text()


def test_a_rank_with_no_other_processes_still_saves(first_model, tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "3")
    data = write(tmp_path / "few.jsonl", tiny.corpus(["DRUG"], n=8))
    assert (
        "Saved" in run("learn", data, "--from", first_model, "--out", tmp_path / "model", *RESCORING, "--epochs", 1).out
    )
    monkeypatch.setenv("WORLD_SIZE", "4")
    assert "cannot share standard input" in run("learn", "-", "--from", first_model, "--out", tmp_path / "other").err


def test_progress_bars_on_a_terminal(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(console, "err", Console(file=screen, force_terminal=True, width=100))
    with console.progress_bars() as progress:
        progress("[bold]Training", 4)(1)
    assert "[bold]Training" in screen.getvalue() and "25%" in screen.getvalue()


def test_the_gate_leaves_the_destination_and_keeps_the_rejected_model(foreign_model, drugs, tmp_path):
    model = shutil.copytree(foreign_model, tmp_path / "model")
    (tmp_path / "model.rejected").mkdir()
    gate = ["--overwrite", "--method", "finetune", "--max-drop", 15]
    result = run("learn", drugs, "--from", model, "--out", model, *gate)
    assert result.code == 1 and "model.rejected-2" in result.err and "Mean drop" in result.out
    assert not list(tmp_path.glob(".*")) and not list((tmp_path / "model.rejected").iterdir())
    assert evertag.load(model).version == evertag.load(foreign_model).version
    assert evertag.load(tmp_path / "model.rejected-2").types[-1] == "DRUG"


def test_tag_keeps_order_keys_and_given_words(second_model, tmp_path):
    records = [{"id": 7, "text": "took zinc"}, {"id": 8, "text": ""}, {"tokens": ["in", "New", "York"]}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    first, second, third = map(json.loads, run("tag", second_model, tmp_path / "in.jsonl").out.splitlines())
    assert (first["id"], first["entities"][0]["text"], second["entities"]) == (7, "zinc", [])
    assert (third["text"], third["entities"][0]["start"], third["entities"][0]["end"]) == ("in New York", 3, 11)


@pytest.mark.parametrize("source", [[], ["-"]])
def test_tag_reads_standard_input(source, second_model):
    def counts(*options):
        result = run("tag", second_model, *source, *options, stdin="in Oslo\n\ntook zinc with Mira\n")
        return [len(json.loads(line)["entities"]) for line in result.out.splitlines()]

    assert counts() == [1, 0, 2] and counts("--whole") == [3]


@pytest.mark.parametrize("decoding", ["spans", "prototypes", "boundary", "viterbi", "argmax"])
def test_each_decoding_can_be_chosen(decoding, second_model):
    record = json.loads(run("tag", second_model, "--text", "folic acid in New York", "--decoding", decoding).out)
    assert [(e["text"], e["type"]) for e in record["entities"]] == [("folic acid", "DRUG"), ("New York", "CITY")]


def test_unnamed_labels_can_be_named_and_taught(foreign_model, tmp_path):
    start = shutil.copytree(foreign_model, tmp_path / "start")
    config = json.loads((start / "config.json").read_text())
    config |= {"id2label": {i: f"LABEL_{i}" for i in range(5)}, "label2id": {f"LABEL_{i}": i for i in range(5)}}
    (start / "config.json").write_text(json.dumps(config))
    assert "--labels" in run("tag", start, "--text", "in Oslo").err
    data, names = write(tmp_path / "few.jsonl", tiny.corpus(["DRUG"], n=8)), ["--labels", "O,B-LOC,I-LOC,B-PER,I-PER"]
    assert run("learn", data, "--from", start, *names, "--out", tmp_path / "model", *RESCORING, "--epochs", 1).code == 0
    assert json.loads(run("tag", tmp_path / "model", "--text", "in Oslo").out)["entities"][0]["type"] == "LOC"


def test_a_disk_that_fills_during_training_leaves_the_model(first_model, drugs, tmp_path, monkeypatch):
    def fill(tensors, path):
        path.write_bytes(b"part")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("EVERTAG_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr("evertag.finetuning.checkpoint.save_file", fill)
    model = shutil.copytree(first_model, tmp_path / "model")
    result = run("learn", drugs, "--from", model, "--out", model, "--overwrite", *RESCORING)
    assert result.code == 2 and "No space left" in result.err and not list(tmp_path.glob(".*"))
    assert evertag.load(model).version == evertag.load(first_model).version


def test_tag_formats(second_model):
    assert run("tag", second_model, "--text", "in Oslo", "--format", "conll").out.split() == [
        "in",
        "O",
        "Oslo",
        "B-CITY",
    ]
    page = run("tag", second_model, "--text", "<script> in Oslo", "--format", "html").out
    assert "<script>" not in page and "Oslo" in page
    assert json.loads(run("tag", second_model, "--text", "in Oslo", "--threshold", 1).out)["entities"] == []


def test_diff(first_model, second_model, drugs):
    result = json.loads(run("diff", first_model, second_model, drugs, "--json").out)
    assert result["drop"] < 15 and result["new_entities"]["DRUG"] > 150 and result["changed"][0]["new"]
    assert "Taken over" in run("diff", first_model, second_model, drugs, "--annotated").out
    assert "zinc" in run("diff", first_model, second_model, drugs, "--format", "html").out


def test_diff_follows_a_renamed_type_and_counts_a_removed_one(first_model, second_model, drugs, tmp_path):
    assert run("rename", second_model, "CITY=TOWN", "--out", tmp_path / "a").code == 0
    result = json.loads(run("diff", first_model, tmp_path / "a", drugs, "--json").out)
    assert (
        list(result["types"]) == ["TOWN", "PERSON"] and result["drop"] < 5 and list(result["new_entities"]) == ["DRUG"]
    )
    assert run("remove", second_model, "CITY,DRUG", "--out", tmp_path / "b").code == 0
    assert json.loads(run("diff", first_model, tmp_path / "b", drugs, "--json").out)["types"]["CITY"]["drop"] == 100


def test_type_names_stay_text_in_the_terminal(second_model, tmp_path):
    assert run("rename", second_model, "DRUG=[red]\x1b[2J", "--out", tmp_path / "a").code == 0
    assert run("remove", tmp_path / "a", "CITY", "--out", tmp_path / "b").code == 0
    shown = run("info", tmp_path / "b").out
    assert "Types: PERSON, [red]\\x1b[2J" in shown and "\x1b" not in shown


def test_demo(first_model, tmp_path):
    result = run("demo", "--from", first_model, "--out", tmp_path / "demo")
    assert result.code == 0 and result.out.count("before  ") == 6 and "model-labelled" in result.out
    assert evertag.load(tmp_path / "demo").types == ("CITY", "PERSON", "FOOD", "SPORT")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("learn {drugs} --from {tmp}/none --out {model}", "already holds a model"),
        ("learn {drugs} --from {tmp}/none --out {drugs}/inside", "cannot write there"),
        ("learn {tmp}/gone.jsonl --from {tmp}/none --out {tmp}/new", "gone.jsonl"),
        ("learn {drugs} --from {tmp}/none --out {tmp}/new --train-layers some", "train_layers cannot be 'some'"),
        ("learn {drugs} --from {tmp}/none --out {tmp}/new", "no such folder"),
        ("learn {drugs} --from {model} --out {tmp}/new --set speed=1", "no setting 'speed'"),
        ("tag {model} --text x --decoding best", "no decoding called"),
        ("tag {model} --text x --device tpu", "cannot be used here"),
        ("tag {model} {drugs} --text x", "Give one of them"),
        ("tag {bare} --text x", "bare encoder"),
        ("tag {model} 'Mira took zinc'", "after --text"),
        ("tag {model} --text x --format xml", "jsonl, conll, html"),
        ("tag {model} --text x --threshold 50", "from 0 to 1"),
        ("tag {model} --text x --labels O,B-A,I-A,B-B,I-B", "evertag rename"),
        ("tag {model} --text x --backend onnx --device cuda", "run on the CPU"),
        ("learn {drugs} --from {model} --out {tmp}/new --max-drop 500", "from 0 to 100"),
        ("learn {drugs} --from {model} --out {tmp}/new --holdout 10", "Give a share"),
        ("learn {drugs} --from {model} --out {tmp}/new --learning-rate 1e30", "not finite"),
        ("diff {model} {model} -", "no text to compare"),
        ("diff {model} {model} {drugs} --json --format html", "Give one of them"),
        ("rename {model} CITY --out {tmp}/new", "as in PER=PERSON"),
        ("rename {model} CITY=CITY --out {tmp}/new", "would keep its name"),
        ("rename {model} 'CITY=A\tB' --out {tmp}/new", "stray white space"),
        ("remove {model} CITY PERSON --out {tmp}/new", "every type"),
        ("remove {bare} CITY --out {tmp}/new", "bare encoder"),
        ("export {bare} --out {tmp}/new", "bare encoder"),
    ],
)
def test_bad_input_exits_2_with_a_message(arguments, message, drugs, first_model, bare_encoder, tmp_path):
    result = run(
        *(a.format(drugs=drugs, tmp=tmp_path, model=first_model, bare=bare_encoder) for a in shlex.split(arguments))
    )
    assert (result.code, result.out) == (2, "") and message in result.err
    assert list(tmp_path.iterdir()) == [drugs]


_WITHOUT_PYTORCH = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
from evertag.cli.main import app, main

def code(*arguments):
    try:
        main(list(arguments))
    except SystemExit as stop:
        return stop.code

data, model = sys.argv[1:]
helps = [(command.callback.__name__, "--help") for command in app.registered_commands]
for arguments in [("--help",), ("--version",), ("convert", data), ("check", data), *helps]:
    assert code(*arguments) == 0, arguments
assert code("tag", model, "--text", "x") == 2
"""


def test_help_and_the_light_commands_need_no_pytorch(drugs, first_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "empty"))  # A model that is not yet converted does need it.
    done = subprocess.run([sys.executable, "-c", _WITHOUT_PYTORCH, drugs, first_model], capture_output=True, text=True)
    assert done.returncode == 0 and "--max-drop" in done.stdout and "needs PyTorch" in done.stderr, done.stderr


def test_the_demo_refuses_a_bare_encoder_before_it_trains(bare_encoder):
    result = run("demo", "--from", bare_encoder)
    assert result.code == 2 and "Name a tagger" in result.err and "Training" not in result.err
