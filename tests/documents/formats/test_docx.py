import shutil
import subprocess
from pathlib import Path

import pytest
from planted_documents import (
    KEPT,
    make_docx,
    pack,
    paragraph,
    plant,
    read_back,
    read_records,
    read_text,
    remove,
    run,
    unpack,
)

from evertag.documents.formats.pictures import BLANK_PICTURE
from evertag.documents.passages import Hint
from evertag.errors import EvertagError

FILES = Path(__file__).parent / "files"
NAME = "Anna Bergman"


def test_the_text_is_what_the_page_shows_with_its_changes_accepted():
    text = read_text("a.docx", plant("docx", [NAME]))
    assert text.startswith(f"The file of {NAME}\n\n{NAME} called {KEPT}.\n\n{NAME} was kind.\n\n")
    assert text.endswith(f"Said {NAME}.\n\nPrinted for {NAME}")
    assert not any(aside in text for aside in ("rude", "Ask", "HYPERLINK", "firm.example"))


def test_authors_are_known_for_names():
    passages = read_records("a.docx", plant("docx", [NAME]))[0].passages
    assert {passage.label for passage in passages if passage.hint is Hint.NAME} == {
        "author",
        "creator",
        "lastModifiedBy",
    }


def test_a_name_that_a_tracked_change_corrected_is_whole_in_both_readings():
    body = f"<w:p>{run('Ask Anna ')}<w:del>{run('Berg', 'delText')}</w:del><w:ins>{run('Holm')}</w:ins>{run('.')}</w:p>"
    copy = remove("a.docx", make_docx(body), "Anna (Berg|Holm)")
    assert [passage.text for passage in read_records("a.docx", copy)[0].passages] == ["Ask [PER].", "Ask [PER]."]


def test_tabs_breaks_and_raised_marks_part_words():
    mark = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2</w:t></w:r>'
    stops = '<w:pPr><w:tabs><w:tab w:pos="9"/></w:tabs></w:pPr>'
    body = (
        f"<w:p>{stops}{run('Berg')}{mark}<w:r><w:tab/><w:t>4 m</w:t></w:r>{mark}<w:r><w:br/><w:t>Oslo</w:t></w:r></w:p>"
    )
    assert read_text("a.docx", make_docx(body)) == "Berg 2\t4 m2\nOslo"


def test_a_text_box_is_read_once_and_removed_from_both_of_its_copies():
    box = f"<w:txbxContent>{paragraph(NAME)}</w:txbxContent>"
    copies = f'<AlternateContent xmlns="urn:mc"><Choice>{box}</Choice><Fallback>{box}</Fallback></AlternateContent>'
    content = make_docx(f"<w:p>{run('Before')}<w:r>{copies}</w:r>{run(' and after.')}</w:p>")
    assert read_text("a.docx", content) == f"Before and after.\n\n{NAME}"
    assert b"Anna" not in unpack(remove("a.docx", content, NAME))["word/document.xml"]


def test_parts_with_nothing_to_remove_are_byte_for_byte_the_same():
    content = (FILES / "libreoffice.docx").read_bytes()
    before = unpack(content)
    after = unpack(remove("a.docx", content, "Ingrid Solheim"))
    assert list(after) == list(before)
    assert [name for name in before if after[name] != before[name]] == ["word/footnotes.xml"]


def test_the_formats_own_words_are_neither_changed_nor_read_back():
    content = (FILES / "libreoffice.docx").read_bytes()
    words = "Roman|Liberation|LibreOffice|Arial|microsoft|openxmlformats"
    assert unpack(remove("a.docx", content, words)) == unpack(content)
    assert not any(word in read_back("a.docx", content)[0] for word in words.split("|"))


def test_a_copy_has_no_thumbnail_and_no_initials_of_a_removed_author():
    members = unpack(remove("a.docx", plant("docx", [NAME]), NAME))
    assert not any("thumbnail" in name or b"thumbnail" in member for name, member in members.items())
    assert b"QZ" not in members["word/comments.xml"]


def test_what_cannot_be_read_is_named_and_can_be_dropped():
    members = {
        "word/media/image1.jpeg": b"\xff\xd8\xff scan",
        "word/vbaProject.bin": b"macros",
        "word/embeddings/oleObject1.bin": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    }
    content = make_docx(paragraph("Text."), links=[("vbaProject", "vbaProject.bin")], members=members)
    unreadable = [part for record in read_records("a.docx", content) for part in record.unreadable]
    assert [(part.place.part, part.picture, part.main) for part in unreadable] == [
        ("word/media/image1.jpeg", True, False),
        ("word/vbaProject.bin", False, False),
        ("word/embeddings/oleObject1.bin", False, False),
    ]
    assert read_back("a.docx", remove("a.docx", content, NAME))[1] == unreadable

    copy = remove("a.docx", content, NAME, drop=True)

    assert read_back("a.docx", copy)[1] == []
    assert unpack(copy)["word/media/image1.jpeg"] == BLANK_PICTURE
    assert b"vbaProject" not in unpack(copy)["word/_rels/document.xml.rels"]


def test_an_entity_is_not_fetched_or_expanded(tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    members = unpack(make_docx(paragraph("&x;")))
    declaration = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{(tmp_path / "secret.txt").as_uri()}">]>'
    members["word/document.xml"] = declaration.encode() + members["word/document.xml"]
    for read in (read_text, read_back):
        with pytest.raises(EvertagError, match="declares a document type"):
            read("a.docx", pack(members))


def test_a_file_with_a_password_is_called_encrypted():
    with pytest.raises(EvertagError, match=r"a\.docx: is encrypted"):
        read_text("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_opens_the_copies(tmp_path):
    originals = {"planted": plant("docx", [NAME]), "report": (FILES / "libreoffice.docx").read_bytes()}
    for stem, content in originals.items():
        (tmp_path / f"{stem}.docx").write_bytes(remove("a.docx", content, "(?i)Anna|Bergman", drop=True))
    options = [f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to", "txt"]
    subprocess.run(["soffice", *options, "planted.docx", "report.docx"], cwd=tmp_path, check=True, capture_output=True)
    for stem in originals:
        text = (tmp_path / f"{stem}.txt").read_text(encoding="utf-8")
        assert "[PER] [PER]" in text
        assert "Anna" not in text
