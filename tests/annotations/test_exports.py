"""The JSON exports of annotation tools, and brat."""

import io
import json
import zipfile

import pytest

from evertag.errors import EvertagError

TEXT = "Mira took folic acid."
WORDS = ["Mira", "took", "folic", "acid", "."]
FOLIC = [("folic acid", "DRUG")]
REGION = {"start": 10, "end": 20, "text": "folic acid", "labels": ["DRUG"]}


def annotation(*regions, **keys):
    return {"result": [{"from_name": "l", "to_name": "t", "type": "labels", "value": r} for r in regions], **keys}


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "entities": [{"start": 10, "end": 20, "type": "DRUG", "text": "folic acid", "score": 0.9}]},
        {"text": TEXT, "label": [[10, 20, "DRUG"]], "Comments": []},
        {"data": TEXT, "label": [[10, 20, "DRUG"]]},
        {"text": TEXT, "entities": [{"id": 3, "label": "DRUG", "start_offset": 10, "end_offset": 20}], "relations": []},
        {"text": TEXT, "entities": [[10, 20, "DRUG"]], "cats": ["note"]},
        {"text": TEXT, "labels": [[10, 20, "DRUG"]], "tags": ["news"]},
        {"text": TEXT, "entities": [{"name": "folic acid", "span": [10, 20], "type": "DRUG"}]},
        {"Text": TEXT, "Entities": [{"BeginOffset": 10, "EndOffset": 20.0, "Type": " DRUG "}]},
        {"content": TEXT, "found": [{"offset": 10, "length": 10, "category": "DRUG"}]},
        {"sentence": TEXT, "ents": [{"start": "10", "end": "20", "label": "DRUG"}]},
        [TEXT, {"entities": [[10, 20, "DRUG"]]}],
        [TEXT, {"entities": ["O", "O", "B-DRUG", "L-DRUG", "O"]}],
        {"tokens": WORDS, "ner_tags": ["O", "O", "B-DRUG", "I-DRUG", "O"], "pos_tags": [1, 2, 3, 4, 5]},
        {"text": TEXT, "words": WORDS, "labels": ["O", "O", "DRUG", "DRUG", "O"]},
        {"tokens": WORDS, "entities": [{"start": 10, "end": 20, "type": "DRUG"}]},
        {"tokens": WORDS, "entities": [{"start": 2, "end": 4, "type": "DRUG"}]},
        {"tokenized_text": WORDS, "ner": [[2, 3, "DRUG"]]},
        {"text": TEXT, "answer": "accept", "spans": [{"start": 10, "end": 20, "label": "DRUG"}]},
        {
            "text": TEXT,
            "answer": "accept",
            "tokens": WORDS,
            "spans": [{"token_start": 2, "token_end": 3, "label": "DRUG"}],
        },
        {"id": 1, "data": {"source": "ward", "note": TEXT}, "annotations": [annotation(REGION)]},
        {"data": {"text": TEXT}, "completions": [annotation(REGION)]},
        {"task": {"data": {"text": TEXT}}, **annotation(REGION)},
        {"note": TEXT, "id": 1, "annotator": 1, "annotation_id": 5, "drugs": [REGION]},
    ],
)
def test_record_shapes_as_jsonl_array_and_wrapped(load, record):
    for content in ((record,), [record], {"classes": ["DRUG"], "examples": [record]}):
        assert load(content).found == FOLIC


def test_other_keys_pass_through(load):
    [document] = load(({"id": 7, "text": TEXT, "label": [], "meta": {"ward": float("nan")}},)).documents
    assert document.extra == {"id": 7, "meta": {"ward": None}}


def test_a_record_without_the_key_is_not_a_negative(load):
    result = load(
        ({"text": TEXT, "entities": [[10, 20, "DRUG"]]}, {"text": "take zinc"}, {"text": "x", "entities": None})
    )
    assert result.texts == [TEXT]
    assert "line 2: has no annotations" in result.said


def test_unknown_tags_stay_unknown(load):
    assert load([[TEXT, {"entities": [None, "-", "B-DRUG", "L-DRUG", "O"]}]]).unknown == ["Mira took"]
    assert load(({"tokens": ["a", "b"], "tags": [-1, 1]},), tag_names=["O", "B-X"]).unknown == ["a"]


def test_label_studio_learns_only_from_submitted_annotations(load):
    result = load(
        [
            {"id": 1, "data": {"text": TEXT}, "annotations": [annotation(REGION), annotation(was_cancelled=True)]},
            {"id": 2, "data": {"text": "skipped"}, "annotations": [annotation(was_cancelled=True)]},
            {"id": 3, "data": {"text": TEXT}, "annotations": [], "predictions": [annotation(REGION)]},
            {"data": {"text": TEXT}, "annotations": [], "predictions": [annotation(REGION, model_version="evertag")]},
            {"data": {"text": TEXT}, "predictions": [annotation(REGION, model_version="another")]},
            {"id": 4, "data": {"text": "negative"}, "annotations": [annotation()]},
        ]
    )
    assert (result.texts, result.found) == ([TEXT, "negative"], FOLIC)
    assert "was left out. (3 more like this" in result.said


@pytest.mark.parametrize(
    "annotations",
    [
        [annotation(REGION, ground_truth=True, updated_at="2020"), annotation(updated_at="2024")],
        [annotation(REGION, updated_at="2024"), annotation(updated_at="2020")],
        [annotation(), annotation(REGION)],
    ],
)
def test_label_studio_prefers_ground_truth_then_the_latest(load, annotations):
    result = load([{"data": {"text": TEXT}, "annotations": annotations}])
    assert result.found == FOLIC
    assert "2 annotations that differ" in result.said


def test_json_min_repeats_tasks_and_omits_empty_spans(load):
    result = load(
        [
            {"text": TEXT, "id": 1, "annotator": 1, "annotation_id": 5},
            {"text": TEXT, "id": 1, "annotator": 2, "annotation_id": 6, "label": [REGION]},
            {"text": "negative", "id": 2, "annotator": 1, "annotation_id": 7},
            {"text": "unvisited", "id": 3, "annotator": None, "annotation_id": None},
        ]
    )
    assert (result.texts, result.found) == ([TEXT, "negative"], FOLIC)


def test_label_studio_region_without_a_label_is_unknown(load):
    task = {"data": {"text": TEXT}, "annotations": [annotation(REGION, {"start": 0, "end": 4, "text": "Mira"})]}
    assert load([task]).unknown == ["Mira"]


def test_label_studio_html_is_refused(load):
    region = {"start": "/p[1]", "end": "/p[1]", "startOffset": 0, "endOffset": 4, "hypertextlabels": ["DRUG"]}
    with pytest.raises(EvertagError, match="HTML"):
        load([{"data": {"html": "<p>zinc</p>"}, "annotations": [annotation(region)]}])


def test_prodigy_answers(load):
    span = {"start": 10, "end": 20, "label": "DRUG"}
    manual = [{"text": answer, "answer": answer, "spans": []} for answer in ("accept", "reject", "ignore")]
    binary = {"text": TEXT, "_view_id": "ner", "_input_hash": 1}
    mira = binary | {"answer": "reject", "spans": [{"start": 0, "end": 4, "label": "DRUG"}]}
    result = load((*manual, binary | {"answer": "accept", "spans": [span]}, mira))
    assert (result.texts, result.found, result.unknown) == (["accept", TEXT], FOLIC, ["Mira took", "."])


def test_prodigy_merges_records_of_one_text(load):
    record = {"text": TEXT, "answer": "accept", "_input_hash": 1}
    spans = [{"start": 0, "end": 4, "label": "PER"}, {"start": 10, "end": 20, "label": "DRUG"}]
    result = load((record | {"spans": spans[:1], "_view_id": "ner"}, record | {"spans": spans[1:]}))
    assert (result.texts, result.found, result.unknown) == ([TEXT], [("Mira", "PER"), *FOLIC], [])


def test_gliner_labels_say_what_a_record_is_judged_on(load):
    first = {"tokenized_text": WORDS, "ner": [[2, 3, "drug name"]], "ner_labels": ["drug name", "dose"]}
    documents = load([first, {"tokenized_text": WORDS, "ner": [[0, 0, "person"]]}]).documents
    assert [document.types for document in documents] == [("dose", "drug name"), ("drug name", "person")]


def test_doccano_label_ids_need_names(load):
    content = ({"text": TEXT, "annotations": [{"label": 7, "start_offset": 10, "end_offset": 20, "user": 1}]},)
    with pytest.raises(EvertagError, match="--rename 7="):
        load(content)
    assert load(content, rename={"7": "DRUG"}).found == FOLIC


@pytest.mark.parametrize(
    ("text", "start", "said"),
    [
        ("💊 zinc now", 3, "UTF-16"),
        ("💊 zinc now", 2, ""),
        ("Rx\r\nzinc now", 3, "grapheme"),
        ("👩‍⚕️ zinc", 2, "grapheme"),
    ],
)
def test_doccano_units_are_told_by_word_boundaries(load, text, start, said):
    result = load(({"text": text, "label": [[start, start + 4, "DRUG"]]},))
    assert result.found == [("zinc", "DRUG")]
    assert said in result.said if said else not result.said


def test_a_unit_that_boundaries_cannot_settle_takes_an_option(load):
    content = ({"text": "💊我从北京到上海", "label": [[4, 6, "LOC"]]},)
    assert load(content).found == [("北京", "LOC")]
    assert "--offsets" in load(content).said
    assert load(content, offsets="code-points").found == [("京到", "LOC")]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [("é é zinc", 6, 10), ("a zinc b", 2, 5), ("a zinc b", 3, 7), ("a\nb\nzinc", 6, 10), ("a\r\nb\r\nzinc", 4, 8)],
)
def test_stored_text_settles_other_ways_of_counting(load, text, start, end):
    result = load(({"text": text, "spans": [{"start": start, "end": end, "label": "X", "text": "zinc"}]},))
    assert result.found == [("zinc", "X")]
    assert "1 span converted" in result.said


def test_a_doccano_zip_has_each_text_once(load):
    members = {"ann.jsonl": [[[10, 20, "DRUG"]], []], "bo.jsonl": [[], [[0, 4, "PER"]]]}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._ann.jsonl", b"\0\5")
        for name, labels in members.items():
            lines = [json.dumps({"id": i, "text": TEXT, "label": label}) for i, label in enumerate(labels)]
            archive.writestr(name, "\n".join(lines))
    result = load(buffer.getvalue())
    assert result.found == [*FOLIC, ("Mira", "PER")]
    assert [document.types for document in result.documents] == [("DRUG", "PER")] * 2


def test_brat_folder(write, reading):
    write("Rx\r\nfolic\r\nacid, left and right knee", "c/a.txt")
    path = write(
        "T1\tDRUG 4 9;11 15\tfolic acid\nT2\tPART 17 21;32 36\tleft knee\nR1\tFor Arg1:T1 Arg2:T2\n", "c/a.ann"
    )
    write("\ufeffMira", "c/sub/b.txt")
    write("T1\tPER 1 5\tMira\n", "c/sub/b.ann")
    write("never opened", "c/c.txt")
    write("[entities]", "c/annotation.conf")
    result = reading(path.parent)
    assert (result.found, result.unknown) == ([("folic\r\nacid", "DRUG"), ("Mira", "PER")], ["left", "knee"])
    assert {document.types for document in result.documents} == {("DRUG", "PER")}
    assert all(part in result.said for part in ("a.ann, line 2", "c.txt: has no .ann", "1 line of relations"))
    assert reading(path).found == reading(path.with_suffix(".txt")).found == result.found[:1]


def test_brat_needs_its_text(load):
    with pytest.raises(EvertagError, match="need their text"):
        load("T1\tPER 0 4\tMira\n", "a.ann")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            '{"text": "a", "label": []}\n{"text": "b", "label": [\n{"text": "c", "label": []}\n',
            r"line \d: is not valid JSON",
        ),
        ("{'text': 'a'}", "double quotes"),
        ('{"text": "a", "text": "b", "label": []}', "occurs twice"),
        (({"words_": TEXT, "label": []},), "no text .*--text-column"),
        (({"text": TEXT},), "no annotated records"),
        (({"text": TEXT, "entities": ["folic acid"]},), "5 words and 1 tags"),
        (({"text": TEXT, "entities": [{"text": "folic acid", "type": "DRUG"}]},), "is not a span"),
        (({"text": TEXT, "entities": [{"start": 10, "end": 20}]},), "no type name"),
        (({"text": TEXT, "entities": [[10, 99, "DRUG"]]},), "out of range: the text has 21"),
        (({"text": TEXT, "entities": [[20, 10, "DRUG"]]},), "ends before it starts"),
        (({"text": TEXT, "entities": [[1.5, 4, "DRUG"]]},), "not a whole number"),
        (({"text": TEXT, "spans": [{"start": 0, "end": 4, "label": "X", "text": "acid"}]},), "covers 'Mira'"),
        (({"text": TEXT, "gold": [[0, 4, "X"]], "guess": [[0, 9, "X"]]},), "--tag-column"),
        (({"text": TEXT, "entities": [[0, 4, "X\x1b[2J"]]},), "control character"),
        (({"text": TEXT, "entities": [], "unknown": [[0, 99]]},), '"unknown" holds'),
    ],
)
def test_refusals(load, content, message):
    with pytest.raises(EvertagError, match=message):
        load(content)


def test_stray_spaces_around_a_token_are_no_part_of_the_word(load):
    result = load(({"tokens": [" take ", "zinc\xa0", "now"], "ner_tags": ["O", "B-DRUG", "O"]},))
    [document] = result.documents
    assert [document.text[start:end] for start, end in document.words] == ["take", "zinc", "now"]
    assert result.found == [("zinc", "DRUG")]
    assert "word boundaries" not in result.said
