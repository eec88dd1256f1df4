"""On a CPU, models run in ONNX Runtime with no flags, from one conversion of their encoder."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tiny

import evertag
from evertag import EvertagError, EvertagWarning
from evertag.annotations.writers import to_json, to_record
from evertag.encoder import engine
from evertag.encoder.arrays import widen
from evertag.encoder.onnx import converting, runtime
from evertag.encoder.pytorch.network import Network

LABELS = ["O", "B-CITY", "I-CITY"]
TEXTS = [document.text for document in tiny.corpus(["DRUG"], n=40, seed=8)] + ["so " * 200 + "Oslo", ""]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def n_pieces_run(monkeypatch):
    """A list that gains the size of each batch that ONNX Runtime runs."""
    sizes = []

    def run(self, packed, outputs, real=runtime.Session.run):
        sizes.append(len(packed.real))
        return real(self, packed, outputs)

    monkeypatch.setattr(runtime.Session, "run", run)
    return sizes


def assert_same_entities(one, other):
    first, second = ([e for d in tagger.tag_documents(TEXTS) for e in d.entities] for tagger in (one, other))
    assert [replace(e, score=None) for e in first] == [replace(e, score=None) for e in second] != []
    assert [e.score for e in first] == pytest.approx([e.score for e in second], abs=2e-3)


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet"])
def test_bert_and_its_kin_convert_without_the_exporter(family, tmp_path, cache, monkeypatch):
    monkeypatch.setattr(converting, "export_graph", None)
    folder = tiny.encoder(tmp_path / "model", family, labels=LABELS)
    tagger = evertag.load(folder)
    assert tagger._model.backend == "onnx"
    assert_same_entities(tagger, evertag.load(folder, backend="torch"))


def test_a_bert_with_another_activation_goes_through_the_exporter(tmp_path):
    folder = tiny.encoder(tmp_path / "model", labels=LABELS)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "hidden_act": "relu"}))
    tagger = evertag.load(folder)
    assert b"Relu" in tagger._model.checkpoint.encoder.exact.model
    assert_same_entities(tagger, evertag.load(folder, backend="torch"))


@pytest.mark.parametrize("model", ["packed_model", "second_model"])
@pytest.mark.parametrize("n_threads", ["1", "3"])
def test_the_default_finds_what_pytorch_does(model, n_threads, request, monkeypatch):
    folder = request.getfixturevalue(model)
    monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
    default, in_torch = evertag.load(folder), evertag.load(folder, backend="torch")
    assert_same_entities(default, in_torch)
    assert default.version == in_torch.version


def test_a_head_with_other_labels_is_read_as_in_pytorch(tmp_path):
    folder = tiny.encoder(tmp_path / "model", labels=["S-CITY", "O", "B-CITY", "E-CITY", "I-DRUG"])
    default = evertag.load(folder)
    assert_same_entities(default, evertag.load(folder, backend="torch"))
    default.export(tmp_path / "out")
    assert_same_entities(default, evertag.load(tmp_path / "out"))


def test_the_main_commands_import_neither_pytorch_nor_transformers(packed_model, foreign_model, tmp_path):
    evertag.load(foreign_model).learn(tiny.corpus(["TOOL"], n=8))  # This converts them, and the companion.
    model = shutil.copytree(packed_model, tmp_path / "copy")
    evertag.load(model)
    data = "".join(to_json(to_record(document)) + "\n" for document in tiny.corpus(["SPORT"], n=20))
    (tmp_path / "data.jsonl").write_text(data)
    program = f"""
import sys
from fastapi.testclient import TestClient
import evertag, evertag.serve.teach.server
from evertag.cli.main import main
from evertag.serve.app import create_app
from evertag.serve.limits import Limits
from evertag.serve.live import LiveModel

for command in (
    ["tag", {str(foreign_model)!r}, "--text", "in Oslo"],
    ["learn", "data.jsonl", "--from", {str(foreign_model)!r}, "--out", "first"],
    ["learn", "data.jsonl", "--from", "copy", "--out", "second"],
    ["tag", "second", "--text", "took zinc"],
    ["redact", "second", "--text", "took zinc"],
    ["evaluate", "second", "data.jsonl"],
    ["rename", "second", "CITY=TOWN", "--out", "third"],
    ["export", "third", "--out", "export"],
):
    sys.argv = ["evertag", *command]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, command
with TestClient(create_app(LiveModel("third"), Limits()), base_url="http://127.0.0.1") as client:
    assert client.post("/tag", json={{"text": "took zinc"}}).status_code == 200
with evertag.Project("p.evertag", "third") as project:
    project.add_texts(["we liked the hammer", "so the drill waits"])
    project.add_type("TOOL", terms=["hammer"])
    project.answer("we liked the hammer", "TOOL", [evertag.Entity(13, 19, "TOOL")])
    assert project.next("TOOL")
    project.tagger().save("fourth")
print(sorted({{"torch", "transformers"}}.intersection(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "took [DRUG]" in done.stdout and done.stdout.splitlines()[-1] == "[]"


def test_all_the_models_of_one_encoder_share_its_conversion(foreign_model, packed_model, cache, monkeypatch):
    evertag.load(packed_model)
    assert len(list(cache.glob("*-encoder"))) == 2  # the checkpoint's and the companion's
    monkeypatch.setattr(converting, "convert", None)
    evertag.load(foreign_model).learn(tiny.corpus(["TOOL"], n=8))
    assert len(list(cache.glob("*-encoder"))) == 2


def test_a_checkpoint_that_changes_is_converted_again(tmp_path):
    folder = tiny.encoder(tmp_path / "model", labels=LABELS)
    evertag.load(folder)
    tiny.encoder(folder, "distilbert", labels=LABELS)
    assert_same_entities(evertag.load(folder), evertag.load(folder, backend="torch"))


@pytest.mark.parametrize("name", ["weights.safetensors", "graph.onnx", "contents.json"])
def test_a_damaged_conversion_is_made_again(name, foreign_model, cache):
    evertag.load(foreign_model)
    [path] = cache.glob(f"*-encoder/{name}")
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + bytes(len(content) - len(content) // 2))
    assert_same_entities(evertag.load(foreign_model), evertag.load(foreign_model, backend="torch"))


def test_an_open_model_needs_neither_its_folder_nor_the_cache(packed_model, cache, tmp_path):
    tagger = evertag.load(shutil.copytree(packed_model, tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    shutil.rmtree(cache)
    tagger.save(tmp_path / "again")
    in_torch = evertag.load(tmp_path / "again", backend="torch")
    assert_same_entities(tagger, in_torch)
    assert_same_entities(pickle.loads(pickle.dumps(tagger)), in_torch)
    assert "TOOL" in tagger.learn(tiny.corpus(["TOOL"], n=8), method="finetune", epochs=1).types


def test_without_a_cache_the_model_runs_in_pytorch_and_says_so(foreign_model, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.warns(EvertagWarning, match="Set EVERTAG_CACHE.*runs in PyTorch"):
        assert evertag.load(foreign_model).tag("in Oslo")[0].type == "CITY"
    with pytest.raises(EvertagError, match="Set EVERTAG_CACHE"):
        evertag.load(foreign_model, backend="onnx")


def test_a_graph_that_is_right_only_for_short_windows_is_never_used(foreign_model, cache, tmp_path, monkeypatch):
    """An exporter keeps the branch that its example took, as with Longformer's chunks of attention."""

    def forward(self, inputs, real=Network.forward, **how):
        output = real(self, inputs, **how)
        return replace(output, features=-output.features) if inputs.ids.shape[1] > 60 else output

    monkeypatch.setattr(Network, "forward", forward)
    monkeypatch.setattr(converting, "export_graph", converting.write_post_norm)
    with pytest.warns(EvertagWarning, match="does not survive.*runs in PyTorch"):
        tagger = evertag.load(foreign_model)
    assert tagger._model.backend == "torch"
    with pytest.raises(EvertagError, match=r"does not survive.*--backend torch"):
        tagger.export(tmp_path / "out")
    monkeypatch.setattr(converting, "convert", None)  # The failure is remembered.
    with pytest.raises(EvertagError, match=r"does not survive.*--backend torch"):
        evertag.load(foreign_model, backend="onnx")


@pytest.mark.filterwarnings("ignore:.*does not survive")
def test_longformer_tags_rightly_whether_it_converts_or_not(tmp_path):
    folder = tiny.encoder(tmp_path / "long", "longformer", labels=LABELS)
    assert_same_entities(evertag.load(folder), evertag.load(folder, backend="torch"))


def test_the_built_in_sentences_are_encoded_once_for_all_steps(packed_model, cache, n_pieces_run):
    corrections = tiny.corpus(["DRUG"], n=3, seed=5)
    first = evertag.load(packed_model).learn(corrections)
    assert sum(n_pieces_run) > 5000
    n_pieces_run.clear()
    second = evertag.load(packed_model).learn(corrections)
    assert sum(n_pieces_run) < 200
    assert first.version == second.version


def test_rules_alone_start_no_session(foreign_model, tmp_path, monkeypatch):
    evertag.load(foreign_model).learn(terms={"TOOL": ["hammer"]}).save(tmp_path / "model")
    monkeypatch.delattr(runtime.Session, "__init__")
    assert [e.text for e in evertag.load(tmp_path / "model").tag("the hammer", types=["TOOL"])] == ["hammer"]


def test_a_pack_step_leaves_the_encoders_files_alone(packed_model, tmp_path):
    folder = shutil.copytree(packed_model, tmp_path / "model")
    paths = [folder / "model-00001-of-00002.safetensors", folder / "companion.safetensors"]
    before = [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths]
    evertag.load(folder).learn(tiny.corpus(["TOOL"], n=20)).save(folder, overwrite=True)
    assert [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths] == before
    assert "TOOL" in evertag.load(folder, backend="torch").types


def test_pytorch_is_asked_only_where_there_may_be_a_gpu(monkeypatch):
    import torch

    monkeypatch.setattr("evertag.encoder.pytorch.pretrained.choose_device", lambda name: torch.device("cuda"))
    monkeypatch.setattr(engine.platform, "system", lambda: "Linux")
    monkeypatch.setattr(engine, "_GPU_DRIVERS", ())
    monkeypatch.setattr(engine.shutil, "which", lambda name: None)
    assert engine.Engine.choose(None, None).backend == "onnx"
    monkeypatch.setattr(engine.shutil, "which", lambda name: "/usr/bin/nvidia-smi")
    assert engine.Engine.choose(None, None).backend == "torch"
    assert engine.Engine.choose(None, "cpu").backend == "onnx"


def test_every_finite_float16_is_widened_exactly():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = every[np.isfinite(every)]
    assert widen(finite).tobytes() == finite.astype(np.float32).tobytes()


@pytest.mark.parametrize("backend", ["onnx", "onnx-int8"])
def test_a_session_is_prepacked_once_it_has_work_and_answers_as_before(backend, packed_model):
    tagger = evertag.load(packed_model, backend=backend)
    sessions = tagger._model.checkpoint.encoder._sessions
    first = tagger.tag(TEXTS[0])
    assert len(sessions.take()._inputs) > 10
    later = [tagger.tag(TEXTS[0]) for _ in range(runtime._BATCHES_BEFORE_PREPACKING)]
    assert len(sessions.take()._inputs) <= 5
    assert later[-1] == first != []
