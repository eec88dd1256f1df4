"""`report.html`: one page with no script and no outside resource."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evertag.bench.measures import DECODINGS
from evertag.bench.reporting.summary import Group, groups, types_of
from evertag.bench.reporting.tables import contents
from evertag.bench.results import Results
from evertag.evaluation.render import templates
from evertag.text.documents import Document, Entity


def to_html(results: Results, plots: Mapping[str, bytes], examples: Mapping[str, Any] | None) -> str:
    """`plots` may be empty, and `examples` missing."""
    methods = groups(results)
    settings = {group.label: {k: group.runs[0][k] for k in ("method_settings", "settings")} for group in methods}
    return templates.get_template("bench/report.html").render(
        contents(results),
        methods=methods,
        types=types_of(results),
        steps=results["config"]["protocol"]["steps"],
        decodings=DECODINGS,
        plots={name: b64encode(content).decode() for name, content in plots.items()},
        sentences=list(_sentences(examples, methods)) if examples else [],
        configuration=json.dumps({**results["config"], "methods": settings}, indent=1),
    )


def _sentences(examples: Mapping[str, Any], methods: Sequence[Group]) -> Iterator[tuple[Document, Any]]:
    """Each sentence as annotated, and as each method tagged it under the first seed that left examples."""
    tagged = {(run["method"], run["seed"]): run["entities"] for run in examples["runs"]}
    shown = {}
    for group in methods:
        seeds = [run["seed"] for run in group.runs if (group.label, run["seed"]) in tagged]
        if seeds:
            shown[group.label] = tagged[group.label, seeds[0]]
    if not shown:
        return
    for text, *versions in zip(examples["texts"], examples["gold"], *shown.values(), strict=True):
        gold, *guesses = (Document(text, tuple(Entity(*span) for span in spans)) for spans in versions)
        yield gold, list(zip(shown, guesses, strict=True))
