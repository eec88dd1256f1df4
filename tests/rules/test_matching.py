"""What terms, patterns and never strings match."""

import random
import unicodedata

import pytest

from evertag import Document, Entity
from evertag.rules.gathering import gather_rules
from evertag.rules.matching import Ruling
from evertag.rules.rule_set import Rules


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


@pytest.mark.parametrize(
    ("terms", "marked"),
    [
        (["amoxicillin", "cillin", "cat"], "a week of [amoxi-\ncillin], [AMOXI-\r\n  CILLIN] and a cat-\nalogue"),
        (["warfarin", "Dearborn", "post-war"], "[warfarin]-\ninduced, [Dear-\nborn], [post-\nwar]"),
        (["molybdenite"], "a little [molyb\u00ad\ndenite] and [molyb&shy;denite]"),
        (["hydrochlorothiazide"], "Take \u200b[hydrochloro\u200bthiazide]\u2060 daily"),
        (["Marlow & Finch", "Nana's Pantry", "amp"], "[Marlow &amp; Finch] has [Nana&#39;s&nbsp;Pantry]"),
        (["A &amp; B"], "[A & B]"),
        (["Tova Lindqvist"], "> over to [Tova\n> Lindqvist] and\n> > [Tova\r\n> > Lind-\n> > qvist]"),
        (["warfarin", "digoxin", "km"], "[warfarin]¹ and ²[digoxin]³⁴, 5 km²"),
        (["Jeffrey Duffy"], "[Jeﬀrey Duﬀy]"),
        (["izmir", "istanbul", "ıspanak"], "[İzmir], [İSTANBUL], [Istanbul], [ISPANAK]"),
        (["post-traumatic stress"], "[post traumatic stress], [post‑traumatic-stress]"),
        (["carpal tunnel", "covid 19"], "[carpal-tunnel], [carpal_tunnel], [COVID-19], carpal - tunnel, carpal—tunnel"),
        (["A-", "1 2"], "group [A-] and A, 1-2"),
        (["silver polish"], "silver\n\nPolish, silver\n>\n> polish, silver\u2029polish, [silver\npolish]"),
        (["Tova Lindqvist", "Jean-Luc", "Okafor"], "TO [TOVA LINDQVIST], [JEAN-LUC] AND [OKAFOR]"),
        (["Will", "Al", "IT", "Apple"], "WE WILL, AL, it, apple, APPLE"),
        (["Tova Lindqvist", "The Lantern"], "ask [tova lindqvist] for the lantern\nAsk Bo or tova lindqvist"),
        (["747", "5 mg"], "0.747, 2.5 mg, [747] and [5 mg]"),
    ],
)
def test_terms_in_text_that_has_been_through_other_programs(terms, marked):
    text = marked.replace("[", "").replace("]", "")
    assert found(text, terms=terms) == [part.partition("]")[0] for part in marked.split("[")[1:]]


@pytest.mark.parametrize(
    ("pattern", "marked"),
    [
        (r"\d{3}-\d{2}-\d{4}", "[204‑17‑8831], [204–09–1176], [204-\n17-8831], [２０４-17-8831]"),
        (r"\d{3} \d{4}", "call [555\u00a01234], [555&nbsp;1234] or else the desk on [555\n1234] after nine"),
        (r"\d{4} \d{4}", "it was given out in 2024\n[1111 2222] is the number"),
        (r"\d+ \d+", "11\n22\n33\n\n44"),
        (r"\d+\skg", "[5\u00a0kg], [6\u202fkg]"),
        (r"Caf\pL+", "[Cafe\u0301], [Caf&eacute;]"),
        (r"\d+(–\d+)?", "pages [3–5], it&#39;s [7]"),
        (r"\d+ m²|R&amp;D", "[40 m²] of [R&amp;D]"),
        (r"Ref: .*", "[Ref: 12]\r\nand more\nRef:\nnone"),
        (r"ORD-\d{,3}[x{,2}]", "[ORD-12x] [ORD-,] ORD-1234x"),
        (r"\d{,3}", "[12] 1234 a"),
        (r"\d{10}", "[4410293877] has 0.7310585786, 0,7310585786 and 7310585786.5"),
        (r"\d{10}", "7,[4410293877],[4410293878],12 and [4410293877]. [4410293877]¹"),
        (r"\d{3}", "1,234,567 and 1.234,56 and 10.[200].0.1"),
        (r"\$\d+", "[$3].50"),
        (r"PIN:?\s*(?P<entity>\d+)|#\d+", "PIN: [12], PIN[34], PIN 5a, [#6]"),
        (r"ID (?P<entity>\d{2}|\d{4})", "ID [1234]"),
        (r"ORD-(\d+)", "[ORD-12]"),  # as it was stored, when a group meant nothing
        ("[[:EMAIL:]]", "Write to [tova&#64;post.example]."),
    ],
)
def test_patterns_in_text_that_has_been_through_other_programs(pattern, marked):
    text = marked.replace("[", "").replace("]", "")
    assert found(text, patterns=[pattern]) == [part.partition("]")[0] for part in marked.split("[")[1:]]


@pytest.mark.parametrize(
    ("pattern", "text", "taken"),
    [
        (r"MRN:\s*(\d+)", "MRN: 123", "123"),
        (r"(?i)(mrn|id)[:#] ?(?P<number>[A-Z0-9]+)", "ID#A12", "A12"),
        (r'user="([^"]+)"', 'user="a b"', "a b"),
        (r"\((\d+)\)", "(12)", "12"),
        (r"(ORD|INV)-\d+", "INV-12", "INV-12"),
        (r"ORD-(\d{3}|\d{5})", "ORD-123", "ORD-123"),
        (r"v(\.\d+)+", "v.1.2", "v.1.2"),
        (r"(\d{3})-\d{4}", "555-1234", "555-1234"),
        (r"(\d{3})-(\d{4})", "555-1234", "555-1234"),
        (r"[A-Z]{2}-(\d+)", "AB-12", "AB-12"),
        (r"(ORD)-7", "ORD-7", "ORD-7"),
    ],
)
def test_a_group_after_a_label_marks_the_part_to_take(pattern, text, taken):
    rules = gather_rules(terms=None, patterns={"X": pattern}, never=None)
    assert [entity.text for entity in Ruling(rules).apply(Document(text)).entities] == [taken]


def test_of_two_terms_that_fit_the_one_spelled_as_the_text_gives_its_name():
    rules = gather_rules(terms={"X": ["ms=>millisecond", "MS=>multiple sclerosis"]}, patterns=None, never=None)
    entities = Ruling(rules).apply(Document("MS, ms")).entities
    assert [entity.name for entity in entities] == ["multiple sclerosis", "millisecond"]
