"""The result tables, and their Markdown and LaTeX forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evertag.bench.measures import DECODINGS, mean
from evertag.bench.results import Results
from evertag.bench.summary import Group, Spread, conditions, groups, spread, title
from evertag.render import templates
from evertag.tagging.decoding import ON_THE_TRUNK

Cell = str | Spread | None
# The escaping libraries leave out "|", which LaTeX prints as a dash.
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
}


@dataclass(frozen=True)
class Table:
    """The first `n_names` columns hold names, and the others numbers."""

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
        "the mean and the standard deviation.",
        ["Method", "Decoding", "Seeds", "Last", "Average"],
        [
            [group.label, group.decoding, str(len(group.runs)), *_totals(group, group.decoding)]
            for group in groups(results)
        ],
        n_names=2,
    )


def tables(results: Results) -> list[Table]:
    methods, n_steps = groups(results), len(results["config"]["protocol"]["steps"])
    return [
        headline(results),
        Table(
            "Macro-F1 under each decoding",
            "The same models, decoded four ways. Compare within a column to see what training alone changes.",
            ["Method", *(f"{when}, {decoding}" for decoding in DECODINGS for when in ("Last", "Average"))],
            [[g.label, *(cell for decoding in DECODINGS for cell in _totals(g, decoding))] for g in methods],
        ),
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
    ]


def _totals(group: Group, decoding: str) -> list[Cell]:
    names = ("last_macro_f1", "average_macro_f1")
    return [
        spread(run["decodings"][decoding][name] for run in group.runs) if group.has(decoding) else None
        for name in names
    ]


def _details(group: Group) -> list[Cell]:
    runs, last = group.runs, group.runs[0]["steps"][-1]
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
