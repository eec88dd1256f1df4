"""A model opens whole and alone, and stays as it was opened."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import evertag
from evertag import EvertagError

TEXT = "Mira took zinc in Oslo"


def test_another_checkpoints_files_are_neither_kept_nor_read(packed_model, foreign_model, tmp_path):
    folder, tagger = shutil.copytree(foreign_model, tmp_path / "model"), evertag.load(packed_model)
    stale = json.dumps({"Mira took": 900, " Oslo": 901})
    (folder / "added_tokens.json").write_text(stale)
    (folder / "notes.txt").write_text("mine")
    tagger.save(folder, overwrite=True)
    assert not (folder / "model.safetensors").exists()
    assert not (folder / "added_tokens.json").exists() and (folder / "notes.txt").exists()
    (folder / "added_tokens.json").write_text(stale)
    (folder / "special_tokens_map.json").write_text(json.dumps({"additional_special_tokens": ["[NEW]"]}))
    opened = evertag.load(folder)
    assert opened.tag(TEXT) == tagger.tag(TEXT)
    shutil.copy(foreign_model / "model.safetensors", folder)  # transformers prefers this to the shards
    in_torch = evertag.load(folder, backend="torch")
    assert in_torch.version == tagger.version
    assert len(in_torch._model.checkpoint.tokenizer) == len(tagger._model.checkpoint.tokenizer)


def test_files_written_over_a_loaded_model_do_not_change_it(packed_model, tmp_path):
    tagger = evertag.load(folder := shutil.copytree(packed_model, tmp_path / "model"))
    before = tagger.tag(TEXT)
    for path in folder.glob("*.safetensors"):
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
    assert tagger.tag(TEXT) == before != []


def test_the_version_follows_the_scorers(second_model):
    model = evertag.load(second_model)._model
    moved = replace(model.memory, scorers=replace(model.memory.scorers, bias=model.memory.scorers.bias + 1))
    assert evertag.Tagger(replace(model, memory=moved)).version != evertag.Tagger(model).version


@pytest.mark.parametrize(
    "change",
    [
        *({"span_layer": value} for value in (None, 99, "two", -1)),
        *({"max_pieces": value} for value in (0, 9999, None)),
        *({"steps": value} for value in ([{}], [3], "none")),
        *({name: "other"} for name in ("decoding", "backend", "types", "files", "surprise")),
        {"unknown_id": 10**6},
        {"packs": ["../model.safetensors"]},
        {"earlier": [{}]},
    ],
    ids=str,
)
def test_an_edited_manifest_is_refused(second_model, tmp_path, change):
    path = shutil.copytree(second_model, tmp_path / "model") / "evertag.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(EvertagError, match=r"evertag\.json: .*damaged"):
        evertag.load(tmp_path / "model")


def list_edits(value):
    """The value with one of its parts, at any depth, removed or given another kind of value."""
    yield from (other for other in (None, 1, "other", [], {}) if other != value)
    if isinstance(value, dict):
        for key, part in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from ({**value, key: edited} for edited in list_edits(part))
    elif isinstance(value, list) and value:
        yield value[:-1]
        yield from ([*value[:-1], edited] for edited in list_edits(value[-1]))


def test_any_edit_of_the_manifest_is_refused_but_its_layout_may_change(packed_model, tmp_path):
    folder = shutil.copytree(packed_model, tmp_path / "model")
    record = json.loads((folder / "evertag.json").read_text())
    digest = record.pop("digest")
    shallow = {key: value for key, value in record.items() if key != "steps"}
    for edited in [{**shallow, "decoding": "argmax"}, *list(list_edits(shallow))[5::4]]:
        (folder / "evertag.json").write_text(json.dumps({**edited, "steps": record["steps"], "digest": digest}))
        with pytest.raises(EvertagError):
            evertag.load(folder)
    (folder / "evertag.json").write_text(json.dumps({"digest": digest, **record}, sort_keys=True))
    assert evertag.load(folder).tag(TEXT) == evertag.load(packed_model).tag(TEXT) != []


def test_an_edited_manifest_of_the_older_format_works_or_is_refused_clearly(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored" / "v2-packs" / "model", tmp_path / "model")
    record = json.loads((folder / "evertag.json").read_text())
    n_refused = 0
    for edited in list(list_edits(record))[::1]:
        (folder / "evertag.json").write_text(json.dumps(edited))
        try:
            tagger = evertag.load(folder)
            tagger.tag(TEXT)
            tagger.info()
            tagger.undo().tag(TEXT)
        except EvertagError:
            n_refused += 1
    assert n_refused > 20
