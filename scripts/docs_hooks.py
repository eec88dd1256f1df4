"""MkDocs hooks that generate the command reference, and bring the benchmarks' plots into the site."""

import html
from pathlib import Path
from typing import Any

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from evertag.cli.main import app

_ROOT = Path(__file__).parents[1]
_PLOTS = "benchmarks/results/*/plots/*.svg"
_MARKER = "<!-- commands -->"  # The command reference takes the place of this line.


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for plot in _ROOT.glob(_PLOTS):
        files.append(File.generated(config, plot.relative_to(_ROOT).as_posix(), abs_src_path=str(plot)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    # Pages link to the plots where they lie in the repository, which is one folder further up than in the site.
    markdown = markdown.replace("](../../benchmarks/", "](../benchmarks/")
    if _MARKER not in markdown:
        return markdown
    commands = typer.main.get_command(app).commands
    return markdown.replace(_MARKER, "\n\n".join(_describe_command(command) for command in commands.values()))


def _describe_command(command: Any) -> str:
    lines = [
        f"## evertag {command.name}",
        "",
        _escape(command.help),
        "",
        "| Argument or option | Meaning |",
        "|---|---|",
    ]
    for parameter in command.params:
        lines.append(f"| <code>{_escape(_spell(parameter))}</code> | {_escape(_explain(parameter))} |")
    return "\n".join(lines)


def _spell(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return flags
    return f"{flags} {parameter.metavar or 'VALUE'}"


def _explain(parameter: Any) -> str:
    text = parameter.help or ""
    if parameter.required:
        return f"{text} Required."
    if parameter.default is None or parameter.default is False or "default" in text.lower():
        return text
    return f"{text} Default: {parameter.default}."


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace("|", "&#124;")
