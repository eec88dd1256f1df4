import subprocess
import sys
from html.parser import HTMLParser
from itertools import islice, repeat

import shell

import evertag
from evertag import Document, Entity
from evertag.evaluation.agreement import compare
from evertag.evaluation.render import diff_page, fragment, page

SCRIPT = "<script>alert(1)</script>"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.marks = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.marks += [dict(attrs)] * (tag == "mark")

    def handle_data(self, data):
        if self.tags and self.tags[-1] != "style" and data.strip():
            self.texts.append(data)


def test_offsets_are_code_points():
    document = Document("💊 folic acid & tea", (Entity(2, 12, "DRUG", score=0.984),))
    assert Parsed(fragment([document])).texts == ["💊 ", "folic acid", "DRUG", "0.98", " & tea"]


def test_markup_in_texts_types_and_model_names_stays_text():
    old, new = Document(SCRIPT * 2), Document(SCRIPT * 2, (Entity(0, len(SCRIPT), SCRIPT),))
    difference = diff_page(compare([(old, old, new)], ["<img>"], [SCRIPT]), old_name=SCRIPT, new_name="<img>")
    for html in (fragment([new]), "".join(page([new])), difference):
        parsed = Parsed(html)
        assert not {"script", "img"} & set(parsed.tags)
        assert parsed.texts.count(SCRIPT) >= 3


def test_the_command_and_a_notebook_show_the_same_paragraph(second_model):
    text = f"Mira took folic acid in Oslo {SCRIPT}"
    entities = evertag.load(second_model).tag(text)
    shown = entities._repr_html_()
    assert len(Parsed(shown).marks) == len(entities) > 0
    paragraph = shown[shown.index("<p ") : shown.index("</p>")]
    assert paragraph in shell.run("tag", second_model, "--text", text, "--format", "html").out


def test_a_page_is_streamed_and_can_always_be_written():
    head, first = islice(page(repeat(Document("a\ud800\x1b[2J"))), 2)
    assert 'charset="utf-8"' in head
    assert "a\ufffd\ufffd[2J" in first


def test_a_dozen_types_get_a_colour_each_and_keep_it():
    names = ["AB", "BA", *(f"T{i}" for i in range(10))]
    marks = Parsed("".join(page(Document("x", (Entity(0, 1, name),)) for name in names * 2))).marks
    assert len({mark["style"] for mark in marks}) == 12
    assert marks[:12] == marks[12:]


def test_the_difference_has_counts_a_caution_and_only_changed_sentences():
    mira, oslo = Entity(0, 4, "PERSON"), Entity(5, 9, "CITY")
    same, both, one = Document("Kenji", (mira,)), Document("Mira Oslo", (mira, oslo)), Document("Mira Oslo", (mira,))
    agreement = compare([(same, same, same)] * 4 + [(both, both, one)], ["PERSON", "CITY"], [])
    parsed = Parsed(diff_page(agreement, old_name="old", new_name="new"))
    text = "|".join(parsed.texts)
    assert "PERSON|5|0|0|0|0|0|0.0%|CITY|0|0|1|0|0|0|unverified" in text
    assert "Agreement is not accuracy" in text
    assert text.endswith("old|new|Mira|PERSON|Oslo|CITY|Mira|PERSON| Oslo")
    assert ["et-same" in mark["class"] for mark in parsed.marks[-3:]] == [True, False, True]


def test_rendering_and_the_serve_command_load_neither_pytorch_nor_fastapi():
    imports = "import sys, evertag.evaluation.render, evertag.cli.commands.serve"
    code = f"{imports}; print({{'torch', 'fastapi'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
