"""Files that LibreOffice and Chromium made of `files/report.txt`, by `benchmarks/document_files.py`.

They have two justified columns, hyphenation, footnotes, a table and a running head.
"""

import re
from pathlib import Path

import pytest
from planted_documents import everything_in, read_back, read_records, read_text, remove

from evertag.text.cleaning import clean

FILES = Path(__file__).parent / "files"
SENTENCES = (FILES / "report.txt").read_text(encoding="utf-8").splitlines()
PDFS = ["libreoffice.pdf", "chromium.pdf"]


@pytest.mark.parametrize("name", [*PDFS, "libreoffice.docx"])
def test_every_sentence_is_whole_each_time(name):
    text = clean(read_text(name, (FILES / name).read_bytes())).text
    paragraphs = "\n".join(" ".join(paragraph.split()) for paragraph in re.split(r"\n\n|\t", text))
    assert {sentence: paragraphs.count(sentence) for sentence in SENTENCES} == dict.fromkeys(SENTENCES, 4)
    assert "Collected short articles" in paragraphs.splitlines()


@pytest.mark.parametrize("name", PDFS)
def test_a_paragraph_goes_on_past_the_end_of_a_column_or_page(name):
    passages = read_records(name, (FILES / name).read_bytes())[0].passages
    assert any(passage.joint == "\n" for passage in passages)
    assert {passage.place.page for passage in passages if passage.main} == {1, 2}


@pytest.mark.parametrize("name", PDFS)
def test_a_copy_keeps_the_other_words_and_can_be_read_again(name):
    copy = remove(name, (FILES / name).read_bytes(), r"Anna|Berg[-‐\u00ad\n]*man")
    text, unreadable = read_back(name, copy)
    assert unreadable == []
    assert not re.search("Anna|Berg", text + everything_in(name, copy))
    assert "harbour" in clean(read_text(name, copy)).text
