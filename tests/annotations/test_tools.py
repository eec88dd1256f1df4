"""What each tool's export can hold beyond the plain case."""

import pytest

from evertag.errors import EvertagError

TEXT = "take zinc in Oslo"
ZINC, OSLO = {"start": 5, "end": 9, "label": "DRUG"}, {"start": 13, "end": 17, "label": "LOC"}
FOUND = [("zinc", "DRUG")]


@pytest.mark.parametrize(
    "record",
    [
        {
            "note": TEXT,
            "status": "completed",
            "q.responses": [[ZINC]],
            "q.suggestion": [OSLO],
            "mood.responses": ["ok"],
        },
        {"text": TEXT, "q.responses": [[OSLO], [ZINC]], "q.responses.status": ["draft", "submitted"]},
        {"text": TEXT, "q.responses": [{"start": [5], "end": [9], "label": ["DRUG"]}]},
        {"fields": {"note": TEXT}, "responses": {"q": [{"value": [ZINC]}]}, "suggestions": {"q": {"value": [OSLO]}}},
        {"text": TEXT, "q": [{"value": [ZINC], "status": "submitted"}], "q-suggestion": [OSLO]},
        {"text": TEXT, "prediction": [OSLO], "annotation": [ZINC]},
    ],
)
def test_argilla_gives_the_responses(load, record):
    assert load((record,)).found == FOUND


def test_suggestions_are_never_learned(load):
    answered = {"text": TEXT, "q.responses": [[ZINC], []], "q.suggestion": [OSLO]}
    result = load((answered, answered | {"q.responses": None}, answered | {"q.responses": [[]]}))
    assert (len(result.texts), result.found) == (2, FOUND)
    assert "line 2: the record has no submitted response" in result.said
    assert "2 responses that differ" in result.said
    with pytest.raises(EvertagError, match="suggestions are not read"):
        load(({"text": TEXT, "q.suggestion": [OSLO]},))
    with pytest.raises(EvertagError, match="--tag-column prediction"):
        load(({"text": TEXT, "prediction": [OSLO], "annotation": None},))


def test_two_keys_with_spans_are_never_chosen_between_in_silence(load):
    both = ({"text": TEXT, "a.responses": [[ZINC]], "b.responses": [[OSLO]]},)
    mixed = ({"text": TEXT, "first": [ZINC], "second": []}, {"text": TEXT, "first": [], "second": [OSLO]})
    for content, key in ((both, "a"), (mixed, "first")):
        with pytest.raises(EvertagError, match="--tag-column"):
            load(content)
        assert load(content, tag_column=key).found == FOUND
    assert "not the spans under 'spans'" in load(({"text": TEXT, "entities": [ZINC], "spans": [OSLO]},)).said


def job(*spans):
    return {
        "annotations": {
            "entities": [{"startOffset": s["start"], "endOffset": s["end"], "label": s["label"]} for s in spans]
        }
    }


def test_sagemaker_jobs(load):
    result = load(({"source": TEXT, "a": job(ZINC)}, {"source": "x", "a-metadata": {}}, {"source": "y", "a": job()}))
    assert (result.texts, "line 2: the job failed" in result.said) == ([TEXT, "y"], True)
    chained = ({"source": TEXT, "a": job(OSLO), "b": job(ZINC)},)
    assert load(chained, tag_column="b").found == FOUND
    with pytest.raises(EvertagError, match="has 'a', 'b'"):
        load(chained)


def test_vertex_leaves_out_a_zero_and_writes_numbers_as_strings(load):
    record = {"textContent": "zinc", "textSegmentAnnotations": [{"endOffset": "4", "displayName": "DRUG"}]}
    assert load((record,)).found == FOUND


@pytest.mark.parametrize(
    "record", [{"source-ref": "s3://b/a.txt", "a": job()}, {"textGcsUri": "gs://b/a.txt", "textSegmentAnnotations": []}]
)
def test_an_address_in_place_of_the_text(load, record):
    with pytest.raises(EvertagError, match="fetches nothing"):
        load((record,))


def test_dataturks_includes_the_end_even_with_no_span_text(load):
    assert (
        load(({"content": TEXT, "annotation": [{"label": "DRUG", "points": [{"start": 5, "end": 8}]}]},)).found == FOUND
    )


def test_azure_counts_utf16_and_knows_only_its_regions(write, load):
    write("💊 zinc now. Unread", "a.txt")
    region = {"regionOffset": 0, "regionLength": 12, "labels": [{"category": "DRUG", "offset": 3, "length": 4}]}
    result = load({"assets": {"documents": [{"location": "a.txt", "entities": [region]}, {"location": "b.txt"}]}})
    assert (result.found, result.unknown) == (FOUND, ["Unread"])
    assert "document 2: the document was not annotated" in result.said


def test_comprehend_by_line_and_by_file(write, load):
    write(f"nothing\n{TEXT}\n", "a.txt")
    by_line = load("File, Line, Begin Offset, End Offset, Type\na.txt, 1, 5, 9, DRUG\n")
    assert (by_line.texts, by_line.found) == (["nothing", TEXT], FOUND)
    assert load("File;Begin offset;End offset;Type\na.txt;13;17;DRUG\n").found == FOUND
    with pytest.raises(EvertagError, match=r"line 2: names line 2 of 'a.txt', which has 2 lines"):
        load("File,Line,Begin Offset,End Offset,Type\na.txt,2,5,9,DRUG\n")


def test_annotations_cannot_name_a_text_in_another_folder(write, load):
    outside = write(TEXT, "private.txt")
    for reference in ("../private.txt", outside):
        with pytest.raises(EvertagError, match="was not found"):
            load(f"File,Begin Offset,End Offset,Type\n{reference},5,9,DRUG\n", "c/a.csv")


@pytest.mark.parametrize(
    "content",
    [
        '# Drugs\nTRAIN_DATA = [\n    ("take zinc", {"entities": [(5, 9, "DRUG")]}),  # checked\n]\n',
        "('take zinc', {'entities': [(5, 9, 'DRUG')]}),\n('rest', {'entities': []})\n",
        "[['take zinc', {'entities': [[5, 9, 'DRUG']]}]]",
        "[('take zinc', [(5, 9, 'DRUG')])]",
    ],
)
def test_python_pairs(load, content):
    assert load(content).found == FOUND


def test_python_is_not_run(load, tmp_path):
    with pytest.raises(EvertagError, match="line 2: is not a plain Python literal"):
        load(f"[('a', {{'entities': []}}),\n(open({str(tmp_path / 'made')!r}, 'w'), {{}})]")
    assert not (tmp_path / "made").exists()


def conllu(*rows):
    return "".join(f"{n}\t{form}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n" for n, form, misc in rows) + "\n"


def test_conllu_contractions_empty_nodes_and_unmarked_words(load):
    rows = [("1-2", "du", "_"), (1, "de", "_"), (2, "le", "_"), (2.1, "x", "_"), (3, "zinc", "NE=U-DRUG|SpaceAfter=No")]
    content = conllu(*rows, (4, ".", "_"))
    for result in (load(content), load(content, tag_column=10)):
        assert (result.texts, result.found) == (["du zinc."], FOUND)


def test_conllu_with_two_layers(load):
    content = conllu((1, "zinc", "a=B-METAL|b=B-DRUG"))
    assert load(content, tag_column="b").found == FOUND
    with pytest.raises(EvertagError, match="has 'a', 'b'"):
        load(content)


WEBANNO = """#FORMAT=WebAnno TSV 3.2
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Thing|kind

#Text=Oslo Bank
#Text=💊5mg a_b
1-1\t0-4\tOslo\tN\tORG[1]|LOC[2]\t
1-2\t5-9\tBank\tN\tORG[1]\t
1-3\t10-15\t💊5mg\tN\t_\t
1-3.1\t13-15\tmg\t_\tSI\\_UNIT\t
1-4\t16-19\ta\\_b\tN\t*\t
"""


def test_webanno_stacks_parts_of_words_and_escapes(load):
    result = load(WEBANNO, tag_column="Thing.kind", nested=True)
    assert (result.texts, result.unknown) == (["Oslo Bank\n💊5mg a_b"], ["a_b"])
    assert result.found == [("Oslo Bank", "ORG"), ("Oslo", "LOC"), ("mg", "SI_UNIT")]
    assert load(WEBANNO, tag_column=5, nested=True).found == result.found
    with pytest.raises(EvertagError, match=r"'POS.PosValue', 'Thing.kind'"):
        load(WEBANNO)


def test_a_webanno_folder_is_one_corpus(write, reading):
    second = "\n#Text=a\n2-1\t20-21\ta\tN\t_\n"
    write(WEBANNO + second, "c/a.tsv")
    folder = write((WEBANNO + second).replace("ORG", "BANK"), "c/b.tsv").parent
    assert {d.types for d in reading(folder, tag_column=5).documents} == {("BANK", "ORG", "SI_UNIT")}


def test_iob_words_may_hold_bars(load):
    assert load("a|b|O zinc|B-DRUG ||O now|O\nrest|O well|O\n").texts == ["a|b zinc | now", "rest well"]
    with pytest.raises(EvertagError, match="line 2: 'rest' is unlike"):
        load("take|O zinc|B-DRUG now|O\nrest\n")


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{c}\t{t}\n" for c, t in zip("a bc", ["O", "O", "B-X", "I-X"], strict=True)),
        ({"tokens": list("a bc"), "ner_tags": ["O", "O", "B-X", "I-X"]},),
        "sentence,token,tag\n0,a,O\n0, ,O\n0,b,B-X\n0,c,I-X\n",
    ],
)
def test_a_character_on_each_row(load, content):
    result = load(content)
    assert (result.texts, result.found, result.said) == (["a bc"], [("bc", "X")], "")


def test_characters_of_a_script_without_spaces(load):
    assert load("到 O\n北 B-LOC\n京 I-LOC\n").found == [("北京", "LOC")]


@pytest.mark.parametrize("row", ["{} {}", "{} NN {}", "{} -X- _ {}", "{}\t{}"])
def test_a_space_in_a_type(load, row):
    pairs = [("see", "O"), ("Aims", "B-Title 1"), ("now", "I-Title 1"), ("Plan", "B-Title 2"), ("x", "B-A long name")]
    result = load("".join(row.format(*pair) + "\n" for pair in pairs))
    assert result.found == [("Aims now", "Title 1"), ("Plan", "Title 2"), ("x", "A long name")]


def test_a_space_that_may_be_in_a_type_is_pointed_out(load):
    assert "part of the type's name" in load("Aims B-Title 1\nPlan B-Title 2\n").said


@pytest.mark.parametrize("dash", ["–", "—", "‑", "−", "－", " - "])
def test_any_dash_after_a_prefix(load, dash):
    assert load(f"word,tag\ntake,O\nfolic,B{dash}DRUG\nacid,I-DRUG\n").found == [("folic acid", "DRUG")]


def test_annotations_in_a_workbook(workbook, reading):
    words = [["Notes"], [], ["Sentence #", "Word", "Tag"], [1, 40, "O"], [1, "zinc", "B-DRUG"], [2, "go", "O"]]
    result = reading(workbook({"About": [["Read me"]], "Words": words}))
    assert (result.texts, result.found) == (["40 zinc", "go"], FOUND)
    assert "only the sheet 'Words' was read, not 'About'" in result.said
    assert reading(workbook([["text", "entities"], [TEXT, '[[5, 9, "DRUG"]]']], "c/a.xlsx").parent).found == FOUND


@pytest.mark.parametrize("mark", [",", "\t"])
def test_sentence_numbers_without_a_heading_outlast_a_title_and_an_empty_row(load, mark):
    content = "Export,,\n0,a,O\n\n0, ,O\n0,b,B-X\n1,c,O\n1,d,O\n".replace(",", mark)
    assert load(content).texts == ["a b", "cd"]


def test_an_empty_line_among_numbered_words_ends_no_sentence(load):
    assert load(conllu((1, "take", "ne=O")) + conllu((2, "zinc", "ne=B-DRUG"))).texts == ["take zinc"]
    assert load(WEBANNO.replace("1-2", "\n1-2"), tag_column=5).documents == load(WEBANNO, tag_column=5).documents


def test_numbered_words_that_do_not_spell_their_text(load):
    assert "do not spell" in load("# text = iron\n" + conllu((1, "zinc", "ne=B-DRUG"))).said
    assert "do not spell" in load(WEBANNO.replace("=Oslo", "=Bergen"), tag_column=5).said


@pytest.mark.parametrize(("offset", "length"), [(5.0, 4.0), ("5", "4.0"), ("5E+00", "４")])
def test_offsets_as_spreadsheets_write_them(load, offset, length):
    assert load(({"text": TEXT, "spans": [{"offset": offset, "length": length, "category": "DRUG"}]},)).found == FOUND
