"""Terms, patterns and never strings."""

import json
import random
import unicodedata

import pytest
import tiny
from openpyxl import Workbook
from shell import run

import evertag
from evertag import Document, Entity, EvertagError, EvertagWarning
from evertag.rules.gathering import gather_rules
from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules
from evertag.rules.term_lists import read_terms


def found(text, **rules):
    return [
        e.text for e in Ruling({"X": Rules(**{k: tuple(v) for k, v in rules.items()})}).apply(Document(text)).entities
    ]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["nova buds"], "NOVA  Buds, nova\nbuds and Nova\u00a0buds", ["NOVA  Buds", "nova\nbuds", "Nova\u00a0buds"]),
        (["IT"], "it is IT, It said", ["IT"]),
        (["cat"], "concat cats cat_1 (cat) cat's", ["cat", "cat", "cat"]),
        (["Nova", "Nova Buds", "Buds Pro Max"], "Nova Buds. Nova Buds Pro Max", ["Nova Buds", "Nova", "Buds Pro Max"]),
        (["Café"], unicodedata.normalize("NFD", "Café Cafe"), [unicodedata.normalize("NFD", "Café")]),
        ([unicodedata.normalize("NFD", "café"), "file"], "CAFÉ ﬁle ｆｉｌｅ", ["CAFÉ", "ﬁle", "ｆｉｌｅ"]),
        (["straße"], "💊 STRASSE İ straße", ["STRASSE", "straße"]),
        (["Coca-Cola", "Levi's", "C++"], "Coca ‑ Cola, Levi’s, C++ and C", ["Coca ‑ Cola", "Levi’s", "C++"]),
        (["東京", "コア"], "私は東京のスコアとｺｱ", ["東京", "ｺｱ"]),
        (["aspirin"], "aspi\u00adrin \ud800 aspirin™", ["aspi\u00adrin", "aspirin"]),
    ],
)
def test_terms(terms, text, expected):
    assert found(text, terms=terms) == expected


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"ORD-\d{4}", "ORD-1234 xORD-1234 ORD-12345 éORD-1111 (ORD-2222)", ["ORD-1234", "ORD-2222"]),
        (r"\d{3}|\d{5}", "12345 123 1234", ["12345", "123"]),
        (r"#\d+", "order#12,#34", ["#12", "#34"]),
        (r"\s*[A-Z]\d\s*", "💊 A1 注文B2です", ["A1", "B2"]),
        (r"(a+)+$", "a" * 100_000 + "!", []),
        (r"(a+)+$", "b " + "a" * 100_000, ["a" * 100_000]),
        (r"a.*x|a", "a " * 5000, ["a"] * 5000),
        (r"\bb$", "a b " * 3000 + "b", ["b"]),
    ],
    ids=range(8),
)
def test_patterns(pattern, text, expected):
    assert found(text, patterns=[pattern]) == expected


def test_never_beats_rules_which_beat_the_model():
    text = "Apple Watch in the Big Apple with Jordan"
    learned = (Entity(0, 5, "ORG", score=0.9), Entity(15, 28, "LOC", score=0.8), Entity(34, 40, "LOC", score=0.7))
    ruling = Ruling({"X": Rules(terms=("Apple", "Apple Watch"), never=("big apple",)), "LOC": Rules(never=("Jordan",))})
    flat, nested = (ruling.apply(Document(text, learned), overlaps=overlaps).entities for overlaps in (False, True))
    assert [(e.text, e.source) for e in flat] == [("Apple Watch", "terms"), ("the Big Apple", "model")]
    assert [e.type for e in nested] == ["X", "ORG", "LOC"]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_gives_flat_entities_that_index_it(seed):
    rng, letters = random.Random(seed), "ab1 \n-é\u0301東ア💊\u200d\ud800ßİﬁ¨"
    for _ in range(100):
        text = "".join(rng.choices(letters, k=rng.randint(0, 30)))
        terms = tuple("".join(rng.choices(letters, k=rng.randint(1, 3))) for _ in range(9))
        ruling = Ruling({"X": Rules(terms=terms, never=terms[:1]), "Y": Rules(patterns=(r"[ab]\C", r"\W1"))})
        end = 0
        for entity in ruling.apply(Document(text)).entities:
            assert end <= entity.start < entity.end and entity.text == text[entity.start : entity.end]
            end = entity.end


def test_rules_need_no_data_and_go_wherever_packs_do(packed_model, foreign_model, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "cache"))
    (tmp_path / "things.txt").write_text("Nova Buds\n\nzinc\n")
    (tmp_path / "not.txt").write_text("oslo\n")
    rules = [
        "--terms",
        f"THING={tmp_path}/things.txt",
        "--pattern",
        r"ORDER=o=\d+",
        "--never",
        f"CITY={tmp_path}/not.txt",
    ]
    assert run("learn", "--from", packed_model, "--out", tmp_path / "model", *rules).code == 0
    text, wanted = "Mira took zinc o=12 in Oslo", [("Mira", "model"), ("zinc", "terms"), ("o=12", "pattern")]
    for backend in ("torch", "onnx"):
        record = json.loads(run("tag", tmp_path / "model", "--text", text, "--backend", backend).out)
        assert [(e["text"], e["source"]) for e in record["entities"]] == wanted
    info = run("info", tmp_path / "model").out
    assert "THING: a pack; 2 terms" in info and "stored as text" in info and "pipeline does not see" in info

    tagger = evertag.load(tmp_path / "model")
    assert tagger.undo().tag(text) == evertag.load(packed_model).tag(text)
    tagger.pack(["THING", "ORDER", "CITY"], tmp_path / "rules.pack")
    assert [(e.text, e.source) for e in evertag.load(foreign_model).add(tmp_path / "rules.pack").tag(text)] == wanted
    more = tagger.learn(terms={"THING": ["took", "zinc"]})
    assert more.info()["packs"]["THING"]["terms"] == 3 and more.tag(text)[1].text == "took"


@pytest.mark.parametrize("method", ["packs", "span-rescoring"])
def test_rules_and_annotations_of_one_type_in_one_step(first_model, method, tmp_path):
    evertag.load(first_model).learn(tiny.corpus(["DRUG"]), terms={"DRUG": ["waits"]}, method=method).save(
        tmp_path / "m"
    )
    entities = evertag.load(tmp_path / "m").tag("so zinc and waits")
    assert [(e.text, e.type, e.source) for e in entities] == [("zinc", "DRUG", "model"), ("waits", "DRUG", "terms")]


def test_with_plain_text_terms_teach_names_that_are_not_listed(foreign_model):
    start, terms = evertag.load(foreign_model), {"SPORT": ["tennis", "judo", "ice hockey", "water polo"]}
    plain = [document.text for document in tiny.corpus(list(tiny.NAMES), n=150)]
    assert start.learn(terms=terms).tag("so rowing and", types="SPORT") == []
    (entity,) = start.learn(terms=terms, unlabelled=plain).tag("so rowing and", types="SPORT")
    assert (entity.text, entity.source) == ("rowing", "model")
    with pytest.warns(EvertagWarning, match="No term of SPORT occurs"):
        start.learn(terms=terms, unlabelled=["so we waits"])


def test_terms_that_the_plain_text_lacks_are_learned_in_the_place_of_others(foreign_model):
    taught = evertag.load(foreign_model).learn(terms={"SPORT": tiny.NAMES["SPORT"]}, unlabelled=["so we liked judo"])
    assert taught.info()["packs"]["SPORT"]["examples"] == len(tiny.NAMES["SPORT"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pattern", "X=(a"], '--pattern X: the pattern "(a" cannot be run (missing )'),
        (["--pattern", r"X=(a)\1"], "backreferences"),
        (["--pattern", r"X=\d*"], "matches empty text"),
        (["--pattern", "X"], "TYPE=REGEX"),
        (["--pattern", "O=a"], "reserved"),
        (["--terms", "X={tmp}/empty.txt"], "empty.txt: there is no term"),
        (["--terms", "X={tmp}/none.txt"], "none.txt"),
        (["--terms", "X={tmp}/long.txt"], "one term a line"),
        (["--never", "TOWN={tmp}/one.txt"], "--never TOWN: the model has no such type. Its types are: CITY"),
        (["--terms", "X={tmp}/one.txt", "--epochs", "2"], "Rules need no training"),
        ([], "nothing to learn from"),
    ],
)
def test_bad_rules(foreign_model, tmp_path, arguments, message):
    for name, text in (("empty", " \n\n"), ("long", "word " * 99), ("one", "Oslo")):
        (tmp_path / f"{name}.txt").write_text(text)
    given = [part.replace("{tmp}", str(tmp_path)) for part in arguments]
    result = run("learn", "--from", foreign_model, "--out", tmp_path / "model", *given)
    assert result.code == 2 and message.replace('"', "") in result.err.replace('"', "").replace("'", "")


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
