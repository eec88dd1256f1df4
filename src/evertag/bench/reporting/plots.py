"""The step-wise curves, the drift and the type-by-step heat maps, as image files. They need matplotlib."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from evertag.bench.drift import WORDS
from evertag.bench.joint import Joint
from evertag.bench.measures import DECODINGS
from evertag.bench.reporting.summary import Group, Spread, groups, title, types_of
from evertag.bench.results import Results
from evertag.errors import require

# Text stays text and ids are fixed, so that the files are small and change only when the figures do.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "evertag", "text.parse_math": False, "font.size": 9}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294")
_MARKERS = "os^Dv"


def require_matplotlib() -> Any:
    return require("matplotlib", extra="bench", purpose="Drawing the plots")


def draw_plots(results: Results) -> dict[str, bytes]:
    """The contents of each file, by its name."""
    with require_matplotlib().rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's own fonts draw an SVG's text
        headline = _curves(results, None)
        files = {"curves.svg": _encode(headline, "svg"), "curves.png": _encode(headline, "png")}
        scored = [decoding for decoding in DECODINGS if any(group.has(decoding) for group in groups(results))]
        files |= {f"curves-{decoding}.svg": _encode(_curves(results, decoding), "svg") for decoding in scored}
        if any(any(group.drift("old")) for group in groups(results)):
            files["drift.svg"] = _encode(_drift(results), "svg")
        return files | {"types.svg": _encode(_heat_maps(results), "svg")}


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _encode(figure: Any, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=100, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def _curves(results: Results, decoding: str | None) -> Any:
    methods = groups(results)
    names = [group.label if decoding else f"{group.label} ({group.decoding})" for group in methods]
    figure = _figure(6.5 + 0.07 * max(map(len, names)), max(4.2, 0.2 * len(methods) + 0.8))
    axes = figure.subplots()
    legend = []
    steps = np.arange(len(results["config"]["protocol"]["steps"])) + 1
    for index, (group, name) in enumerate(zip(methods, names, strict=True)):
        if group.has(decoding):
            line = _line(axes, steps, group.curve(decoding), group, index)
            legend.append((line.get_ydata()[-1], line, name))
    _frame(axes, steps, "Macro-F1 on the types so far")
    axes.set_title(title(results) + (f", {decoding} decoding" if decoding else ""), fontsize=10)
    _, lines, ordered = zip(*sorted(legend, key=lambda entry: -entry[0]), strict=True)  # as the lines end
    figure.legend(lines, ordered, loc="outside right upper", frameon=False)
    return figure


def _drift(results: Results) -> Any:
    shown = [(index, group) for index, group in enumerate(groups(results)) if any(group.drift("old"))]
    names = [group.label for _, group in shown]
    figure = _figure(8 + 0.07 * max(map(len, names)), max(3.8, 0.2 * len(shown) + 0.8))
    steps = np.arange(1, len(results["config"]["protocol"]["steps"])) + 1
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (words, heading) in zip(panels, WORDS.items(), strict=True):
        lines = [_line(axes, steps, group.drift(words), group, index) for index, group in shown]
        axes.set_title(heading, fontsize=9)
    for axes, label in zip(panels, ("Distance moved in the step, % of the feature's length", ""), strict=True):
        _frame(axes, steps, label)
    figure.suptitle(f"Drift of features: {title(results)}", fontsize=10)
    figure.legend(lines, names, loc="outside right center", frameon=False)
    return figure


def _line(axes: Any, steps: np.ndarray, curve: Sequence[Spread | None], group: Group, index: int) -> Any:
    """The mean over seeds, in a band of one standard deviation. A method has the same colour in every plot."""
    means, deviations = np.array([(point.mean, point.deviation or 0) if point else (np.nan, 0) for point in curve]).T
    style = {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}
    if group.runs[0]["method_name"] == Joint.name:
        style = {"color": "black", "linestyle": "--"}
    (line,) = axes.plot(steps, means, linewidth=1.4, markersize=4, **style)
    if deviations.any():
        axes.fill_between(steps, means - deviations, means + deviations, color=style["color"], alpha=0.15, lw=0)
    return line


def _frame(axes: Any, steps: np.ndarray, label: str) -> None:
    """Call it last: it fixes the limits."""
    axes.set(xlabel="Step", ylabel=label, xticks=steps[:: len(steps) // 25 + 1], ylim=(0, None))
    axes.grid(axis="y", color="#dddddd")
    axes.spines[["top", "right"]].set_visible(False)


def _heat_maps(results: Results) -> Any:
    methods = groups(results)
    types = types_of(results)
    figure = _figure(2.5 + 0.05 * max(map(len, types)) + 1.1 * len(methods), 1.2 + 0.11 * max(len(types), 12))
    panels = figure.subplots(1, len(methods), squeeze=False)[0]
    for index, (axes, group) in enumerate(zip(panels, methods, strict=True)):
        image = _heat_map(axes, group, () if index else types)
    figure.colorbar(image, ax=figure.axes, label="F1", shrink=0.6, aspect=30, pad=0.01)
    figure.suptitle(title(results), fontsize=10)
    return figure


def _heat_map(axes: Any, group: Group, names: Sequence[str]) -> Any:
    f1 = np.array(group.type_f1(), dtype=float).T
    image = axes.imshow(f1, vmin=0, vmax=100, cmap="viridis", aspect="auto", interpolation="none")
    shown = range(0, f1.shape[1], f1.shape[1] // 4 + 1)
    axes.set_xticks(shown, [str(step + 1) for step in shown], fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=6)
    axes.set_xlabel("Step", fontsize=7)
    axes.set_title(group.label.replace("[", "\n[").replace(",", ",\n"), fontsize=8)
    return image
