"""Faults that users of other NER tools have met."""

import socket

import pytest

from evertag.annotations.checks import name_clashes, read_checked
from evertag.errors import EvertagError


def column(tags):
    return "".join(f"w{'abcdefgh'[i]} {tag}\n" for i, tag in enumerate(tags.split()))


def record(text, *spans):
    keys = ("start", "end", "type", "text")
    return {"text": text, "entities": [dict(zip(keys, span, strict=False)) for span in spans]}


def test_iob1_has_b_only_between_neighbours(load):
    result = load(column("I-LOC I-LOC B-LOC"))
    assert result.found == [("wa wb", "LOC"), ("wc", "LOC")]
    assert not result.said


@pytest.mark.parametrize("tags", ["B-X E-X B-X E-X S-X", "B-X L-X B-X L-X U-X"])
def test_bioes_and_bilou(load, tags):
    assert load(column(tags)).found == [("wa wb", "X"), ("wc wd", "X"), ("we", "X")]


def test_io_names_stay_whole(load):
    assert load(column("ORG ORG O BRAND")).found == [("wa wb", "ORG"), ("wd", "BRAND")]
    assert load(column("E-MAIL O ORG")).found == [("wa", "E-MAIL"), ("wc", "ORG")]


@pytest.mark.parametrize(
    ("tag", "name"),
    [("B-drug-name", "drug-name"), ("person-actor", "person-actor"), ("location-road/railway",) * 2],
)
def test_hyphens_and_slashes_in_names(load, tag, name):
    assert load(column(f"O {tag}")).found == [("wb", name)]


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_a_hash_can_be_a_comment_or_a_word(load, gap):
    result = load(f"# id = 4\n#{gap}O\n#sale{gap}B-TAG\n")
    assert (result.texts, result.found) == (["# #sale"], [("#sale", "TAG")])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "content",
    [
        "Zoë B-PER\n’s O\n\nMálaga B-LOC\n",
        "Sentence;Word;Tag\n1;Zoë;B-PER\n1;’s;O\n2;Málaga;B-LOC\n",
        '{"text": "Zoë ’s", "label": [[0, 3, "PER"]]}\n{"text": "Málaga", "label": [[0, 6, "LOC"]]}\n',
    ],
)
def test_encodings_and_line_ends(load, encoding, line_end, content):
    result = load(content.replace("\n", line_end).encode(encoding))
    assert (result.texts, result.found) == (["Zoë ’s", "Málaga"], [("Zoë", "PER"), ("Málaga", "LOC")])
    assert result.documents == load(content).documents


def test_utf16_offsets_are_converted_aloud(load):
    result = load((record("💊 zinc now", (3, 7, "DRUG", "zinc")),))
    assert result.spans == [(2, 6)]
    assert "UTF-16" in result.said


def test_crlf_inside_a_text_is_two_characters(load):
    result = load((record("a\r\nb\r\nzinc", (6, 10, "DRUG")),))
    assert (result.found, result.said) == ([("zinc", "DRUG")], "")


def test_white_space_is_trimmed_and_counted(load):
    result = load((record("take zinc now", (4, 10, "DRUG")),) * 5)
    assert result.spans == [(5, 9)] * 5
    assert "trimmed to 5-9" in result.said
    assert "4 more" in result.said


def test_a_misaligned_span_is_kept_and_listed(load):
    result = load((record("fine"), record("take zinc", (6, 9, "DRUG"))), "a.jsonl")
    assert result.spans == [(6, 9)]
    assert "a.jsonl, line 2" in result.said
    assert "'zinc'" in result.said


def test_a_long_misaligned_span_shows_its_end(load):
    said = load((record("so " * 30 + "zinc", (0, 93, "DRUG")),)).said
    assert "so zin' (0-93)" in said
    assert said.endswith("so zinc'.")


def test_the_longest_span_wins_aloud(load):
    result = load((record("Oslo Bank", (0, 4, "LOC"), (0, 9, "ORG")),))
    assert result.found == [("Oslo Bank", "ORG")]
    assert "LOC 'Oslo' (0-4) overlaps ORG" in result.said


def test_gliner_counts_words_and_includes_the_end(load):
    assert load([{"tokenized_text": ["take", "zinc"], "ner": [[1, 1, "drug"]]}]).found == [("zinc", "drug")]
    with pytest.raises(EvertagError, match=r"line 2: .*5-9 is out of range"):
        load([{"tokenized_text": ["take", "zinc"], "ner": [[5, 9, "drug"]]}])


@pytest.mark.parametrize(
    "content", [({"tokens": ["take", "zinc"], "ner_tags": [0, 1]},), "take 0\nzinc 1\n", "word,tag\ntake,0\nzinc,1\n"]
)
def test_numbered_tags_need_names(load, content):
    with pytest.raises(EvertagError, match="--tag-names"):
        load(content)
    assert load(content, tag_names=["O", "B-DRUG"]).found == [("zinc", "DRUG")]


@pytest.mark.parametrize("spans", [[], [{"value": {"start": 0, "end": 4, "labels": ["DRUG"]}, "type": "labels"}]])
def test_a_label_studio_address_is_not_fetched(load, monkeypatch, spans):
    monkeypatch.setattr(socket, "socket", lambda *args, **kwargs: pytest.fail("a socket was opened"))
    with pytest.raises(EvertagError, match="address"):
        load([{"data": {"text": "https://files.invalid/a.txt"}, "annotations": [{"result": spans}]}])


def test_a_long_empty_tail_may_be_unvisited(load):
    marked, empty = {"text": "take zinc", "label": [[5, 9, "DRUG"]]}, {"text": "take iron", "label": []}
    assert "line 21: the last 500 records" in load((marked,) * 20 + (empty,) * 500).said
    assert not load(((marked,) + (empty,) * 25) * 20).said


def test_like_names_are_both_named_with_a_way_to_join_them(write):
    path = write("zinc B-Drug\n\niron B-DRUG\n\nsalt B-DRUG\n")
    [finding] = [f for f in read_checked(path).report.findings if f.kind == "similar-names"]
    assert "--rename Drug=DRUG" in finding.message
    assert list(read_checked(path, rename={"Drug": "DRUG"}).report.types) == ["DRUG"]
    [clash] = name_clashes(["PERSON", "DRUG", "ORG"], ["PER", "ORG", "LOC"])
    assert "--rename PERSON=PER" in clash.message
