"""Models by their hub names, through the real client and a mock hub."""

import json
import shutil
import warnings
from pathlib import Path

import mock_hub
import pytest
import tiny
import torch
import typer
from huggingface_hub import constants, snapshot_download
from safetensors.torch import load_file
from shell import run

import evertag
from evertag import EvertagError, EvertagWarning
from evertag.cli.main import app
from evertag.storage.hub import locate

NAME, TEXT = "someone/tagger", "Mira took zinc in Oslo"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with mock_hub.serving(hub := mock_hub.Hub()) as address:
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "downloads"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield hub


@pytest.fixture
def pickled(foreign_model, tmp_path):
    folder = shutil.copytree(foreign_model, tmp_path / "pickled")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return folder


def test_a_copy_is_brought_up_to_date_and_a_revision_stays(hub, first_model, second_model):
    old = hub.push(NAME, first_model)
    hub.refs[NAME]["v1.0"] = old
    assert evertag.load(NAME).info()["source"] == f"{NAME}@{old}"
    new = hub.push(NAME, second_model)
    assert "DRUG" in evertag.load(NAME).types
    assert "DRUG" not in evertag.load(f"{NAME}@v1.0").types
    hub.requests.clear()
    assert locate(f"{NAME}@{old}").folder.name == old and hub.requests == []
    assert locate(NAME).folder.name == new and len(hub.requests) == 1
    with pytest.raises(EvertagError, match=r"tagger@v2: .*no such revision"):
        evertag.load(f"{NAME}@v2")


@pytest.mark.parametrize("mood", ["silent", "hanging", "offline mode"])
def test_a_copy_opens_without_the_hub(hub, first_model, monkeypatch, mood):
    commit = hub.push(NAME, first_model)
    locate(NAME)
    hub.mood = mood
    monkeypatch.setattr("evertag.storage.hub._PATIENCE_WITH_A_COPY", 0.1)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", mood == "offline mode")
    hub.requests.clear()
    with warnings.catch_warnings(action="error", category=EvertagWarning):
        assert evertag.load(NAME).info()["source"] == f"{NAME}@{commit}"
    assert len(hub.requests) == (mood != "offline mode")


def test_an_update_that_fails_leaves_the_old_copy(hub, first_model, second_model):
    old = hub.push(NAME, first_model)
    locate(NAME)
    hub.push(NAME, second_model)
    hub.mood = "no downloads"
    with pytest.warns(EvertagWarning, match=f"an update could not be fetched.*commit {old[:7]} is used"):
        assert locate(NAME).folder.name == old
    hub.mood = "silent"
    assert evertag.load(NAME).version == evertag.load(first_model).version


def test_only_a_download_shows_progress(hub, first_model, capfd):
    hub.push(NAME, first_model)
    capfd.readouterr()
    locate(NAME)
    first = capfd.readouterr()
    assert "Fetching" in first.err and first.out == ""
    locate(NAME)
    assert capfd.readouterr() == ("", "")


def test_no_copy_and_no_network(hub):
    hub.mood = "silent"
    with pytest.raises(EvertagError, match=r"no such folder.*Check the network"):
        evertag.load(NAME)


def test_a_model_that_transformers_downloaded_first(hub, packed_model):
    hub.push(NAME, packed_model)
    snapshot_download(NAME, ignore_patterns=["evertag.*", "mem*", "pack*"])
    hub.mood = "silent"
    with pytest.warns(EvertagWarning, match="lacks its packs and history"):
        assert evertag.load(NAME).steps == []
    hub.mood = None
    assert evertag.load(NAME).version == evertag.load(packed_model).version


def test_an_export_opens_from_the_hub_and_then_without_it(hub, first_model, tmp_path):
    evertag.load(first_model).export(tmp_path / "graph")
    hub.push(NAME, tmp_path / "graph")
    found = evertag.load(NAME).tag(TEXT)
    hub.mood = "silent"
    assert evertag.load(NAME).tag(TEXT) == found != []


@pytest.mark.parametrize("method", ["packs", "span-rescoring"])
def test_the_commit_goes_into_the_history(hub, foreign_model, method):
    source = f"{NAME}@{hub.push(NAME, foreign_model, 'stable')}"
    assert f"Fetched as: {source}" in " ".join(run("info", f"{NAME}@stable").out.split())
    taught = evertag.load(f"{NAME}@stable").learn(tiny.corpus(["DRUG"], n=12), method=method)
    taught.rename_types({"CITY": "TOWN"}).save("taught")
    facts = json.loads(run("info", "taught", "--json").out)
    assert (facts["base"], facts["source"]) == (NAME, None)
    assert [step.get("source") for step in facts["steps"]] == [source, None]
    assert source in "".join(run("info", "taught").out.split()) and source in Path("taught/README.md").read_text()


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("models/x", "working directory"),
        ("Outputs/best@main", "working directory"),
        ("ner/checkpoint-500", "working directory"),
        ("./someone/tagger", "no such folder"),
        ("taggers/other", "The folder taggers has no other"),
        ("taggers/drugz", "Did you mean taggers/drugs"),
        ("tagers/drugs", "Did you mean taggers/drugs"),
        ("taggers/drugs@v1", "a folder has no revisions"),
        ("with-durgs", "Did you mean with-drugs"),
        ("With-Drugs2", "Did you mean with-drugs"),
        (Path(NAME), "no such folder"),
    ],
)
def test_what_looks_like_a_path_is_never_fetched(hub, name, hint):
    for folder in map(Path, ("taggers/drugs", "with-drugs")):
        folder.mkdir(parents=True)
        (folder / "config.json").touch()
    with pytest.raises(EvertagError, match=hint):
        evertag.load(name)
    assert hub.requests == []


def test_a_hub_name_that_looks_like_a_path_can_be_had(hub, first_model):
    for name in ("models/x", NAME):
        hub.push(name, first_model)
    assert locate("hf://models/x").base == "models/x"
    with pytest.raises(EvertagError, match="write hf://models/x"):
        locate("models/x")
    before = locate(NAME)
    shutil.copytree(first_model, f"{NAME}-2")
    assert locate(NAME) == before


def test_a_gated_or_private_model_asks_for_a_login(hub, first_model, monkeypatch):
    hub.push(NAME, first_model)
    hub.gated.add(NAME)
    with pytest.raises(EvertagError, match=r"it is gated.*Ask for access.*hf auth login"):
        evertag.load(NAME)
    with pytest.raises(EvertagError, match=r"HTTP 401.*hf auth login.*spelling"):
        evertag.load("someone/private")
    monkeypatch.setenv("HF_TOKEN", "made-up")
    assert evertag.load(NAME).types == ("CITY", "PERSON")


def test_pickled_weights_are_fetched_only_when_allowed_and_needed(hub, pickled, foreign_model):
    expected = evertag.load(foreign_model).tag(TEXT)
    hub.push(NAME, pickled)
    with pytest.raises(EvertagError, match=rf"--allow-pickle.*{NAME}@refs/pr/N"):
        evertag.load(NAME)
    shutil.copy(foreign_model / "model.safetensors", pickled)
    hub.push(NAME, pickled, "refs/pr/7")
    with pytest.raises(EvertagError, match=rf"--allow-pickle.*{NAME}@refs/pr/7"):
        evertag.load(NAME)
    assert evertag.load(f"{NAME}@refs/pr/7", allow_pickle=True).tag(TEXT) == expected
    assert not any(path.endswith(".bin") for path in hub.requests)
    assert evertag.load(NAME, allow_pickle=True).tag(TEXT) == expected != []


def test_a_folder_with_pickled_weights(pickled, tmp_path):
    refused = run("tag", pickled, "--text", TEXT)
    assert refused.code == 2 and "--allow-pickle" in refused.err
    assert "Oslo" in run("tag", pickled, "--text", TEXT, "--allow-pickle").out
    assert run("rename", pickled, "CITY=TOWN", "--out", tmp_path / "new", "--allow-pickle").code == 0
    assert "TOWN" in evertag.load(tmp_path / "new").types and not any((tmp_path / "new").glob("*.bin"))


@pytest.mark.parametrize("fault", ["code", "empty", "cut short", "text"])
def test_a_pickle_that_is_not_just_weights_is_refused(pickled, tmp_path, fault):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    file = pickled / "pytorch_model.bin"
    if fault == "code":
        torch.save({"classifier.bias": Toucher()}, file)
    else:
        file.write_bytes({"empty": b"", "cut short": file.read_bytes()[:5000], "text": b"version 1\n"}[fault])
    with pytest.raises(EvertagError, match=r"is damaged|complete checkpoint"):
        evertag.load(pickled, allow_pickle=True)
    assert not (tmp_path / "ran").exists()


def test_every_command_that_opens_a_model_can_allow_pickles():
    for name, command in typer.main.get_command(app).commands.items():
        flags = {flag for part in command.params for flag in part.opts}
        assert ("--allow-pickle" in flags) == (name not in ("check", "convert")), name
