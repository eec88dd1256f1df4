"""`report.html`: one page with no script and no outside resource."""

import base64
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from evertag.bench.measures import DECODINGS
from evertag.bench.results import Results
from evertag.bench.summary import Group, conditions, groups, title, types_of
from evertag.bench.tables import Table, tables

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FEW_TYPES = 20


def to_html(results: Results, plots: Mapping[str, bytes], examples: Mapping[str, Any] | None) -> str:
    """`plots` may be empty, and `examples` missing."""
    methods, types, steps = groups(results), types_of(results), results["config"]["protocol"]["steps"]
    first, *others = map(_table, tables(results))
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    settings = {group.label: {k: group.runs[0][k] for k in ("method_settings", "settings")} for group in methods}
    parts = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(title(results))}</title><style>{style}</style></head><body>",
        f"<h1>{escape(title(results))}</h1><p>{escape(conditions(results))}</p>",
        first,
        _curves(plots),
        *others,
        "<h2>F1 by type and step</h2><p>Types are in the order learned. A row that fades is being forgotten.</p>",
        _folded((group.label, _heat_map(group, steps)) for group in methods),
        "<h2>Confusion after the last step</h2><p>Entities by gold type (rows) and predicted type (columns), summed "
        "over seeds and shaded by their share of the row. A span with wrong boundaries counts both as missed and as "
        "spurious. Point at a cell for its count.</p>",
        _folded((group.label, _confusion(group, types)) for group in methods),
        _examples(examples, methods),
        "<h2>Configuration</h2>",
        _fold("As recorded", f"<pre>{escape(json.dumps({**results['config'], 'methods': settings}, indent=1))}</pre>"),
        "</body></html>\n",
    ]
    return "\n".join(parts)


def _fold(name: str, content: str, *, shown: bool = False) -> str:
    return f"<details{' open' * shown}><summary>{escape(name)}</summary>{content}</details>"


def _folded(parts: Iterable[tuple[str, str]]) -> str:
    return "\n".join(_fold(name, content, shown=index == 0) for index, (name, content) in enumerate(parts))


def _frame(kind: str, head: str, rows: Iterable[str]) -> str:
    body = "\n".join(rows)
    return f'<div class="scroll"><table class="{kind}"><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        kinds = [' class="name"' * (column < table.n_names) for column in range(len(cells))]
        return f"<tr>{''.join(f'<{tag}{k}>{escape(cell)}</{tag}>' for k, cell in zip(kinds, cells, strict=True))}</tr>"

    frame = _frame("figures", row(table.headers, "th"), (row(cells, "td") for cells in table.rows))
    return f"<h2>{escape(table.title)}</h2><p>{escape(table.note)}</p>{frame}"


def _curves(plots: Mapping[str, bytes]) -> str:
    def image(name: str) -> str:
        source = base64.b64encode(plots[name]).decode()
        return f'<img alt="Macro-F1 by step, one line a method" src="data:image/svg+xml;base64,{source}">'

    if not plots:
        return '<h2>Curves</h2><p>They need matplotlib: <code>pip install ".[bench]"</code>, then run again.</p>'
    drawn = (name for name in DECODINGS if f"curves-{name}.svg" in plots)
    others = (_fold(f"Every method under {name} decoding", image(f"curves-{name}.svg")) for name in drawn)
    return f"<h2>Curves</h2>{image('curves.svg')}{''.join(others)}"


def _shade(share: float) -> str:
    return f"s{math.ceil(10 * share)}"


def _heat_map(group: Group, steps: Sequence[Sequence[str]]) -> str:
    names = [(name, name == types[0]) for types in steps for name in types]
    rows = []
    for (name, opens), values in zip(names, zip(*group.type_f1(), strict=True), strict=True):
        cells = ("<td></td>" if f1 is None else f'<td class="{_shade(f1 / 100)}">{f1:.0f}</td>' for f1 in values)
        kind = ' class="opens"' if opens else ""
        rows.append(f"<tr{kind}><th>{escape(name)}</th>{''.join(cells)}</tr>")
    head = "".join(f"<th>{step + 1}</th>" for step in range(len(steps)))
    return _frame("grid heat", f"<tr><th>Step</th>{head}</tr>", rows)


def _confusion(group: Group, types: Sequence[str]) -> str:
    columns, rows = [escape(name) for name in (*types, "(missed)")], []
    for index, name in enumerate(map(escape, (*types, "(spurious)"))):
        counts = [sum(seeds) for seeds in zip(*(run["confusion"][index] for run in group.runs), strict=True)]
        total, cells = sum(counts), []
        for column, count in zip(columns, counts, strict=True):
            shown = count if len(types) <= _FEW_TYPES or count < 100 else ""  # three digits would widen the column
            hint = f"{name} → {column}: {count}"
            cells.append(f'<td class="{_shade(count / total)}" title="{hint}">{shown}</td>' if count else "<td></td>")
        rows.append(f"<tr><th>{name}</th>{''.join(cells)}</tr>")
    head = "".join(f"<th><span>{name}</span></th>" for name in columns)
    return _frame("grid confusion" + " few" * (len(types) <= _FEW_TYPES), f"<tr><th></th>{head}</tr>", rows)


def _examples(examples: Mapping[str, Any] | None, methods: Sequence[Group]) -> str:
    heading = "<h2>Sentences after the last step</h2>"
    tagged = {(run["method"], run["seed"]): run["entities"] for run in (examples or {}).get("runs", ())}
    shown = {
        group.label: found[0]
        for group in methods
        if (found := [tagged[key] for run in group.runs if (key := (group.label, run["seed"])) in tagged])
    }
    if not examples or not shown:
        return f"{heading}<p>None are here: examples.json holds corpus text, so it stays where the runs were made.</p>"
    sentences = []
    for index, (text, gold) in enumerate(zip(examples["texts"], examples["gold"], strict=True)):
        lines = {"Gold annotation": _marked(text, gold, None)}
        lines |= {label: _marked(text, entities[index], gold) for label, entities in shown.items()}
        rows = "".join(f'<tr><th>{escape(name)}</th><td dir="auto">{line}</td></tr>' for name, line in lines.items())
        sentences.append((text, f'<table class="sentence">{rows}</table>'))
    legend = '<p><mark class="right">Right</mark> in span and type, or <mark class="wrong">wrong</mark>.</p>'
    return heading + legend + _folded(sentences)


def _marked(text: str, entities: Sequence[list[Any]], gold: Sequence[list[Any]] | None) -> str:
    parts, done = [], 0
    for start, end, name in entities:
        kind = "gold" if gold is None else "right" if [start, end, name] in gold else "wrong"
        parts.append(escape(text[done:start]))
        parts.append(f'<mark class="{kind}">{escape(text[start:end])}<small>{escape(name)}</small></mark>')
        done = end
    return "".join(parts) + escape(text[done:])
