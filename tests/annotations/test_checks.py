import random
import string

import pytest

from evertag.annotations.checks import TypeCount, check, read_checked
from evertag.errors import EvertagError, EvertagWarning
from evertag.text import type_names
from evertag.text.documents import Document, Entity
from evertag.text.type_names import are_alike


def doc(text, *spans, **keys):
    return Document(text, tuple(Entity(*span) for span in spans), **keys)


def kinds(report):
    return {finding.kind for finding in report.findings}


CLEAN = [doc(f"take zinc {i}", (5, 9, "DRUG")) for i in range(20)]


def test_clean_data_has_counts_and_no_findings():
    report = check(CLEAN, dev=[doc("iron", (0, 4, "DRUG"))])
    assert report.types == {"DRUG": TypeCount(entities=20, distinct=1, documents=20, dev_entities=1)}
    assert report.findings == ()


@pytest.mark.parametrize(
    ("document", "severity", "kind"),
    [
        (doc("iron", (0, 9, "DRUG")), "error", "out-of-range"),
        (doc("iron ore", (0, 8, "DRUG"), (0, 4, "DRUG")), "error", "overlap"),
        (doc("iron", (0, 4, "DRUG", "zinc")), "error", "text-mismatch"),
        (doc("iron", (1, 4, "DRUG")), "warning", "misaligned"),
    ],
)
def test_faulty_spans(document, severity, kind):
    [finding] = check([*CLEAN, document]).findings
    assert (finding.severity, finding.kind, finding.place) == (severity, kind, "document 21")


def test_findings_about_the_corpus():
    assert kinds(check([*CLEAN, doc("take zinc 3")])) == {"conflict"}
    assert kinds(check([*CLEAN, doc("zinc", (0, 4, "METAL"))])) == {"two-types", "few-examples"}
    assert kinds(check(CLEAN, dev=[doc("take  zinc 3")])) == {"dev-overlap", "not-in-dev"}
    assert [finding.kind for finding in check([doc("nothing")]).errors] == ["no-examples"]


def test_one_text_annotated_for_different_types_is_no_conflict():
    first, second = doc("Mira zinc", (0, 4, "PER"), types=("PER",)), doc("Mira zinc", (5, 9, "DRUG"), types=("DRUG",))
    assert "conflict" not in kinds(check([first, second]))


def test_a_model_shows_what_is_new_and_what_it_overlaps():
    predictions = [[Entity(0, 9, "MISC")]] * 12 + [[Entity(0, 4, "PER")]] * 8
    report = check(CLEAN, known_types=["PER", "MISC"], predictions=predictions)
    assert (report.new_types, report.overlaps, kinds(report)) == (("DRUG",), {"DRUG": {"MISC": 12}}, {"model-overlap"})


def test_only_a_new_type_needs_examples():
    negatives = [doc("nothing", types=("PER",))]
    assert not check(negatives, known_types=["PER"]).errors
    assert check(negatives, known_types=["LOC"]).errors


@pytest.mark.parametrize("names", ["Drug DRUG", "PER person", "drug-name DRUG_NAME", "CITY CITIES", "DISEASE DISAESE"])
def test_alike_names(names):
    assert are_alike(*names.split())


@pytest.mark.parametrize("names", ["ORG ORGANISM", "PER PERCENT", "LEVEL1 LEVEL2", "GROUP_A GROUP_B", "DATE RATE"])
def test_different_names(names):
    assert not are_alike(*names.split())


def test_read_checked_lists_every_fault_and_raises_only_when_told(write):
    good, bad = {"text": "take zinc", "label": [[4, 9, "DRUG"]]}, {"text": "iron", "label": [[0, 9, "DRUG"]]}
    documents, dev, report = read_checked(write((good, bad, bad), "a"), dev=write((good,), "b"))
    assert (len(documents), len(dev)) == (3, 1)
    assert [finding.place[-9:] for finding in report.errors] == ["a, line 2", "a, line 3"]
    with pytest.raises(EvertagError, match="out of range"):
        report.enforce()
    with pytest.warns(EvertagWarning) as caught:
        read_checked(write((good,))).report.enforce()
    assert ["trimmed" in str(warning.message) for warning in caught] == [True, False]


def test_like_names_are_found_without_comparing_every_pair(monkeypatch):
    rng = random.Random(0)
    names = ["".join(rng.choices(string.ascii_uppercase, k=9)) for _ in range(2500)]
    pairs = ["Drug DRUG", "PER person", "CITY CITIES", "DISEASE DISAESE", "COUNTRY CONTRY", "PRODUCER PRODUCAR"]
    calls = []
    monkeypatch.setattr(type_names, "are_alike", lambda *both: calls.append(both) or are_alike(*both))
    assert list(map(" ".join, type_names.alike_pairs(names + " ".join(pairs).split()))) == pairs
    assert len(calls) < 100
