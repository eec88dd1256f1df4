"""Round trips between formats and tag schemes, and damaged input."""

import csv
import gzip
import io
import json
import os
import re
import zipfile
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evertag.annotations.checks import read_checked
from evertag.annotations.writers import to_conll, to_json, to_label_studio, to_records
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError
from evertag.files.characters import split_lines
from evertag.text.documents import Document, Entity, join_words

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EVERTAG_TEST_EXAMPLES", "25")),
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("ignore::evertag.errors.EvertagWarning")

WORDS = ["zinc", "Oslo", "#", "#sale", ",", '"', ";", "[", "O", "I", "None", "Zoë", "💊", "北京", "7", "-", "_", "'s"]
TYPES = ["DRUG", "person-actor", "road/railway", "地名"]


@st.composite
def sentences(draw):
    """Pieces of words, each an entity or not. The first word is plain, as a file's own shape must be clear."""
    piece = st.tuples(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3), st.sampled_from([None, None, *TYPES]))
    return [(["see", "here"], None), *draw(st.lists(piece, max_size=5))]


corpora = st.lists(sentences(), min_size=1, max_size=4)


def as_documents(corpus):
    types = tuple(sorted({name for pieces in corpus for _, name in pieces if name}))
    documents = []
    for pieces in corpus:
        text, words = join_words([word for group, _ in pieces for word in group])
        _, spans = join_words([" ".join(group) for group, _ in pieces])
        entities = tuple(Entity(a, b, name, text[a:b]) for (a, b), (_, name) in zip(spans, pieces, strict=True) if name)
        documents.append(Document(text, entities, words=words, types=types))
    return documents


def tagged(pieces, scheme):
    single, first, middle, last = {"bio": "BBII", "bioes": "SBIE", "bilou": "UBIL", "iob1": "IIII"}[scheme]
    previous = None
    for group, name in pieces:
        roles = [single] if len(group) == 1 else [first, *middle * (len(group) - 2), last]
        if scheme == "iob1" and name == previous:
            roles[0] = "B"
        yield from ((word, f"{role}-{name}" if name else "O") for word, role in zip(group, roles, strict=True))
        previous = name


def as_conll(rows, gap="\t"):
    return "".join("".join(f"{word}{gap}{tag}\n" for word, tag in sentence) + "\n" for sentence in rows)


def as_csv(rows, delimiter=","):
    cells = [(n, word, tag) for n, sentence in enumerate(rows) for word, tag in sentence]
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows([("Sentence #", "Word", "Tag"), *cells])
    return out.getvalue()


def as_rows(rows):
    return tuple({"tokens": [w for w, _ in sentence], "ner_tags": [t for _, t in sentence]} for sentence in rows)


def as_tasks(documents):
    return [{"data": task["data"], "annotations": task["predictions"]} for task in map(to_label_studio, documents)]


def as_doccano(documents):
    def units(text):
        return len(text.encode("utf-16-le")) // 2

    return tuple(
        {"text": d.text, "label": [[units(d.text[: e.start]), units(d.text[: e.end]), e.type] for e in d.entities]}
        for d in documents
    )


@seeded
@given(corpora, st.sampled_from(["bio", "bioes", "bilou", "iob1"]))
def test_every_scheme_in_every_layout(load, corpus, scheme):
    rows = [list(tagged(pieces, scheme)) for pieces in corpus]
    for content in (as_conll(rows), as_conll(rows, " "), *(as_csv(rows, mark) for mark in ",;\t"), as_rows(rows)):
        assert load(content).documents == as_documents(corpus)


@seeded
@given(corpora)
def test_written_formats_read_back(load, corpus):
    documents = as_documents(corpus)
    assert load("".join(map(to_conll, documents))).documents == documents
    assert load("\n".join(map(to_json, to_records(documents)))).documents == documents
    wordless = [replace(document, words=None) for document in documents]
    assert load(as_tasks(documents)).documents == wordless
    assert load(as_doccano(documents), offsets="utf-16").documents == wordless


def spans(document, start="start", end="end", name="label", shift=0):
    return [{start: e.start, end: e.end + shift, name: e.type} for e in document.entities]


def as_webanno(documents):
    lines = ["#FORMAT=WebAnno TSV 3.3", "#T_SP=webanno.custom.Thing|value"]
    for n, d in enumerate(documents, 1):
        lines += ["", f"#Text={d.text}"]
        for i, (a, b) in enumerate(d.words, 1):
            label = next((f"{e.type}[{e.start + 1}]" for e in d.entities if e.start <= a < e.end), "_")
            word = re.sub(r"[\[_;]", r"\\\g<0>", d.text[a:b])
            lines.append(f"{n}-{i}\t{a}-{b}\t{word}\t{label}\t")
    return "\n".join(lines)


def as_conllu(rows):
    lines = ([f"{i}\t{w}" + "\t_" * 7 + f"\tname={t}\n" for i, (w, t) in enumerate(row, 1)] for row in rows)
    return "\n".join(map("".join, lines))


def exports(corpus):
    """The corpus as each tool would write it. Azure's and Comprehend's texts are 0.txt, 1.txt and so on."""
    documents, rows = as_documents(corpus), [list(tagged(pieces, "bio")) for pieces in corpus]
    ends = ("startOffset", "endOffset")
    yield tuple({"text": d.text, "q.responses": [spans(d)], "q.suggestion": []} for d in documents)
    yield tuple({"source": d.text, "job": {"annotations": {"entities": spans(d, *ends)}}} for d in documents)
    yield tuple({"textContent": d.text, "textSegmentAnnotations": spans(d, *ends, "displayName")} for d in documents)
    yield tuple(
        {"content": d.text, "annotation": [{"label": [s["label"]], "points": [s]} for s in spans(d, shift=-1)]}
        for d in documents
    )
    yield [{"document": d.text, "tokens": spans(d, name="entityLabel"), "relations": []} for d in documents]
    listed = [{"location": f"{i}.txt", "entities": [{"labels": spans(d)}]} for i, d in enumerate(documents)]
    yield {"stringIndexType": "UnicodeCodePoint", "assets": {"documents": listed}}
    cells = [f"all.txt,{i},{e.start},{e.end},{e.type}\n" for i, d in enumerate(documents) for e in d.entities]
    yield "File,Line,Begin Offset,End Offset,Type\n" + "".join(cells)
    yield repr([(d.text, {"entities": [(e.start, e.end, e.type) for e in d.entities]}) for d in documents])
    yield "\n".join(" ".join(map("|".join, row)) for row in rows)
    yield as_conllu(rows)
    yield as_webanno(documents)


def write_texts(write, corpus):
    texts = [document.text for document in as_documents(corpus)]
    for name, text in [*enumerate(texts), ("all", "\n".join(texts))]:
        write(text, f"{name}.txt")


@seeded
@given(corpora)
def test_every_tools_export_gives_each_record_and_entity(write, load, workbook, reading, corpus):
    corpus = [*corpus, PIECES]
    expected = [(d.text, d.entities) for d in as_documents(corpus)]
    write_texts(write, corpus)
    for content in exports(corpus):
        assert [(d.text, d.entities) for d in load(content).documents] == expected
    cells = list(csv.reader(io.StringIO(as_csv([list(tagged(pieces, "bio")) for pieces in corpus]))))
    assert reading(workbook(cells)).documents == as_documents(corpus)


@seeded
@given(st.lists(st.text('a ,;\t"\n\ré💊O', max_size=8), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_every_row_and_record_to_be_tagged_gives_its_text(write, texts, mark):
    csv.writer(out := io.StringIO(), delimiter=mark).writerows([("id", "text"), *enumerate(texts)])
    for path in (write(out.getvalue(), "a.csv"), write(tuple({"text": text} for text in texts))):
        assert [document.text for document in read_texts(path)] == texts


@seeded
@given(corpora, corpora)
def test_jsonl_keeps_each_files_types_and_unknown_stretches(load, first, second):
    documents = [replace(document, unknown=((0, 3),)) for document in as_documents(first)] + as_documents(second)
    assert load("\n".join(map(to_json, to_records(documents)))).documents == documents


@seeded
@given(st.lists(st.text("a\r\n", max_size=4), max_size=6))
def test_lines_do_not_depend_on_how_the_text_arrives(pieces):
    assert list(split_lines(pieces, "")) == list(split_lines(["".join(pieces)], ""))


PIECES = [(["see", "Zoë"], None), (["folic", "acid"], "DRUG"), (["💊"], None)]
ROWS, DOCUMENTS = [list(tagged(PIECES, "bio"))] * 2, as_documents([PIECES] * 2)
SPAN = {"start": 8, "end": 18, "label": "DRUG", "token_start": 2, "token_end": 3}
RECORDS = [
    list(to_records([replace(DOCUMENTS[0], types=("DRUG", "DOSE"), unknown=((0, 3),))])),
    as_tasks(DOCUMENTS[:1]),
    list(as_doccano(DOCUMENTS[:1])),
    list(as_rows(ROWS[:1])),
    [{"tokenized_text": ["take", "zinc"], "ner": [[1, 1, "drug"]], "ner_labels": ["drug"]}],
    [{"text": DOCUMENTS[0].text, "answer": "accept", "_view_id": "ner", "_input_hash": 1, "spans": [SPAN]}],
    [{"text": "zinc", "id": 1, "annotation_id": 2, "label": [{"start": 0, "end": 4, "text": "zinc", "labels": ["X"]}]}],
    [["take zinc", {"entities": [[5, 9, "DRUG"]]}]],
]
EXPORTS = list(exports([PIECES]))
RECORDS += [[one] if isinstance(one, dict) else list(one) for one in EXPORTS if not isinstance(one, str)]


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.conll"), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


SAMPLES = [
    *(json.dumps(records).encode() for records in RECORDS),
    *(text.encode() for text in (as_conll(ROWS), as_conll(ROWS, " "), as_csv(ROWS), as_csv(ROWS, "\t"))),
    *(one.encode() for one in EXPORTS if isinstance(one, str)),
    b"tokens,tags\n['take' 'zinc'],['O' 'B-X']\n",
    as_conll(ROWS).encode("utf-16"),
    gzip.compress(as_conll(ROWS).encode(), mtime=0),
    zipped(as_conll(ROWS)),
]
edits = st.lists(
    st.tuples(
        st.floats(0, 1), st.integers(0, 8), st.binary(max_size=2) | st.sampled_from([*map(str.encode, '\n\t ,"#-[{0')])
    ),
    min_size=1,
    max_size=3,
)


def damage(data, changes):
    for where, n_cut, inserted in changes:
        at = int(where * len(data))
        data = data[:at] + inserted + data[at + n_cut :]
    return data


def assert_sound_or_refused(path):
    try:
        assert all(isinstance(document.text, str) for document in read_texts(path))
    except EvertagError as error:
        assert path.stem in str(error)
    try:
        documents = read_checked(path).documents
    except EvertagError as error:
        assert path.stem in str(error)
        return
    for document in documents:
        ends = [0, *(end for e in document.entities for end in (e.start, e.end)), len(document.text)]
        assert ends == sorted(ends)
        assert all(e.text == document.text[e.start : e.end] == e.text.strip() != "" for e in document.entities)
        to_conll(document).encode()


@seeded
@given(edits)
def test_damaged_bytes_give_our_error(write, changes):
    write_texts(write, [PIECES])
    assert_sound_or_refused(write(damage(b'id,text\n1,"a, b"\n2,c\n', changes), "data.csv"))
    for sample in SAMPLES:
        assert_sound_or_refused(write(damage(sample, changes)))
    write("take folic acid", "pair.txt")
    assert_sound_or_refused(write(damage(b"T1\tDRUG 5 10;11 15\tfolic acid\n#1\tNote T1\tok\n", changes), "pair.ann"))


def with_each_part_replaced(value, new):
    yield new
    if isinstance(value, dict):
        for key, part in value.items():
            yield from (value | {key: changed} for changed in with_each_part_replaced(part, new))
    elif isinstance(value, list):
        for i, part in enumerate(value):
            yield from ([*value[:i], changed, *value[i + 1 :]] for changed in with_each_part_replaced(part, new))


@pytest.mark.parametrize("new", [None, True, -1, 10**30, 1.5, "", "x", [], [[]], {}, [{}]], ids=repr)
def test_a_value_of_the_wrong_kind_gives_our_error(write, new):
    write_texts(write, [PIECES])
    for records in RECORDS:
        for changed in with_each_part_replaced(records, new):
            assert_sound_or_refused(write(json.dumps(changed)))
