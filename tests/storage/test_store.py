"""No failure while saving may cost the model."""

import errno
import itertools
import json
import os
import shutil
import sys
from contextlib import ExitStack

import pytest
import tiny

import evertag
from evertag import EvertagError
from evertag.model.manifest import Manifest
from evertag.storage import store

OLD, NEW = ("CITY", "PERSON"), ("CITY", "PERSON", "DRUG")
_EVENTS = {"open", "os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.scandir", "os.listdir"}
_tripwire = []


def _audit(event, arguments):
    if _tripwire and event in _EVENTS:
        _tripwire[0](str(arguments[0]))


sys.addaudithook(_audit)  # sees every file operation made through Python; hooks cannot be removed, only disarmed


class Killed(BaseException):
    """Like a kill: once it strikes, no later file operation happens, so no clean-up does either."""


@pytest.fixture
def old(first_model, tmp_path):
    folder = shutil.copytree(first_model, tmp_path / "model")
    (folder / "notes").mkdir()
    (folder / "notes" / "mine.txt").write_text("mine")
    return folder


def save_with_failure(tagger, folder, number, failure, monkeypatch):
    """Fail the `number`th file operation. Returns whether there were that many."""
    counter = itertools.count()
    struck = []

    def operation(path):
        if path.startswith(str(folder.parent)) or not os.path.isabs(path):  # noqa: PTH117
            seen = next(counter)
            if seen == number or (struck and failure is Killed):
                struck.append(seen)
                raise Killed if failure is Killed else OSError(errno.ENOSPC, "No space left on device")

    def tripped(function, path):
        return lambda *arguments, **named: (operation(path), function(*arguments, **named))[1]

    # fsync raises no audit event.
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", tripped(os.fsync, ""))
        with store.reserve(folder, overwrite=True) as destination:
            _tripwire.append(operation)
            try:
                destination.save(tagger._model.write)
            except (EvertagError, Killed):
                assert struck
            finally:
                _tripwire.clear()
    return bool(struck)


def verified_types(folder):
    return store.read_whole(folder, lambda manifest: manifest.types)


@pytest.mark.parametrize("failure", [OSError, Killed])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_failure_at_every_file_operation(failure, in_place, old, second_model, tmp_path, monkeypatch):
    tagger, outcomes = evertag.load(second_model), []
    for number in itertools.count():
        folder = tmp_path / str(number) / "model"
        shutil.copytree(old, folder) if in_place else folder.parent.mkdir()
        if not save_with_failure(tagger, folder, number, failure, monkeypatch):
            break
        outcomes.append(verified_types(folder) if folder.exists() else None)
        if outcomes[-1] and outcomes[-1] not in outcomes[:-1]:
            assert evertag.load(folder).tag("in Oslo")[0].type == "CITY"
        assert not in_place or (folder / "notes" / "mine.txt").read_text() == "mine"
        if number % 8 == 0:  # what the failure left behind does not block the next save
            tagger.save(folder, overwrite=True)
            assert verified_types(folder) == NEW
    assert number > 25 and set(outcomes) == {OLD if in_place else None, NEW}


def test_nothing_is_overwritten_unasked(old, second_model):
    with pytest.raises(EvertagError, match="--overwrite"):
        evertag.load(second_model).save(old)
    assert verified_types(old) == OLD


def test_a_folder_that_is_no_model_is_never_written(first_model, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    for target, message in ((tmp_path, "holds files and no model"), (tmp_path / "config.json", "is a file")):
        with pytest.raises(EvertagError, match=message):
            evertag.load(first_model).save(target, overwrite=True)
    assert (tmp_path / "config.json").read_text() == "{}"


def test_the_card_is_rewritten_unless_the_user_edited_it(old, second_model):
    tagger = evertag.load(second_model)
    tagger.save(old, overwrite=True)
    assert "DRUG" in (old / "README.md").read_text()
    (old / "README.md").write_text("my notes")
    tagger.rename_types({"DRUG": "<b>PILL", "CITY": "_BIG_CITY_"}).save(old, overwrite=True)
    assert (old / "README.md").read_text() == "my notes"
    assert "&#95;BIG_CITY&#95;, PERSON, &#60;b&#62;PILL" in (old / "EVERTAG.md").read_text()


def test_a_second_writer_is_refused(old, second_model):
    with store.reserve(old, overwrite=True), pytest.raises(EvertagError, match="another process is writing"):
        evertag.load(second_model).save(old, overwrite=True)


def test_a_lock_on_a_file_that_its_holder_removed_does_not_count(old, monkeypatch):
    """The first writer finishes, and a third starts, between the second's opening the lock file and locking it."""
    fcntl = pytest.importorskip("fcntl")
    path = old.with_name(".model.evertag.lock")
    flock = fcntl.flock
    third = ExitStack()

    def overtaken(descriptor, operation):
        if path.exists() and os.path.samestat(os.fstat(descriptor), path.stat()):
            monkeypatch.undo()
            path.unlink()
            third.enter_context(store.reserve(old, overwrite=True))
        flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", overtaken)
    with third, pytest.raises(EvertagError, match="another process is writing"), store.reserve(old, overwrite=True):
        pass
    assert list(old.parent.iterdir()) == [old]


def test_saving_where_files_have_no_stable_identity(old, second_model, monkeypatch):
    monkeypatch.setattr(os.path, "samestat", lambda one, other: False)
    with store.reserve(old, overwrite=True), pytest.raises(EvertagError, match="another process is writing"):
        evertag.load(second_model).save(old, overwrite=True)


def test_a_reader_overtaken_by_a_writer_reads_again(old, second_model):
    seen = []

    def read(manifest):
        if not seen:
            evertag.load(second_model).save(old, overwrite=True)
        seen.append(manifest.types)
        return manifest.types

    assert store.read_whole(old, read) == NEW and seen == [OLD, NEW]


def test_every_file_is_checked(old, second_model):
    for name in Manifest.read(old).files:
        whole = (old / name).read_bytes()
        (old / name).write_bytes(whole[:-1])
        with pytest.raises(EvertagError, match=f"{name}: the checksum"):
            evertag.load(old)
        (old / name).unlink()
        with pytest.raises(EvertagError, match=f"{name}: this file of the model is missing"):
            evertag.load(old)
        (old / name).write_bytes(whole)
    shutil.copy(second_model / "memory.safetensors", old)
    with pytest.raises(EvertagError, match="swapped"):
        evertag.load(old)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: json.dumps({**record, "format_version": 99}), "version 99.*Upgrade evertag"),
        (lambda record: json.dumps(record)[:50], "damaged"),
        (lambda record: "[]", "damaged"),
        (lambda record: json.dumps({**record, "files": {"../other": ""}}), "outside its folder"),
        (lambda record: json.dumps({**record, "files": {}}), "damaged"),
        (lambda record: json.dumps({**record, "types": ["PERSON", "CITY"]}), "edited.*CITY, PERSON.*evertag rename"),
    ],
)
def test_a_manifest_that_cannot_be_used(old, change, message):
    (old / "evertag.json").write_text(change(json.loads((old / "evertag.json").read_text())))
    with pytest.raises(EvertagError, match=message):
        evertag.load(old)


def test_a_missing_model(tmp_path):
    with pytest.raises(EvertagError, match="no such folder"):
        evertag.load(tmp_path / "gone")
    with pytest.raises(EvertagError, match=r"no config\.json"):
        evertag.load(tmp_path)


def test_pickles_and_remote_code_are_refused(tmp_path):
    folder = tiny.encoder(tmp_path)
    config = json.loads((folder / "config.json").read_text())
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        json.dumps({**config, "model_type": "own", "auto_map": {"AutoConfig": "own.C"}})
    )
    with pytest.raises(EvertagError, match="--trust-remote-code"):
        evertag.load(folder)
    assert not (tmp_path / "ran").exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(EvertagError, match="does not open pickled weights"):
        evertag.load(folder)


def test_another_kind_of_model_is_never_overwritten(first_model, tmp_path):
    folder = tiny.encoder(tmp_path / "encoder")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(EvertagError, match="holds another kind of model"):
        evertag.load(first_model).save(folder, overwrite=True)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_a_private_model_stays_private(old, packed_model):
    for path in old.glob("*.*"):
        path.chmod(0o600)
    evertag.load(packed_model).save(old, overwrite=True)
    assert (old / "companion.safetensors").exists()
    assert {path.stat().st_mode & 0o777 for path in old.glob("*.*")} == {0o600}
