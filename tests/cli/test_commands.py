import json
import shutil
import subprocess
import sys

import pytest
import tiny
from shell import run, write

import evertag


@pytest.fixture
def drugs(tmp_path):
    return write(tmp_path / "drugs.jsonl", tiny.corpus(["DRUG"], n=200))


def test_learn_in_place_then_info_and_evaluate(first_model, drugs, tmp_path):
    model = shutil.copytree(first_model, tmp_path / "model")
    learned = run("learn", drugs, "--from", model, "--out", model, "--overwrite", "--set", "replay_weight=0.5")
    assert learned.code == 0 and "Training" in learned.err
    assert "held-out sentences (20 sentences)" in learned.out and "Agreement is not accuracy" in learned.out
    info = json.loads(run("info", model, "--json").out)
    assert info["types"] == ["CITY", "PERSON", "DRUG"] and info["steps"][1]["method_settings"]["replay_weight"] == 0.5
    assert info["steps"][1]["fingerprint"] in run("info", model).out
    scores = json.loads(run("evaluate", model, drugs, "--json").out)
    assert list(scores["types"]) == ["DRUG"] and scores["macro_f1"] > 80
    assert "micro average" in run("evaluate", model, drugs).out
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["model"]


def test_the_gate_leaves_the_destination_and_keeps_the_rejected_model(first_model, drugs, tmp_path):
    model = shutil.copytree(first_model, tmp_path / "model")
    result = run("learn", drugs, "--from", model, "--out", model, "--overwrite", "--method", "finetune", "--max-drop", 15)
    assert result.code == 1 and "model.rejected" in result.err
    assert evertag.load(model).version == evertag.load(first_model).version
    assert evertag.load(tmp_path / "model.rejected").types[-1] == "DRUG"


def test_tag_keeps_order_keys_and_given_words(second_model, tmp_path):
    records = [{"id": 7, "text": "took zinc"}, {"id": 8, "text": ""}, {"tokens": ["in", "New", "York"]}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    first, second, third = map(json.loads, run("tag", second_model, tmp_path / "in.jsonl").out.splitlines())
    assert (first["id"], first["entities"][0]["text"], second["entities"]) == (7, "zinc", [])
    assert (third["text"], third["entities"][0]["start"], third["entities"][0]["end"]) == ("in New York", 3, 11)


def test_tag_formats(second_model):
    assert run("tag", second_model, "--text", "in Oslo", "--format", "conll").out.split() == ["in", "O", "Oslo", "B-CITY"]
    page = run("tag", second_model, "--text", "<script> in Oslo", "--format", "html").out
    assert "<script>" not in page and "Oslo" in page
    assert json.loads(run("tag", second_model, "--text", "in Oslo", "--threshold", 1).out)["entities"] == []


def test_diff(first_model, second_model, drugs):
    result = json.loads(run("diff", first_model, second_model, drugs, "--json").out)
    assert result["drop"] < 15 and result["new_entities"]["DRUG"] > 150 and result["changed"][0]["new"]
    assert "Taken over" in run("diff", first_model, second_model, drugs, "--annotated").out
    assert "zinc" in run("diff", first_model, second_model, drugs, "--format", "html").out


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
        ("learn {drugs} --from {tmp}/none --out {tmp}/new --train-layers some", "train_layers is 'some'"),
        ("learn {drugs} --from {tmp}/none --out {tmp}/new", "no such folder"),
        ("learn {drugs} --from {model} --out {tmp}/new --set speed=1", "no setting 'speed'"),
        ("tag {model} --text x --decoding best", "no decoding called"),
        ("tag {model} --text x --device tpu", "cannot be used here"),
        ("tag {model} {drugs} --text x", "Give one of them"),
        ("tag {bare} --text x", "bare encoder"),
    ],
)
def test_bad_input_exits_2_with_a_message(arguments, message, drugs, first_model, bare_encoder, tmp_path):
    result = run(*arguments.format(drugs=drugs, tmp=tmp_path, model=first_model, bare=bare_encoder).split())
    assert (result.code, result.out) == (2, "") and message in result.err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("arguments", [["--help"], ["learn", "--help"], ["convert", "{drugs}"], ["check", "{drugs}"]])
def test_light_commands_need_no_pytorch(arguments, drugs):
    program = "import sys; sys.modules['torch'] = None; import evertag.cli.main as m; m.main()"
    done = subprocess.run([sys.executable, "-c", program, *(a.format(drugs=drugs) for a in arguments)], capture_output=True)
    assert done.returncode == 0 and done.stdout
