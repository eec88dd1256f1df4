"""`evertag redact` and `Tagger.redact_files`: columns, folders, the report, and what is refused."""

import base64
import csv
import json
import os
import random
import textwrap
from email.message import EmailMessage

import planted_documents
import pytest

import evertag
from evertag.tagging.predictor import Predictor


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in sorted(folder.rglob("*")) if path.is_file()}


@pytest.mark.parametrize(("encoding", "mark"), [("utf-8", ""), ("utf-16-be", "\ufeff"), ("cp1252", "")])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Call Zoë \r\n\r\n  café\rZoë, Zoë"),
        ("a.jsonl", '{"n":1.50,"text" : "Zoë \\"é\\"", "x":[1e3]}\r\n\r\n{"text": null}\n"Zoë"\n{"a":{"b":"Zoë"}}'),
        ("a.json", '[{"tokens": ["Hi", "Zoë"], "n": [1, 2]}]'),
        ("a.csv", 'Tickets\r\nid;text;n\r\n"007";"Zoë; ""é""\nZoë";1,50\r\n;;\r\n2;Zoë;=A1\r\n3\r\n'),
        ("a.tsv", 'id\ttext\n1\t"Zoë" said é\n'),
    ],
    ids=range(5),
)
def test_every_other_byte_stays(redact, save, name, content, encoding, mark):
    path = save(name, (mark + content).encode(encoding))
    assert redact(path, "--out", path.with_stem("out")).code == 0
    assert path.with_stem("out").read_bytes() == (mark + content.replace("Zoë", "[PER]")).encode(encoding)


def test_standard_input_and_the_counts(redact):
    lines = "Zoë of Oslo Bank\nAnna Bergman met Zoë, a@post.example\n"
    result = redact("--numbered", stdin=lines)
    assert result.out == "[PER_1] of [ORG_1]\n[PER_2] met [PER_1], [EMAIL_1]\n"
    assert result.err == "Removed 3 PER, 1 ORG, 1 EMAIL.\n"
    said = redact("--types", "PER,ORG", stdin=lines).err
    assert said == "Removed 3 PER, 1 ORG.\nLeft 1 EMAIL, which --types does not name.\n"


def test_a_heading_says_what_its_column_holds(redact, save):
    path = save("a.csv", "id,last_name,phoneNumber,cvv,count\n1,Young,4673395,737,7654321\n2,Szabo,91234567,123,737\n")
    assert redact(path).out.splitlines()[1:] == ["1,[PER],[PHONE],[SECRET],7654321", "2,[PER],[PHONE],[SECRET],737"]


def test_text_columns_narrow_the_search_and_not_the_removal(redact, save):
    path = save("a.csv", "body,reply,agent\nAnna Bergman called,Ask Zoë,Thomas Lindgren for Bergman a@post.example\n")
    result = redact(path, "--text-column", "body", "--text-column", "2")
    assert result.out.splitlines()[1] == "[PER] called,Ask [PER],Thomas Lindgren for [PER] [EMAIL]"
    assert redact(path, "--text-column", "nothing").code == 2


def test_the_model_reads_no_text_twice_and_no_number(foreign_model, save, monkeypatch):
    monkeypatch.setattr("evertag.redaction.stores.MAX_IN_MEMORY", 16)
    monkeypatch.setattr("evertag.redaction.units._BATCH_UNITS", 50)
    rows = [f"{i},so Mira took {'so ' * (i % 30)}we,{i}.5" for i in range(200)]
    path = save("a.csv", "\n".join(["id,note,sum", *rows]))
    read = []
    tag = Predictor.tag

    def spy(self, documents, wanted):
        return tag(self, (read.append(document.text) or document for document in documents), wanted)

    monkeypatch.setattr(Predictor, "tag", spy)
    assert evertag.load(foreign_model).redact_files(path, path.with_stem("out")) == {"PERSON": 200}
    assert sorted(read) == sorted({row.split(",")[1] for row in rows})


def test_a_folder_has_one_numbering_and_loses_the_names_of_files_too(ruled, save, tmp_path):
    save("in/Anna_Bergman/bergman notes.txt", "Zoë met Lindgren.")
    save("in/Anna_Bergman/z.txt", "Thomas Lindgren left [PER_1].")
    save("in/Zoë.txt", "Bergman")
    assert ruled.redact_files(tmp_path / "in", tmp_path / "out", numbered=True) == {"PER": 7}
    assert files_in(tmp_path / "out") == {
        "[PER_2].txt": "[PER_4]",
        "[PER_4]/[PER_4] notes.txt": "[PER_2] met [PER_3].",
        "[PER_4]/z.txt": "[PER_3] left [PER_1].",
    }


def test_files_whose_names_become_the_same_are_kept_apart(redact, save, tmp_path):
    paths = [save("Anna Bergman.txt", "1"), save("Zoë.txt", "2"), save("b/Zoë.txt", "3")]
    assert redact(*paths, "--out", tmp_path / "out").code == 0
    assert files_in(tmp_path / "out") == {"[PER].txt": "1", "[PER] (2).txt": "2", "[PER] (3).txt": "3"}


def test_one_unsafe_file_does_not_stop_the_others(ruled, redact, save, tmp_path):
    save("in/a.txt", "Zoë")
    save("in/scan.png", b"\x89PNG\r\n")
    result = redact(tmp_path / "in", "--out", tmp_path / "out")
    assert (result.code, files_in(tmp_path / "out")) == (2, {"a.txt": "[PER]"})
    assert "1 file of 2 got no copy" in result.err
    with pytest.warns(evertag.EvertagWarning), pytest.raises(evertag.EvertagError, match=r"scan\.png"):
        ruled.redact_files(tmp_path / "in", tmp_path / "again")


def test_an_unknown_attachment_is_refused_or_dropped(redact, save, tmp_path):
    message = EmailMessage()
    message["Subject"] = "Hello"
    message.set_content("Zoë sends this.")
    message.add_attachment(b"\0\1Zo\xeb", maintype="application", subtype="octet-stream", filename="data.bin")
    path = save("a.eml", message.as_bytes())
    out = tmp_path / "out.eml"
    for options in ([], ["--keep-pictures"]):
        refused = redact(path, "--out", out, *options)
        assert (refused.code, out.exists()) == (2, False)
        assert "a.eml, part 3: is of a kind that cannot be read" in refused.err
        assert "--drop-unreadable" in refused.err
    assert "Dropped 1 part" in redact(path, "--out", out, "--drop-unreadable").err
    assert "Zo" not in planted_documents.everything_in(out.name, out.read_bytes())


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_the_report(redact, save, tmp_path, suffix):
    path = save("a.txt", "Will Brown came.\nBrown will see Szabo about 12345678.\nSzabo will.")
    report = tmp_path / f"report.{suffix}"
    assert redact(path, "--report", report).code == 0
    text = report.read_text(encoding="utf-8-sig")
    readers = {
        "csv": csv.DictReader,
        "json": lambda lines: json.loads(text),
        "jsonl": lambda lines: map(json.loads, lines),
    }
    rows = list(readers[suffix](text.splitlines()))
    assert [(row["action"], row["place"], row["text"]) for row in rows] == [
        ("removed", "line 1", "Will Brown"),
        ("removed", "line 2", "Brown"),
        ("near miss", "line 2", "will"),
        ("near miss", "line 2", "Szabo"),
        ("near miss", "line 2", "12345678"),
    ]
    assert (rows[0]["file"], rows[0]["marker"], rows[0]["context"]) == (str(path), "[PER]", "Will Brown came.")
    if os.name == "posix":
        assert report.stat().st_mode & 0o777 == 0o600


def test_what_would_lose_or_leak_is_refused_before_anything_is_written(redact, save, tmp_path):
    text = save("in/a.txt", "Zoë")
    other = save("other.txt", "mine")
    letter = save("a.docx", planted_documents.make_docx(planted_documents.paragraph("Zoë")))
    folder = text.parent
    before = sorted(tmp_path.rglob("*"))
    for arguments, said in (
        ([save("a.conll", "Zoë B-PER\n")], "cannot be given back"),
        ([letter], "--out new.docx"),
        ([letter, "--out", tmp_path / "b.pdf"], "of the same kind"),
        ([text, "--out", other], "--overwrite"),
        ([text, "--report", text, "--overwrite"], "both the input and the output"),
        ([text, "--out", folder, "--overwrite"], "both the input and the output"),
        ([folder], "Name a folder"),
        ([folder, "--out", other], "Name a folder"),
        ([folder, "--out", folder / "shared"], "is being read"),
        ([folder, "--out", tmp_path / "out", "--report", tmp_path / "out" / "r.csv"], "holds the names"),
    ):
        result = redact(*arguments)
        assert (result.code, result.out, said in result.err) == (2, "", True), result.err
    assert sorted(tmp_path.rglob("*")) == sorted([*before, tmp_path / "a.conll"])
    assert (text.read_text(encoding="utf-8"), other.read_text()) == ("Zoë", "mine")


def test_a_private_key_goes_although_its_lines_are_read_apart(redact):
    body = base64.b64encode(random.Random(0).randbytes(200)).decode()
    kind = "PRIVATE KEY-----"
    out = redact(stdin="\n".join([f"-----BEGIN {kind}", *textwrap.wrap(body, 64), f"-----END {kind}"])).out
    assert out.splitlines()[1:-1] == ["[SECRET]"] * 5


def test_a_greeting_and_a_sign_off_on_lines_of_their_own(redact):
    assert redact(stdin="Ubul:\n\nIt went out.\n\nRegards,\n\nHope\n").out.count("[PER]") == 2
