import pytest

from evertag.annotations.writers import to_conll, to_json, to_label_studio, to_record, to_records
from evertag.errors import EvertagWarning
from evertag.text.documents import Document, Entity

ZINC = Document("Take zinc. Rest.", (Entity(5, 9, "DRUG", "zinc", 0.5),), types=("DRUG",), extra={"id": 3})


def test_a_plain_record_has_only_text_entities_and_its_own_keys():
    entity = {"start": 5, "end": 9, "type": "DRUG", "text": "zinc", "score": 0.5}
    assert [to_record(ZINC)] == list(to_records([ZINC])) == [{"id": 3, "text": ZINC.text, "entities": [entity]}]


def test_json_is_readable_and_holds_no_terminal_codes():
    assert to_json("é\x1b\x9b\u2028") == '"é\\u001b\\u009b\\u2028"'


def test_conll_has_sentences_whole_words_and_unknown_tags():
    document = Document("Take zinc. Rest.", (Entity(6, 9, "DRUG"),), unknown=((11, 15),))
    assert to_conll(document) == "Take\tO\nzinc\tB-DRUG\n.\tO\n\nRest\t-\n.\tO\n\n"


def test_conll_says_when_two_entities_share_a_word():
    with pytest.warns(EvertagWarning, match="'mg' has no word"):
        assert to_conll(Document("5mg", (Entity(0, 1, "N", "5"), Entity(1, 3, "UNIT", "mg")))) == "5mg\tB-N\n\n"


def test_label_studio_task_is_a_prediction():
    task = to_label_studio(ZINC, from_name="ner", text_key="note")
    [prediction] = task["predictions"]
    [result] = prediction["result"]
    assert (task["data"], prediction["score"]) == ({"id": 3, "note": ZINC.text}, 0.5)
    assert (result["from_name"], result["to_name"], result["type"]) == ("ner", "text", "labels")
    assert result["value"] == {"start": 5, "end": 9, "text": "zinc", "labels": ["DRUG"]}
