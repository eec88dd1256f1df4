"""The POF paper's Few-NERD figures, and how a benchmark differs from the one that gave them."""

from collections.abc import Iterator

from evertag.bench.presets import FEW_NERD
from evertag.bench.profiles import find_profile
from evertag.bench.reporting.summary import groups, types_of
from evertag.bench.results import Results, changed_settings
from evertag.bench.variants import find_variants

SOURCE = "Table 2 of Liu, Zhu, Li and Chen (AAAI 2025)"
TABLE_2 = {
    "podnet": (3.79, 10.49),
    "lucir": (18.59, 30.52),
    "self-training": (30.71, 33.71),
    "extendner": (31.61, 34.05),
    "cfner": (39.76, 41.82),
    "dld": (37.56, 40.01),
    "rdp": (38.68, 42.13),
    "is3": (36.82, 40.16),
    "pof": (48.41, 49.25),
}
"""Macro-F1 after the last step, and on average."""
_PER_STEP = 6
_N_TRAINED = 131_758  # the paper's Table 1
_SLACK = 0.01  # copies of the corpus differ by a few sentences


def is_table_2(results: Results) -> bool:
    protocol = results["config"]["protocol"]
    return set(types_of(results)) == set(FEW_NERD) and protocol["first"] == protocol["per_step"] == _PER_STEP


def departures(results: Results) -> Iterator[str]:
    config = results["config"]
    protocol = config["protocol"]
    paper = find_profile("paper", per_step=_PER_STEP)
    n_trained = sum(protocol["slices"])
    if abs(n_trained / _N_TRAINED - 1) > _SLACK:
        yield f"{n_trained:,} training sentences, not {_N_TRAINED:,}"
    if protocol["slicing"] != "greedy":
        yield "the slicing"
    if protocol["split"] != "test" or protocol["max_eval"]:
        yield "the sentences scored"
    if config["encoder"].rpartition("/")[2] != paper.encoder.rpartition("/")[2]:
        yield "the encoder"
    runs = [group.runs[0] for group in groups(results) if group.runs[0]["method_name"] in TABLE_2]
    changed = [
        run["method"]
        for run in runs
        if changed_settings({**run, "decoding": paper.decoding}, *find_variants(run["method_name"], paper, {}))
    ]
    if changed:
        yield "the training settings" + (f" of {', '.join(changed)}" if len(changed) < len(runs) else "")
