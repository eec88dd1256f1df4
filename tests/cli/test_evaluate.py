import json
from html.parser import HTMLParser

import pytest
import tiny
from shell import run, write

import evertag
from evertag import Document, Entity

HOSTILE = "<script>[red]\x1b"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data.strip() and f"{data.strip()}|"


@pytest.fixture(scope="module")
def data(second_model, tmp_path_factory):
    """The model's own answers, with its people called cities and a word that it cannot know called a drug."""
    tagged = evertag.load(second_model).tag_documents(tiny.corpus(["DRUG"], n=20, seed=5))
    renamed = [[Entity(e.start, e.end, e.type.replace("PERSON", "CITY")) for e in d.entities] for d in tagged]
    documents = [
        Document(d.text, tuple(own)) for d, own in zip(tiny.corpus(["DRUG"], n=20, seed=5), renamed, strict=True)
    ]
    documents.append(Document(f"so the then we {HOSTILE}", (Entity(0, 2, "PERSON"), Entity(3, 6, "DRUG"))))
    return write(tmp_path_factory.mktemp("errors") / "test.jsonl", documents)


def test_json_only_gains_fields_and_agrees_with_python(second_model, data):
    plain = json.loads(run("evaluate", second_model, data, "--json").out)
    full = json.loads(run("evaluate", second_model, data, "--errors", "--format", "json").out)
    mistakes, confusion = full.pop("mistakes"), full.pop("confusion")
    assert full == plain
    assert mistakes == [m.to_dict() for m in evertag.load(second_model).evaluate(evertag.read(data)).mistakes]
    assert confusion["CITY"]["taken_for"] == {"PERSON": sum(m["kind"] == "wrong_type" for m in mistakes)}


def test_the_terminal_shows_each_mistake_in_its_place(second_model, data):
    shown = run("evaluate", second_model, data, "--errors").out
    assert shown.startswith(run("evaluate", second_model, data).out)
    assert '1 × DRUG "the"\n      so [the] then we <script>[red]\\x1b (' in shown and "line 21)" in shown
    assert "Taken for" in shown and shown.index("Wrong type: ") < shown.index("Missed: 2")
    assert '", found as PERSON "' in shown


def test_the_page_is_self_contained_and_text_stays_text(second_model, data):
    page = Page(run("evaluate", second_model, data, "--errors", "--format", "html").out)
    assert "script" not in page.tags and all(link.startswith("#") for link in page.links)
    assert "Annotated|so|the|DRUG|then we <script>[red]\ufffd|" in page.text
    assert "|CITY|DRUG|PERSON|Wrong boundary|Missed|" in page.text and "Missed: 2|" in page.text


@pytest.mark.parametrize("flags", [("--format", "pdf"), ("--format", "html", "--json")])
def test_a_bad_format_is_refused(second_model, data, flags):
    result = run("evaluate", second_model, data, *flags)
    assert result.code == 2 and "--format" in result.err
