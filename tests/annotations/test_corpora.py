"""Real corpora, through the command line with no options. The counts of tagged files were taken from their tags."""

import json
import os

import pytest

from evertag.cli.main import main

large = pytest.mark.skipif(not os.environ.get("EVERTAG_TEST_LARGE"), reason="takes a minute: set EVERTAG_TEST_LARGE=1")


def output_of(capsys, *args):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, args)))
    assert stop.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("path", "n_documents", "n_entities"),
    [
        ("wnut17/train.conll", 3394, 1975),
        ("wikigold/all.conll", 1696, 3558),
        ("uner-ewt/dev.iob2", 2001, 966),
        ("fewnerd66/dev.txt", 1000, 2892),
        ("stockmark-ja/all.json", 5343, 13185),
        ("crossner/music/train.txt", 100, 648),
        ("crossner/science/train.txt", 200, 1075),
        ("extend/step1.conll", 300, 457),
    ],
)
def test_convert_reads_a_file(shared_data, capsys, path, n_documents, n_entities):
    records = [json.loads(line) for line in output_of(capsys, "convert", shared_data / path).split("\n") if line]
    assert (len(records), sum(len(record["entities"]) for record in records)) == (n_documents, n_entities)


@pytest.mark.parametrize(
    ("path", "n_documents", "n_entities"),
    [
        ("litbank", 20, 2357),  # Another 263 lie inside a longer entity of their own type.
        ("uner-ewt", 2001, 966),
        pytest.param("wikigold", 1696, 3558, marks=large),
        pytest.param("stockmark-ja", 5343, 13185, marks=large),
        pytest.param("crossner", 2138, 13365, marks=large),
        pytest.param("extend", 2100, 2240, marks=large),
        pytest.param("wnut17", 5690, 3890, marks=large),
        pytest.param("fewnerd66", 16191, 48294, marks=large),
        pytest.param("fewnerd36", 70198, 112807, marks=large),
    ],
)
def test_check_reads_a_folder(shared_data, capsys, path, n_documents, n_entities):
    report = json.loads(output_of(capsys, "check", shared_data / path, "--json"))
    found = sum(counts["entities"] for counts in report["types"].values())
    assert (report["documents"], found) == (n_documents, n_entities)
    kinds = {finding["kind"] for finding in report["findings"] if not finding["place"].endswith("LICENSE")}
    assert not {"skipped-file", "unannotated", "title", "odd-tag"} & kinds
