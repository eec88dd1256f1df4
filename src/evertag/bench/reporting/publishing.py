"""Write everything that follows from `results.json`: tables, plots and the report."""

import os
from pathlib import Path

from evertag.bench.reporting.example_sentences import read_examples
from evertag.bench.reporting.page import to_html
from evertag.bench.reporting.plots import draw_plots, require_matplotlib
from evertag.bench.reporting.tables import to_latex, to_markdown
from evertag.bench.results import read_results
from evertag.errors import EvertagError, warn
from evertag.files.atomic import write_file

REPORT = "report.html"


def can_plot() -> bool:
    """If not, it warns with the command that installs matplotlib."""
    try:
        require_matplotlib()
    except EvertagError as error:
        warn(f"{error}\nThe benchmark goes on without plots. Once it is installed, the same command draws them.")
        return False
    return True


def write_outputs(out: str | os.PathLike[str], *, plots: bool = True) -> None:
    """It needs neither the corpus nor a model."""
    folder = Path(out)
    results = read_results(folder)
    if not results["runs"]:
        raise EvertagError(f"{folder}: its results hold no run, so there is nothing to show. Run bench first.")
    write_file(folder / "tables.md", to_markdown(results))
    write_file(folder / "tables.tex", to_latex(results))
    images = draw_plots(results) if plots else {}
    for name, content in images.items():
        write_file(folder / "plots" / name, content)
    write_file(folder / REPORT, to_html(results, images, read_examples(folder, results)))
