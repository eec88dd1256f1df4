"""Lists of terms as people have them."""

import json

import pytest
from openpyxl import Workbook

from evertag import EvertagError, EvertagWarning
from evertag.rules.gathering import gather_rules
from evertag.rules.term_lists import read_terms


@pytest.mark.filterwarnings("ignore:.*taken for")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Café, large\r\n\r\n 1200 \r\n".encode("utf-16")),
        ("a.csv", b'"Caf\xc3\xa9, large"\n1200\n'),
        ("a.csv", "Our range\n\nProduct name;Price\nCafé, large;2,50\n;\n1200;3\nTotal;5,50\n".encode("utf-8-sig")),
        ("a.tsv", "TERMS\tnote\nCafé, large\thot\n1200\tcold\n".encode()),
        ("a.xlsx", [["Product", "Price"], ["Café, large", 2.5], [], [1200, 3]]),
    ],
)
def test_lists_as_people_save_them(tmp_path, name, content):
    if isinstance(content, bytes):
        (tmp_path / name).write_bytes(content)
    else:
        book = Workbook()
        for row in content:
            book.active.append(row)
        book.save(tmp_path / name)
    assert read_terms(tmp_path / name, "PRODUCT") == ["Café, large", "1200"]


def test_a_first_row_that_may_be_a_heading_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("Artikel,Preis\nLampe,3\n")
    with pytest.warns(EvertagWarning, match="Artikel.* was taken for a term"):
        assert read_terms(tmp_path / "a.csv", "PRODUCT") == ["Artikel", "Lampe"]
    with pytest.raises(EvertagError, match="list is empty"):
        gather_rules(terms={"X": [" "]}, patterns=None, never=None)


def read(tmp_path, name, content, type_name="TOOL"):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return gather_rules(terms={type_name: tmp_path / name}, patterns=None, never=None)[type_name]


@pytest.mark.filterwarnings("ignore:.*taken for")
@pytest.mark.parametrize("odd", ["string", "Pattern", "label", "Name", "term", "tools"])
@pytest.mark.parametrize(
    "sheet",
    [
        "rope\ntwine\n{}\nwire\n",
        "title,maker\nrope,Norn\ntwine,Norn\n{},Vell\nwire,Vell\n",
        "term\nrope\ntwine\n\n{}\nwire",
        "rope,\ntwine,\n{},cotton\nwire,\n",
    ],
)
def test_a_term_that_reads_like_a_heading_loses_no_row(tmp_path, sheet, odd):
    assert read(tmp_path, "a.csv", sheet.format(odd)).terms == ("rope", "twine", odd, "wire")


@pytest.mark.filterwarnings("ignore:.*taken for", "ignore:.*its own label")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "# Our tools\nhack saw=>Hacksaw\n  jigsaw => Jig saw \nfile=>\n"),
        ("a.csv", "term,name\nhack saw,Hacksaw\njigsaw,Jig saw\nfile,\n"),
        ("a.csv", "Our tools\n\nID;Clean name;Keyword\n1;Hacksaw;hack saw\n2;Jig saw;jigsaw\n3;;file\n"),
        ("a.csv", "Wording,,Stock\nTerm,Name,Left\nhack saw,Hacksaw,1\njigsaw,Jig saw,2\nfile,,3\n"),
        ("a.tsv", "Tool\tPrice\tCanonical\nhack saw\t3\tHacksaw\njigsaw\t4\tJig saw\nfile\t1\n"),
        (
            "a.jsonl",
            '{"label": "TOOL", "pattern": "hack saw", "id": "Hacksaw"}\n{"label": "FIRM", "pattern": [{"POS": "X"}]}\n'
            '{"label": "tool", "pattern": [{"lower": "jigsaw"}], "id": "Jig saw"}\n'
            '{"label": "TOOL", "pattern": "file"}',
        ),
        ("a.txt", '[{"term": "hack saw", "name": "Hacksaw"}, {"term": "jigsaw", "name": "Jig saw"}, "file"]'),
    ],
)
def test_clean_names(tmp_path, name, content):
    rules = read(tmp_path, name, content)
    assert rules.terms == ("hack saw", "jigsaw", "file")
    assert dict(rules.names) == {"hack saw": "Hacksaw", "jigsaw": "Jig saw"}


@pytest.mark.filterwarnings("ignore:.*taken for")
def test_a_name_is_a_term_beside_its_aliases(tmp_path):
    rules = read(tmp_path, "a.csv", "Name,Aliases\nHacksaw,hack saw|metal saw\nFile,\n")
    assert dict(rules.names) == {"Hacksaw": "Hacksaw", "hack saw": "Hacksaw", "metal saw": "Hacksaw", "File": "File"}


@pytest.mark.parametrize(
    ("tokens", "terms"),
    [
        ([{"ORTH": "Allen"}, {"TEXT": "key"}], ["Allen key"]),
        ([{"TEXT": "Allen"}, {"LOWER": {"IN": ["key", "keys"]}}], ["allen key", "allen keys"]),
        ([{"LOWER": "t"}, {"ORTH": "-", "OP": "?"}, {"LOWER": "square"}], ["t-square", "t square"]),
        ([{"LOWER": "a"}, {"IS_PUNCT": True}, {"LOWER": "b"}], ["a-b", "a / b", "a , b", "a . b"]),
    ],
)
def test_spacy_token_patterns_are_spelled_out(tmp_path, tokens, terms):
    assert list(read(tmp_path, "a.jsonl", json.dumps({"label": "KIT", "pattern": tokens})).terms) == terms


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('"saw"\n{"pattern": [{"LEMMA": "saw"}]}', "line 2: .*LEMMA.* is no term"),
        ('{"pattern": [{"TEXT": {"REGEX": "a+"}}]}', "as a --pattern"),
        ('{"pattern": [{"LOWER": "a", "OP": "+"}]}', "is no term"),
        ('{"pattern": ["saw"]}', "is no term"),
        ('{"saw": ["hacksaw"]}', "line 1: this is no term"),
        ('{"label": "A", "pattern": "a"}\n{"label": "B", "pattern": "b"}', "A, B.*none for TOOL"),
        (json.dumps({"pattern": [{"LOWER": {"IN": list("abcdefghij")}}] * 30}), "over 10,000 terms"),
        ('{"pattern": "saw"', "line 1"),
    ],
)
def test_json_that_lists_no_terms_is_refused(tmp_path, content, message):
    with pytest.raises(EvertagError, match=message):
        read(tmp_path, "a.jsonl", content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"label": "TOOL", "pattern": "a"}\n{"label": "B", "pattern": "b"}', "not the 1 other"),
        ("saw\ni-saw, i saw => saw", "line 2: .*taken for one term"),
        ("saw=>A\nsaw=>B", "two names. It keeps 'A'"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, message):
    with pytest.warns(EvertagWarning, match=message):
        read(tmp_path, "a.txt", content)
