"""No confirmed answer is lost, and none is invented."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
import shell
import tiny

import evertag
from evertag import Entity, EvertagError, EvertagWarning
from evertag.annotations.writers import to_records
from evertag.files.project.schema import VERSION
from evertag.teaching import cache

STORED = Path(__file__).parents[1] / "stored"
ANSWERING = """
import sys, evertag
project = evertag.Project(sys.argv[1], background=True)
for i in range(10**6):
    text = f"so zinc {sys.argv[2]} {i}"
    project.answer(text, "DRUG", [evertag.Entity(3, 7, "DRUG")])
    print("confirmed", text, flush=True)
"""


def test_two_processes_that_are_killed_as_they_answer_lose_nothing(project, opened, tmp_path):
    logs = [tmp_path / "a.log", tmp_path / "b.log"]

    def confirmed(log):
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return {line.removeprefix("confirmed ") for line in lines if line.startswith("confirmed ")}

    processes = [shell.start(project.path, log.stem, log=log, program=ANSWERING) for log in logs]
    try:
        while min(len(confirmed(log)) for log in logs) < 5:
            assert all(process.is_alive() for process in processes), [log.read_text() for log in logs]
            time.sleep(0.05)
    finally:
        for process in processes:
            process.kill()
            process.join()
    told, kept = confirmed(logs[0]) | confirmed(logs[1]), evertag.read(project.path)
    assert told <= {document.text for document in kept} and len(kept) <= len(told) + 2
    assert all([e.text for e in document.entities] == ["zinc"] for document in kept)
    assert opened().next("DRUG")


def test_a_full_disk_refuses_an_answer_and_keeps_the_others(project, opened, review):
    review(project, "DRUG", 5)
    before, database = project.answers(), project._records.database
    database.rows("PRAGMA max_page_count = 1")  # from here on, SQLite finds its disk full
    with pytest.raises(EvertagError, match=r"disk is full.*not saved"):
        project.answer("so zinc " + "x" * 100_000, "DRUG", [])
    assert opened().answers() == before
    database.rows("PRAGMA max_page_count = 100000")
    review(project, "DRUG", 1)
    assert len(opened().answers()) == 6


def test_the_cache_leaves_the_last_of_the_disk_to_the_answers(opened, gold, review, monkeypatch):
    monkeypatch.setattr(cache, "SPARE_BYTES", 10**18)
    project = opened(background=True)
    project.add_texts(gold.values())
    project.add_type("DRUG", terms=["zinc"])
    while not project.status()["trouble"]:
        time.sleep(0.02)
    review(project, "DRUG", 3)
    assert (len(project.answers()), project.status()["encoded"]) == (3, 0)


def test_a_second_opening_sees_each_answer_and_a_stale_one_is_refused(project, opened):
    other = opened(None)
    [mine], [theirs] = project.next("DRUG"), other.next("DRUG")
    for _ in range(2):
        project.answer(mine, "DRUG", mine.entities, if_unchanged=True)
    with pytest.raises(EvertagError, match="changed elsewhere"):
        other.answer(theirs, "DRUG", [], if_unchanged=True)
    assert [len(d.entities) for d in other.answers()] == [len(mine.entities)]
    assert other.next("DRUG")[0].text != mine.text
    other.answer(other.show(mine.text, "DRUG"), "DRUG", [], if_unchanged=True)
    assert [d.entities for d in project.answers()] == [()]


@pytest.mark.parametrize("harm", ["deleted", "deleted while open", "overwritten"])
def test_a_lost_cache_is_rebuilt(project, opened, review, harm):
    review(project, "DRUG", 10)
    expected, folder = project.found("DRUG"), project.path.with_name("p.evertag-cache")
    [file] = folder.iterdir()
    size = file.stat().st_size
    if harm != "deleted while open":
        project.close()
    file.write_bytes(b"x" * 5000) if harm == "overwritten" else shutil.rmtree(folder)
    again = project if harm == "deleted while open" else opened()
    assert [[e.start for e in d.entities] for d in again.found("DRUG")] == [
        [e.start for e in d.entities] for d in expected
    ]
    assert file.stat().st_size > size / 2


def test_an_intact_cache_is_not_encoded_again(project, opened, review, monkeypatch):
    review(project, "DRUG", 10)
    expected = project.next("DRUG", 5)
    monkeypatch.setattr("evertag.encoder.pytorch.trunk.Trunk.run", lambda *_, **__: pytest.fail("encoded again"))
    assert opened().next("DRUG", 5) == expected


def test_another_model_is_noticed_and_learns_the_same_answers(project, opened, tmp_path):
    project.add_answers(tiny.corpus(["DRUG"], n=40, seed=1))
    project.next("DRUG")
    project.close()
    [before] = project.path.with_name("p.evertag-cache").iterdir()
    with pytest.warns(EvertagWarning, match="another model"):
        tagger = opened(tiny.encoder(tmp_path / "other", "roberta")).tagger()
    assert tagger.types == ("DRUG",) and not before.exists()
    assert tagger.evaluate(tiny.corpus(["DRUG"], seed=2)).to_dict()["types"]["DRUG"]["f1"] > 85


def test_other_files_are_refused_and_left_alone(project, first_model, tmp_path):
    (tmp_path / "notes.txt").write_text("so zinc\n" * 200)
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE t (x)")
    with closing(sqlite3.connect(project.path)) as connection:
        connection.execute(f"PRAGMA user_version = {VERSION + 1}")
    for name, message in {"notes.txt": "no evertag project", "other.db": "no evertag", "p.evertag": "Upgrade"}.items():
        before = (tmp_path / name).read_bytes()
        with pytest.raises(EvertagError, match=message):
            evertag.Project(tmp_path / name, first_model)
        assert (tmp_path / name).read_bytes() == before
    for model in (None, tmp_path / "absent"):
        with pytest.raises(EvertagError):
            evertag.Project(tmp_path / "new.evertag", model)
    assert not (tmp_path / "new.evertag").exists()


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.filterwarnings("ignore::evertag.EvertagWarning")
def test_a_project_of_each_format_opens_whole(version, tmp_path):
    folder = shutil.copytree(STORED / f"project-v{version}", tmp_path / "stored")
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert list(to_records(evertag.read(folder / "project.evertag"))) == expected["answers"]
    with evertag.Project(folder / "project.evertag", STORED / "v1" / "model") as project:
        assert list(to_records(project.answers())) == expected["answers"]
        status = project.status()
        assert status["sentences"] == expected["sentences"]
        for now, then in zip(status["types"], expected["types"], strict=True):
            assert {key: now[key] for key in then} == then
        if version > 1:
            assert project.sources() == expected["sources"]
            project.redo(expected["undone"])
            assert project.answers("TOOL")[0].entities == ()
            project.undo(expected["undone"])
        order = project.next("TOOL", 100)
        assert (order[0].extra["why"], order[-1].text) == ("check", expected["skipped"])
        project.answer("so chisel", "TOOL", [Entity(3, 9, "TOOL")])
        assert "hammer" in [e.text for e in project.tagger().tag("so hammer and Oslo")]
