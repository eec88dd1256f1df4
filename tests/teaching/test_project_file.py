"""A project's file: upgrading it, reading it beside a writer, and refusing one that was edited."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import evertag
from evertag import Document, EvertagError
from evertag.documents.texts import read_texts
from evertag.files.project.reading import is_database, read_answers
from evertag.files.project.schema import VERSION, source_of
from evertag.teaching.project_file.database import Database
from evertag.teaching.project_file.records import Records

STORED = Path(__file__).parents[1] / "stored"
TRY_TO_WRITE = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
pytestmark = pytest.mark.filterwarnings("ignore::evertag.EvertagWarning")
posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows locks by handle, and cannot replace an open file")


def copy_stored(version, folder):
    return Path(shutil.copy(STORED / f"project-v{version}" / "project.evertag", folder))


def execute(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def test_reading_leaves_an_old_file_as_it_is_and_opening_upgrades_it(tmp_path):
    path = copy_stored(1, tmp_path)
    before = path.read_bytes()
    answers = evertag.read(path)
    assert len(list(read_texts(path))) == 25
    assert path.read_bytes() == before
    Database(path).close()
    assert execute(path, "PRAGMA user_version") == [(VERSION,)]
    assert evertag.read(path) == answers


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE sentences SET text = 'so ' || text WHERE id = 1",
        "UPDATE sentences SET words = '[[0]]' WHERE id = 4",
        "UPDATE sentences SET text = CAST(x'ff' AS TEXT) WHERE id = 1",
        "DELETE FROM sentences WHERE id = 1",
        "DELETE FROM types WHERE id = 1",
        "UPDATE types SET terms = '\"hammer\"'",
        "UPDATE types SET never = '[1]'",
        "UPDATE types SET revision = 'x'",
        "UPDATE types SET name = '' WHERE id = 1",
        "UPDATE answers SET spans = '[[14, 999]]' WHERE id = 1",
        "UPDATE answers SET spans = '[[14, 20], [2, 16]]' WHERE id = 1",
        "UPDATE answers SET suggested = '{' WHERE id = 1",
        "UPDATE facts SET value = 'x' WHERE name = 'labels'",
        "UPDATE checks SET sample = '[]'",
        "DROP TABLE skips",
        "ALTER TABLE answers RENAME COLUMN spans TO marks",
    ],
)
def test_an_edited_file_is_refused_and_left_alone(version, edit, tmp_path):
    path = copy_stored(version, tmp_path)
    execute(path, edit)
    before = path.read_bytes()
    for open_file in (Database, evertag.read):
        with pytest.raises(EvertagError, match=r"project\.evertag: is damaged, or was edited outside evertag"):
            open_file(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("edit", ["spans = '[]'", "author = 'oracle'", "type = 2"])
def test_an_answer_that_was_edited_into_another_sound_one_is_refused(edit, tmp_path):
    path = copy_stored(VERSION, tmp_path)
    execute(path, f"UPDATE answers SET {edit} WHERE id = 1")
    with pytest.raises(EvertagError, match="sentence 1 is not the one that was given"):
        read_answers(str(path))


@posix_only
def test_reading_a_project_keeps_the_locks_of_its_writer(tmp_path):
    path = copy_stored(VERSION, tmp_path)
    with closing(Database(path)) as database, database.writing():
        assert evertag.read(path) and list(read_texts(path))
        assert not list(read_texts(tmp_path))  # a project is no part of its folder's text
        other = subprocess.run([sys.executable, "-c", TRY_TO_WRITE, path], capture_output=True, text=True, check=False)
    assert "database is locked" in other.stderr


@posix_only
def test_a_file_that_is_replaced_while_open_says_so(tmp_path):
    path = copy_stored(VERSION, tmp_path)
    with closing(Database(path)) as database:
        assert database.value("PRAGMA fullfsync") == 1
        path.rename(tmp_path / "moved")
        copy_stored(VERSION, tmp_path)
        with pytest.raises(EvertagError, match=r"moved, replaced or deleted while it was open.*not saved"):
            Records(database, []).types.get_or_add("FOOD")


def test_only_a_database_is_taken_for_one(tmp_path):
    (tmp_path / "a #1?.txt").write_text("so zinc\n" * 200)
    (tmp_path / "empty").touch()
    odd = copy_stored(1, tmp_path).rename(tmp_path / "100% #1.evertag")
    assert [path for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "absent"] if is_database(path)] == [odd]


@pytest.mark.parametrize(
    ("place", "source"),
    [
        ("mail/may.csv, row 7", "may.csv"),
        ("Smith, John.pdf, page 2", "Smith, John.pdf"),
        (r"C:\notes\a.txt", "a.txt"),
        ("notes, line 3", "notes"),
        ("", ""),
    ],
)
def test_a_source_is_the_name_of_a_file(place, source):
    assert source_of(place) == source


def test_a_file_that_is_added_again_adds_no_occurrences_and_a_removed_one_leaves_no_trace(tmp_path):
    def lines(name, *texts):
        return [Document(text, place=f"{name}, line {number}") for number, text in enumerate(texts, 1)]

    with closing(Database(tmp_path / "p.evertag")) as database:
        records = Records(database, [])
        for name in ("a.txt", "folder/a.txt"):
            records.add_texts(lines(name, "Thanks.", "Mira took zinc.", "Thanks."))
        records.add_texts(lines("b.txt", "Thanks."))
        assert [number for number, _ in records.sentences.occurrences()] == [1, 2, 1, 1]
        records.sentences.remove("a.txt")
        assert [(one.text, one.place) for _, one in records.sentences.occurrences()] == [("Thanks.", "b.txt, line 1")]
        records.add_texts(lines("c.txt", "Kenji waits."))
        assert (len(records.sentences), records.sentences.find("Kenji waits.")) == (2, 3)
    assert b"zinc" not in database.path.read_bytes()
