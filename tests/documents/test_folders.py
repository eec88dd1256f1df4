"""Several paths, folders and archives: every record arrives once, and every file that does not is named."""

import csv
import gzip
import io
import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from evertag.annotations.reading import read
from evertag.documents.origins import split_pages
from evertag.documents.passages import Passage, Place, Record
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError, EvertagWarning
from evertag.files.limits import MAX_FILE_DEPTH

PICTURE = b"\x89PNG\r\n\x1a\n\0\0"
PROJECT = next((Path(__file__).parents[1] / "stored" / "project-v1").glob("*.evertag"))
needs_links = pytest.mark.skipif(os.name != "posix", reason="links and pipes are POSIX's")


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def found(source, **options):
    return [(Path(one.extra["file"]).name, one.text) for one in read_texts(source, **options)]


def records(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_a_text_file_is_a_document_in_a_folder_and_lines_on_its_own(write):
    named = write("b1\nb2", "c/deep/er/b.txt")
    folder = write("a1", "c/a.txt").parent
    assert found(folder) == [("a.txt", "a1"), ("b.txt", "b1\nb2")]
    assert found([named, folder / "a.txt"]) == [("b.txt", "b1"), ("b.txt", "b2"), ("a.txt", "a1")]
    assert found(folder, format="text") == [("a.txt", "a1"), ("b.txt", "b1"), ("b.txt", "b2")]


@pytest.mark.parametrize("text", ["%PDF-1.4 is a version", "GIF89a", '{"text": "a"}', "a\nb", ""])
def test_typed_text_is_never_taken_for_a_file(evertag_with_names, text):
    assert records(evertag_with_names("tag", "--text", text)) == [{"text": text, "entities": []}]


def test_a_text_column_is_for_the_sheets_among_the_files(write):
    write("id,a,b\n1,x,y\n", "c/a.csv")
    assert found(write("plain, text", "c/b.txt").parent, text_column="b") == [("a.csv", "y"), ("b.txt", "plain, text")]


def test_each_unread_file_is_named_and_the_others_are_done(write, evertag_with_names, tmp_path):
    write("Zoë", "c/a.txt")
    write(PICTURE, "c/b.png")
    write('{"text": "Oslo"}\n{broken\n', "c/c.jsonl")
    write(zipped({"in.txt": "Anna Berg", "bad.pdf": "%PDF-1.4 no more"}), "c/d.zip")
    write(b"PK\x03\x04 cut short", "c/e.docx")
    write("<a/>", "c/f.xml")
    result = evertag_with_names("tag", tmp_path / "c", "--out", out := tmp_path / "out.jsonl")
    assert [json.loads(line)["text"] for line in out.read_text("utf-8").splitlines()] == ["Zoë", "Oslo", "Anna Berg"]
    for said in ("b.png: is a picture", "c.jsonl, line 2", "first 1 record", "d.zip/bad.pdf", "e.docx", "f.xml: is of"):
        assert said in result.err
    assert (result.code, "5 files or parts could not be read" in result.err) == (2, True)


def test_python_warns_of_an_unread_file_and_raises_if_nothing_is_left(write):
    folder = write(PICTURE, "c/scan.png").parent
    with pytest.warns(EvertagWarning), pytest.raises(EvertagError, match=r"No text could be read.*scan\.png"):
        found(folder)
    write("a", "c/a.txt")
    with pytest.warns(EvertagWarning, match=r"scan\.png: is a picture"):
        assert found(folder) == [("a.txt", "a")]
    with pytest.raises(EvertagError, match="typo: cannot be read"):
        next(read_texts([folder, folder / "typo"]))


def test_litter_is_passed_over_and_hidden_files_are_told_of(write, evertag_with_names):
    for name in ("~$letter.docx", ".~lock.a.csv#", ".DS_Store", "Thumbs.db", ".git/config", ".private/notes.txt"):
        write("Oslo", f"c/{name}")
    result = evertag_with_names("tag", write("Zoë", "c/a.txt").parent)
    assert (result.code, [record["text"] for record in records(result)]) == (0, ["Zoë"])
    assert "hidden files were left out (1)" in result.err and ".private" in result.err


@needs_links
def test_links_in_a_circle_and_pipes_do_not_hang(write, evertag_with_names, tmp_path):
    folder = write("Zoë", "c/sub/a.txt").parents[1]
    (folder / "sub" / "loop").symlink_to(folder)
    (folder / "outside").symlink_to(tmp_path)
    (folder / "self.txt").symlink_to("self.txt")
    os.mkfifo(folder / "pipe.txt")
    result = evertag_with_names("tag", folder)
    assert (result.code, [record["text"] for record in records(result)]) == (2, ["Zoë"])
    assert all(said in result.err for said in ("outside: is a link", "self.txt: cannot be read", "pipe.txt: is a pipe"))
    assert "loop:" not in result.err


def test_results_in_the_folder_are_not_read_again(write, evertag_with_names):
    folder = write("Zoë", "c/a.txt").parent
    for name in ("t.csv", "t.csv", "u.csv"):
        result = evertag_with_names("tag", folder, "--out", folder / name)
        assert (result.code, len((folder / name).read_text("utf-8").splitlines())) == (0, 2)
    assert "t.csv: was written by `evertag tag`" in result.err


def test_archives_nest_up_to_a_limit(write):
    content = zipped({"a.txt": "deep"})
    for _ in range(3):
        content = zipped({"in.zip": content})
    assert [one.extra["file"][-26:] for one in read_texts(write(content, "a.zip"))] == ["in.zip/in.zip/in.zip/a.txt"]
    for _ in range(MAX_FILE_DEPTH):
        content = zipped({"in.zip": content})
    with pytest.warns(EvertagWarning), pytest.raises(EvertagError, match=f"limit of {MAX_FILE_DEPTH} archives"):
        found(write(content, "a.zip"))


def test_a_project_gives_its_text_and_is_never_opened_outside_sqlite(tmp_path, evertag_with_names, monkeypatch):
    project = shutil.copy(PROJECT, tmp_path)
    monkeypatch.setattr("evertag.files.sources.Source.chunks", lambda _: pytest.fail("that drops SQLite's locks"))
    tagged = records(evertag_with_names("tag", project))
    answered = {document.text for document in read(project)}
    assert answered and answered <= {record["text"] for record in tagged}


def test_progress_adds_up_to_the_size_of_the_files(write):
    sizes = [write(content, f"c/{name}").stat().st_size for name, content in (("a.txt", "ab"), ("b.csv", "text\nx\n"))]
    stages, done = [], []
    found(write("", "c/c.txt").parent, progress=lambda *stage: stages.append(stage) or done.append)
    assert (stages, sum(done)) == ([("Reading 3 files", sum(sizes))], sum(sizes))


@pytest.mark.parametrize(
    ("first", "second", "joint", "expected"),
    [
        ("It was Anna", "Berg who came.", "\n", ["It was Anna\nBerg", "who came."]),
        ("She took amoxi-", "cillin daily.", "\n", ["She took amoxi-\ncillin", "daily."]),
        ("It was the", "Oslo office.", "\n", ["It was the", "Oslo office."]),
        ("Yours, Anna", "Berg Street", "\n\n", ["Yours, Anna", "Berg Street"]),
    ],
)
def test_a_name_that_runs_over_a_page_stays_whole(first, second, joint, expected):
    pages = [Passage(text, Place("a", page=n), main=True, joint=joint) for n, text in enumerate((first, second), 1)]
    documents = list(split_pages(Record(Place("a"), pages), whole=False))
    assert [(one.extra["page"], one.text) for one in documents] == list(enumerate(expected, 1))


def save_as(kind, texts):
    if kind == "csv":
        csv.writer(saved := io.StringIO()).writerows([("id", "text"), *enumerate(texts)])
        return saved.getvalue()
    if kind == "jsonl":
        return "".join(json.dumps({"text": text}) + "\n" for text in texts)
    return json.dumps([{"text": text} for text in texts], indent=1) if kind == "json" else texts[0]


@pytest.mark.parametrize("seed", range(12))
def test_no_record_is_lost_in_any_tree(write, evertag_with_names, tmp_path, seed):
    chance = random.Random(seed)
    expected = []
    broken = []

    def make_tree(depth):
        files = {}
        for _ in range(chance.randint(2, 4)):
            stem = f"f{chance.getrandbits(40):x}"
            kind = chance.choice(["txt", "csv", "jsonl", "json", "html", "bad", *["zip", "folder"] * bool(depth)])
            if kind == "zip":
                files[f"{stem}.zip"] = zipped(make_tree(depth - 1))
            elif kind == "folder":
                files |= {f"{stem}/{name}": content for name, content in make_tree(depth - 1).items()}
            elif kind == "bad":
                broken.append(stem)
                files[f"{stem}.{chance.choice(['pdf', 'docx', 'png', 'txt', 'zip', 'xlsx'])}"] = b"\x80\0\xff" * 9
            else:
                n = 1 if kind in ("txt", "html") else chance.randint(1, 5)
                texts = [f'Zoë said, "{stem} is no {i}"; so?' for i in range(n)]
                expected.extend((stem, text) for text in texts)
                content = save_as(kind, texts).encode()
                packed = chance.random() < 0.2
                files[f"{stem}.{kind}" + ".gz" * packed] = gzip.compress(content) if packed else content
        return files

    for name, content in ({"first.txt": b"Zo\xc3\xab"} | make_tree(2)).items():
        write(content, f"c/{name}")
    for rows, column in (("documents", "text"), ("mentions", "sentence")):
        result = evertag_with_names("tag", tmp_path / "c", "--rows", rows, "--format", "csv")
        table = [(Path(row["file"]).name.split(".")[0], row[column]) for row in csv.DictReader(io.StringIO(result.out))]
        assert sorted(table) == sorted([("first", "Zoë"), *expected])
        assert result.code == (2 if broken else 0)
        assert [stem for stem in broken if stem not in result.err] == []
