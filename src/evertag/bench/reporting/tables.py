"""The result tables, and their Markdown and LaTeX forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evertag.bench.drift import WORDS
from evertag.bench.measures import DECODINGS, PACKS_DECODING, mean
from evertag.bench.reporting.paired import Difference, paired
from evertag.bench.reporting.published import SOURCE, TABLE_2, departures, is_table_2
from evertag.bench.reporting.summary import Group, Spread, conditions, groups, spread, title
from evertag.bench.results import Results
from evertag.bench.search import best_of, recorded_tries, show_choice
from evertag.evaluation.render import templates
from evertag.methods.pof import Pof
from evertag.rescoring.decoding import ON_THE_TRUNK

Cell = str | Spread | Difference | None
_TOTALS = ("last_macro_f1", "average_macro_f1")
# The escaping libraries leave out "|", which LaTeX prints as a dash.
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
    "†": r"\dag{}",
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
}


@dataclass(frozen=True)
class Table:
    """A titled table of results. The first `n_names` columns hold names, and the others numbers."""

    title: str
    note: str
    headers: Sequence[str]
    cells: Sequence[Sequence[Cell]]
    n_names: int = 1

    @property
    def rows(self) -> list[list[str]]:
        return [["-" if cell is None else str(cell) for cell in row] for row in self.cells]

    def by_column(self, name: str, number: str) -> list[str]:
        return [name] * self.n_names + [number] * (len(self.headers) - self.n_names)


def headline(results: Results) -> Table:
    return Table(
        "Macro-F1",
        "Last is after the last step (A_T), and Average is over all steps (A_avg). With several seeds, figures are "
        "the mean and the standard deviation." + _companion_note(groups(results)),
        ["Method", "Decoding", "Seeds", "Last", "Average"],
        [
            [group.label, group.decoding, str(len(group.runs)), *_totals(group, group.decoding)]
            for group in groups(results)
        ],
        n_names=2,
    )


def _companion_note(methods: Sequence[Group]) -> str:
    """A sentence to add to a note, for each method that has more to read than the benchmark's encoder."""
    return "".join(
        f" {group.label} also reads a second encoder, its companion." for group in methods if group.reads_companion
    )


def differences(results: Results) -> Table:
    """It has no rows unless some method shares two seeds with the reference, which is POF or else the first."""
    methods = groups(results)
    reference = next((group for group in methods if group.label == Pof.name), methods[0])
    theirs = {run["seed"]: run for run in reference.runs}
    rows: list[list[Cell]] = []
    for group in methods:
        pairs = [(run, theirs[run["seed"]]) for run in group.runs if run["seed"] in theirs]
        if group is not reference and len(pairs) > 1:
            cells = [paired([run[name] - other[name] for run, other in pairs]) for name in _TOTALS]
            rows.append([group.label, group.decoding, str(len(pairs)), *cells])
    return Table(
        f"Differences from {reference.label} ({reference.decoding})",
        "The mean difference in macro-F1 between runs of the same seed, with its 95% interval from a paired t-test. "
        "A dagger marks an interval without 0. With three seeds that takes a difference of 2.5 times its standard "
        "deviation, so no mark is no sign of equality. The test assumes normal differences, is not corrected for the "
        "number of rows, and covers training's randomness only: all seeds have the same slices and scored sentences."
        + _companion_note(methods),
        ["Method", "Decoding", "Seeds", "Last", "Average"],
        rows,
        n_names=2,
    )


def beside_published(results: Results) -> Table:
    """It has no rows unless the steps are those of the paper's Few-NERD table."""
    rows: list[list[Cell]] = []
    for group in groups(results) if is_table_2(results) else ():
        theirs = TABLE_2.get(group.runs[0]["method_name"])
        if theirs:
            last, average = _totals(group, "argmax")
            rows.append([group.label, last, f"{theirs[0]:.2f}", average, f"{theirs[1]:.2f}"])
    unlike = "; ".join(departures(results)) if rows else ""
    return Table(
        "Beside the published figures",
        f"Macro-F1 under argmax. The published figures are from {SOURCE}, which states no order of types and no seeds."
        + (f" They are not comparable with these runs, which differ from the paper's in: {unlike}." if unlike else ""),
        ["Method", "Last", "Last, published", "Average", "Average, published"],
        rows,
    )


def training_text(results: Results) -> Table:
    """It has no rows for results that do not record the mentions."""
    protocol = results["config"]["protocol"]
    counts = zip(protocol["slices"], protocol.get("old_mentions", ()), strict=False)
    return Table(
        "Training text",
        "Old types are not labelled in a step's text. Pseudo-labels and POF's old-class distillation act only on "
        "their mentions, so a step with few says little about those.",
        ["Step", "Sentences", "Mentions of old types"],
        [[str(step), f"{n_sentences:,}", f"{n_old:,}"] for step, (n_sentences, n_old) in enumerate(counts, 1)],
    )


def _search(methods: Sequence[Group]) -> Table:
    rows: list[list[Cell]] = []
    for group in methods:
        tries = recorded_tries(group.runs[0])
        for tried in tries:
            chosen = "yes" if tried.settings == best_of(tries) else None
            f1 = "diverged" if tried.dev_macro_f1 is None else f"{tried.dev_macro_f1:.2f}"
            rows.append([group.label, show_choice(tried.settings), chosen, f1])
    return Table(
        "Search on dev",
        "Macro-F1 on dev after the last step, under seed 0 and the headline decoding. The other tables use the "
        "chosen settings, and their minutes leave out the search.",
        ["Method", "Settings", "Chosen", "Last"],
        rows,
        n_names=3,
    )


def _drift(methods: Sequence[Group]) -> Table:
    rows: list[list[Cell]] = []
    for group in methods:
        drifts = [[step["drift"] for step in run["steps"] if step.get("drift")] for run in group.runs]
        if any(drifts):
            rows.append(
                [group.label, *(spread(mean(step[words] for step in run) for run in drifts) for words in WORDS)]
            )
    return Table(
        "Drift of features",
        "How far the head's input for a scored word moves in a step, as a percentage of its length before, averaged "
        "over the steps after the first.",
        ["Method", *WORDS.values()],
        rows,
    )


def _by_decoding(methods: Sequence[Group]) -> Table:
    note = "The same models, decoded four ways. Compare within a column to see what training alone changes."
    if any(group.is_packs for group in methods):
        note += f" Packs give one answer, which stands under {PACKS_DECODING}."
    return Table(
        "Macro-F1 under each decoding",
        note,
        ["Method", *(f"{when}, {decoding}" for decoding in DECODINGS for when in ("Last", "Average"))],
        [[group.label, *(cell for decoding in DECODINGS for cell in _totals(group, decoding))] for group in methods],
    )


def tables(results: Results) -> list[Table]:
    methods = groups(results)
    n_steps = len(results["config"]["protocol"]["steps"])
    made = [
        headline(results),
        differences(results),
        beside_published(results),
        _by_decoding(methods),
        Table(
            "Macro-F1 by step",
            "Each method under its headline decoding, on all the types learned so far.",
            ["Method", *(str(step + 1) for step in range(n_steps))],
            [[group.label, *group.curve()] for group in methods],
        ),
        Table(
            "Old types, new types and cost",
            "Old and New are macro-F1, averaged over the steps after the first. Forgetting is the old types' mean "
            "fall from their best, at the last step. Minutes are for training, with whatever was already cached.",
            ["Method", "Old", "New", "Forgetting", "Last micro-F1", "Minutes", "Replay kB", "Span models kB"],
            [_details(group) for group in methods],
        ),
        _drift(methods),
        _search(methods),
        training_text(results),
    ]
    return [table for table in made if table.cells]


def _totals(group: Group, decoding: str) -> list[Cell]:
    return [
        spread(run["decodings"][decoding][name] for run in group.runs) if group.has(decoding) else None
        for name in _TOTALS
    ]


def _details(group: Group) -> list[Cell]:
    runs = group.runs
    last = runs[0]["steps"][-1]
    return [
        group.label,
        *(spread(mean(step[name] for step in run["steps"][1:]) for run in runs) for name in ("old_f1", "new_f1")),
        spread(run["steps"][-1]["forgetting"] for run in runs),
        spread(run["last_micro_f1"] for run in runs),
        f"{sum(run['seconds'] for run in runs) / len(runs) / 60:.1f}",
        f"{last['replay_bytes'] / 1000:,.0f}",
        f"{last['span_bytes'] / 1000:,.0f}" if group.decoding in ON_THE_TRUNK else None,
    ]


def contents(results: Results) -> dict[str, Any]:
    """What the Markdown, LaTeX and HTML templates all show."""
    return {"title": title(results), "conditions": conditions(results), "tables": tables(results)}


def to_markdown(results: Results) -> str:
    return _fill("bench/tables.md", results, {mark: f"\\{mark}" for mark in "\\|*<>`[]"})


def to_latex(results: Results) -> str:
    return _fill("bench/tables.tex", results, _LATEX)


def _fill(name: str, results: Results, escapes: dict[str, str]) -> str:
    escaping = templates.overlay(autoescape=False, finalize=lambda text: text.translate(str.maketrans(escapes)))
    return escaping.get_template(name).render(contents(results))
