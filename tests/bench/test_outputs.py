import json
import random
import re
import shutil
import sys
from html.parser import HTMLParser
from importlib.util import find_spec
from pathlib import Path

import pytest

from evertag.bench.measures import DECODINGS, summarise
from evertag.bench.presets import FEW_NERD
from evertag.bench.reporting.page import to_html
from evertag.bench.reporting.paired import critical_t, paired
from evertag.bench.reporting.publishing import write_outputs
from evertag.bench.reporting.tables import differences, headline, tables, to_latex, to_markdown
from evertag.bench.results import read_results, write_results
from evertag.errors import EvertagWarning

PLOTS = ("curves.svg", "drift.svg", "types.svg")
HOSTILE = '<script>a_b|&"$\\frac$'


@pytest.fixture(scope="module")
def real(bench, tmp_path_factory):
    out = tmp_path_factory.mktemp("real")
    return out, bench(out, "pof", seeds=[0, 1])


def invented(real, types, per_step, labels):
    """Results of the real form, with random figures."""
    rng, results = random.Random(0), json.loads(json.dumps(real))
    starts, pattern = range(0, len(types), per_step), results["runs"][0]
    results["config"]["protocol"]["steps"] = [types[start : start + per_step] for start in starts]

    def step(n_types):
        f1 = [round(rng.uniform(0, 100), 2) for _ in range(n_types)]
        scores = {**pattern["steps"][1]["decodings"]["argmax"], "macro_f1": f1[0], "type_f1": f1}
        return {**pattern["steps"][1], "decodings": dict.fromkeys(DECODINGS, scores)}

    size = range(len(types) + 1)
    results["runs"] = [
        {
            **pattern,
            **summarise([step(start + per_step) for start in starts], "argmax"),
            "method": label,
            "confusion": [[rng.randint(20, 150) if i == j else rng.randint(0, 9) // 7 for j in size] for i in size],
        }
        for label in labels
    ]
    return results


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_seeds_give_a_mean_and_a_spread(real):
    results = json.loads(json.dumps(real[1]))
    for run, last in zip(results["runs"], (40, 44), strict=True):
        run["decodings"]["argmax"] |= {"last_macro_f1": last, "average_macro_f1": 50}
    assert headline(results).rows == [["pof", "argmax", "2", "42.00 ± 2.83", "50.00 ± 0.00"]]
    assert "| pof | argmax | 2 | 42.00 ± 2.83 | 50.00 ± 0.00 |" in to_markdown(results)
    assert r"pof & argmax & 2 & 42.00 $\pm$ 2.83 & 50.00 $\pm$ 0.00 \\" in to_latex(results)


def test_critical_values_are_those_of_the_printed_tables():
    assert [critical_t(n) for n in (1, 2, 4, 9, 30)] == pytest.approx([12.706, 4.303, 2.776, 2.262, 2.042], abs=1e-3)


def test_only_a_difference_that_holds_seed_by_seed_is_marked(real):
    scores = {"steady": {2: 58, 0: 39, 1: 47}, "pof": {0: 40, 1: 50, 2: 60, 3: 0}, "unsteady": {0: 70, 1: 51, 2: 65}}
    scores |= {"close": {0: 37.9, 1: 48, 2: 58.1}, "once": {0: 99, 7: 99}}
    pattern = real[1]["runs"][0]
    runs = [
        {**pattern, "method": label, "seed": seed, "last_macro_f1": f1}
        for label, own in scores.items()
        for seed, f1 in own.items()
    ]
    results = {**real[1], "runs": runs}
    assert [(row[0], *row[2:]) for row in differences(results).rows] == [
        ("steady", "3", "-2.00 (-4.48 to +0.48)", "+0.00 (-0.02 to +0.02)"),
        ("unsteady", "3", "+12.00 (-27.04 to +51.04)", "+0.00 (-0.02 to +0.02)"),
        ("close", "3", "-2.00 (-2.25 to -1.75) †", "+0.00 (-0.02 to +0.02)"),
    ]
    assert to_markdown(results).count("†") == to_latex(results).count(r"\dag{}") == 1
    assert "Differences" not in to_markdown(real[1]) and not paired([0.01] * 3).supported


def test_a_released_results_file_is_drawn_without_what_it_lacks(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "stored/bench-v1/results.json", tmp_path)
    write_outputs(tmp_path, plots=False)
    headings = re.findall("## (.*)", (tmp_path / "tables.md").read_text())
    assert "Differences from pof (argmax)" in headings and "Drift of features" not in headings


def test_a_run_that_lacks_a_decoding_leaves_its_cells_empty(real, tmp_path):
    results = invented(real[1], ["A", "B"], 1, ["earlier", "later"])
    for record in (results["runs"][0], *results["runs"][0]["steps"]):
        del record["decodings"]["spans"]
    write_results(tmp_path, results)
    write_outputs(tmp_path, plots=find_spec("matplotlib") is not None)
    earlier, later = tables(results)[1].rows
    assert earlier[-2:] == ["-", "-"] and "-" not in earlier[:-2] + later
    assert "earlier" in (tmp_path / "report.html").read_text()


def test_the_report_shows_the_sentences_beside_the_gold(real):
    texts = json.loads((real[0] / "examples.json").read_text())["texts"]
    page = Page((real[0] / "report.html").read_text())
    assert len(texts) == 8 and all(text in page.text for text in texts)
    assert page.text.count("Gold annotation") == 8


def test_the_report_is_self_contained_and_any_name_is_only_text(real, tmp_path):
    pytest.importorskip("matplotlib")
    results = invented(real[1], [HOSTILE, "B"], 1, [HOSTILE])
    results["config"]["corpus"]["name"] = HOSTILE
    write_results(tmp_path, results)
    write_outputs(tmp_path)
    page = Page((tmp_path / "report.html").read_text())
    assert "script" not in page.tags and HOSTILE in page.text
    assert len(page.links) == len(DECODINGS) + 2 and all(link.startswith("data:image/svg+xml") for link in page.links)
    assert (tmp_path / "plots" / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert all("&lt;script&gt;" in (tmp_path / "plots" / name).read_text() for name in PLOTS)

    spans = [[[0, 8, HOSTILE]]]
    examples = {"texts": [HOSTILE * 2], "gold": spans, "runs": [{"method": HOSTILE, "seed": 0, "entities": spans}]}
    html = to_html(results, {}, examples)
    assert "script" not in Page(html).tags and '<mark class="right">&lt;script&gt;<small>' in html
    assert r"\textless{}script\textgreater{}a\_b\textbar{}\&" in to_latex(results)
    row = next(line for line in to_markdown(results).splitlines() if "| argmax |" in line)
    assert len(re.findall(r"(?<!\\)\|", row)) == 6


def test_results_of_few_nerds_size_stay_small(real, tmp_path):
    results = invented(real[1], list(FEW_NERD), 6, [f"method-{i}" for i in range(16)])
    write_results(tmp_path, results)
    assert read_results(tmp_path) == results
    assert (tmp_path / "results.json").stat().st_size < 600_000


def test_without_matplotlib_all_but_the_plots_is_written(bench, real, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.warns(EvertagWarning, match=r'pip install "\.\[bench\]"'):
        bench(real[0], "pof", plots=True)
    assert "need matplotlib" in (real[0] / "report.html").read_text() and not (real[0] / "plots").exists()
