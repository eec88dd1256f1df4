import csv
import io

import pytest

from evertag.errors import EvertagError

MIRA = (["Mira took folic acid ."], [("Mira", "PER"), ("folic acid", "DRUG")])
ROWS = [
    ("Mira", "NNP", "B-NP", "B-PER"),
    ("took", "VBD", "B-VP", "O"),
    ("folic", "JJ", "B-NP", "B-DRUG"),
    ("acid", "NN", "I-NP", "I-DRUG"),
    (".", ".", "O", "O"),
]


def rows(pattern):
    return "".join(pattern.format(n=n, w=w, p=p, c=c, t=t) + "\n" for n, (w, p, c, t) in enumerate(ROWS, 1))


@pytest.mark.parametrize(
    "content",
    [
        "-DOCSTART- -X- -X- O\n\n" + rows("{w} {p} {c} {t}"),
        "-DOCSTART- -X- O\n" + rows("{w} -X- _ {t}"),
        "# sent_id = 1\n# newdoc\n" + rows("{n}\t{w}\t{t}\t-\t-"),
        "# newdoc\n" + rows("{w} {t}"),
        rows("{t}\t{w}"),
        rows("{p} {w} {t} {c}"),
        rows("doc1 0 {n} {w} {p} {t}"),
        rows("  {w}    {t}  "),
        rows("{w}\t\t{t}\t") + "\t\n\n",
        rows("{w}\t{t}").replace("took\t", "took "),
        rows('"{w}"\t"{t}"'),
        rows("{w},{t}"),
        rows("{w}|{t}"),
        "word tag\n" + rows("{w} {t}"),
        "TOKEN\tPOS\tNER\n" + rows("{w}\t{p}\t{t}"),
        "word,tag,ner\n" + rows("{w},{p},{t}"),
        "sep=;\nMy annotations;;\n\n Sentence # ; WORD ; Tag \n" + rows("1; {w} ; {t} \n;;"),
        "Wort;Etikett\n" + rows("{w};{t}"),
        "Notes from the clinic\n\n" + rows("{w}\t{t}"),
        rows("{w} {t}").replace("B-", "b-").replace("I-", "i-").replace(" O", " o"),
        "Mira PER-B\ntook O\nfolic DRUG-B\nacid DRUG-I\n. O",
        "word,tag\n" + rows("{w},{t}").replace(",O", ","),
        "tokens,ner_tags\n['Mira' 'took' 'folic' 'acid' '.'],['B-PER' 'O' 'B-DRUG' 'I-DRUG' 'O']\n",
        "text,labels\nMira took folic acid .,B-PER O B-DRUG I-DRUG O\n",
        "text,label\nMira took folic acid .,\"[(0, 4, 'PER'), (10, 20, 'DRUG')]\"\n",
    ],
)
def test_layouts(load, content):
    result = load(content)
    assert (result.texts, result.found) == MIRA


def test_a_sentence_is_a_document_with_words_and_a_line(load):
    first, second = load(
        "in O\nOslo B-LOC\n\n\nNew York\tB-LOC\n".replace(" O", "\tO").replace(" B", "\tB"), "a"
    ).documents
    assert (first.words, first.types) == (((0, 2), (3, 7)), ("LOC",))
    assert (second.words, second.place.rpartition("/")[2]) == (((0, 8),), "a, line 5")


def test_kaggle_csv(load):
    result = load(
        'Sentence #,Word,POS,Tag\nSentence: 1,None,NN,O\n,",",",",O\n,NA,NN,B-geo\n,"""",``,O\nSentence: 2,null,NN,O\n'
    )
    assert (result.texts, result.found) == (['None , NA "', "null"], [("NA", "geo")])


@pytest.mark.parametrize("header", ["", "word\ttag\n"])
@pytest.mark.parametrize("mark", ['"', '""""'])
def test_a_quotation_mark_is_a_word_in_tsv(load, header, mark):
    assert load(f"{header}{mark}\tO\nOslo\tB-LOC\n{mark}\tO\n").texts == ['" Oslo "']


def test_one_sentence_number_spelled_several_ways(load):
    assert load("Sentence #,Wort,Tag\n1,in,O\n1.0,old,O\n１,Oslo,B-LOC\n2,go,O\n").texts == ["in old Oslo", "go"]


def test_an_unnamed_column_can_number_the_sentences(load):
    assert load("s1,in,O\ns1,Oslo,B-LOC\ns2,go,O\ns2,now,O\n").texts == ["in Oslo", "go now"]


@pytest.mark.parametrize("content", ["[ O\nOslo B-LOC\n", "{\tO\nOslo\tB-LOC\n", '[ O\n" O\nOslo B-LOC\n'])
def test_a_first_bracket_is_not_json(load, content):
    assert load(content).found == [("Oslo", "LOC")]


def test_two_tag_columns_need_a_choice(load):
    content = "Oslo B-ORG B-LOC\nBank I-ORG O\n"
    with pytest.raises(EvertagError, match=r"columns 2 .* and 3 .*--tag-column"):
        load(content)
    assert load(content, tag_column=3).found == [("Oslo", "LOC")]


def test_columns_can_be_named(load):
    result = load("lemma,Wort,Art\ngehen,ging,O\nOslo,Oslos,B-LOC\n", text_column="wort", tag_column="Art")
    assert result.texts == ["ging Oslos"]
    with pytest.raises(EvertagError, match="no column '7'"):
        load("in O\n", tag_column=7)


@pytest.mark.parametrize("content", ["in O\nthe -\nold -\nOslo B-LOC\n", "word,tag\nin,O\nthe,\nold\nOslo,B-LOC\n"])
def test_words_without_a_tag_stay_unknown(load, content):
    result = load(content)
    assert (result.unknown, result.found) == (["the old"], [("Oslo", "LOC")])
    assert "2 words without a tag" in result.said


def test_a_space_as_a_word_does_not_part_an_entity(load):
    [document] = load("New\tB-LOC\n \tI-LOC\nYork\tI-LOC\n").documents
    assert (len(document.entities), len(document.words)) == (1, 2)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("a B-X\nb O\nc B-X\nd I-Y\n", "line 4: I-Y continues no entity"),
        ("a B\nb I\nc O\n", "--rename ENTITY=NAME"),
        ("a B-X\nb 0\nc O\n", "line 2: the tag 0 (zero)"),
        ("a O\nb B-X\nc X\nd O\n", "line 3: the tag 'X' has no prefix"),
    ],
)
def test_odd_tags_are_reported(load, content, said):
    assert said in load(content).said


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("in O\nOslo\nnow O\n", "line 2: 'Oslo' has 1 column"),
        ("in O\nNew York B-LOC\nnow O\n", "line 2: .* has 3 columns"),
        ("in O\nOslo B-\n", "line 2: .* names no type"),
        ("word,tag\nin,O\n,,O\n", "line 3: has 3 cells"),
        ('word,tag\nin,O\n",O\nOslo,B-LOC\n",O\n', "line 3: .* runs over several lines"),
        ("Mira took folic acid.\nShe felt better.\n", "no annotations were recognised"),
        ("text,label\ngreat film,positive\ndull,negative\n", "no annotations were recognised"),
        ("Sentence #,POS,Tag\n1,IN,O\n1,NNP,B-LOC\n", "no column holds words"),
        ("word,tag\n,O\n,B-LOC\n", "no column holds words"),
        ("", "no annotated records"),
    ],
)
def test_refusals(load, content, message):
    with pytest.raises(EvertagError, match=message):
        load(content)


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\t"])
@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_a_quoted_cell_can_hold_a_line_break_or_a_tab(load, gap, delimiter):
    rows = [("text", "entities"), (f"take zinc{gap}now", '[[5, 9, "DRUG"]]'), ("iron", '[[0, 4, "DRUG"]]')]
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
    result = load(out.getvalue())
    assert (result.texts, result.found) == ([f"take zinc{gap}now", "iron"], [("zinc", "DRUG"), ("iron", "DRUG")])
    assert not result.said


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ('"\t``\tO\nzinc\tNN\tB-X\n"\t``\tO\n', '" zinc "'),
        ('"a\tDT\tO\nzinc"\tNN\tB-X\n', '"a zinc"'),
        ('"\t"\tO\nzinc\tNN\tB-X\n', '" zinc'),
    ],
)
def test_quotation_marks_that_pair_up_are_still_words(load, rows, text):
    assert load(f"word\tpos\ttag\n{rows}").texts == [text]


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("gap", ["\n", "\t"])
def test_a_line_break_or_tab_in_a_tag_is_refused(load, delimiter, gap):
    with pytest.raises(EvertagError, match=r"line 3: the tag .* holds a line break or tab"):
        load(f'sentence,word,tag\n1,take,O\n1,zinc,"B-X{gap}sure?"\n1,now,O\n'.replace(",", delimiter))


def test_a_row_outside_the_columns_is_not_dropped_in_silence(load):
    result = load("sentence\tword\ttag\nSentence 1\n\ttake\tO\n\tzinc\tB-X\n1 now O\n")
    assert result.texts == ["take zinc"]
    [said] = result.said.splitlines()
    assert "line 5: '1 now O' is in neither" in said


@pytest.mark.parametrize(
    ("header", "rows"), [("", "take O\nzinc B-X\n"), ("Sentence,Word,Tag\n", ",take,O\n,zinc,B-X\n")]
)
def test_a_long_file_with_no_sentence_breaks_is_reported(load, header, rows):
    assert "all 400 words were read as one document" in load(header + rows * 200).said
    assert not load(header + rows * 5).said
