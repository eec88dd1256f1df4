"""Programs rely on every line of public_api.txt. Lines and optional arguments may be added; none may go."""

import inspect
import re
from dataclasses import fields
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path

import typer

import evertag
from evertag import bench, methods
from evertag.cli.main import app
from evertag.integrations.ray_data import TagBatch
from evertag.methods import losses
from evertag.methods.registry import BUILT_IN
from evertag.serve.app import create_app
from evertag.serve.limits import Limits
from evertag.serve.live import LiveModel
from evertag.training.settings import Settings

ROOT = Path(__file__).parents[1]


def arguments(function):
    """Names, order and kinds, with `=...` on those that may be left out."""
    parts = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...) for p in parts]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def python_names():
    named = {f"{m.__name__}.{name}": getattr(m, name) for m in (evertag, methods, bench) for name in m.__all__}
    own = [f for _, f in inspect.getmembers(losses, inspect.isfunction) if f.__module__ == losses.__name__]
    return named | {f"{value.__module__}.{value.__name__}": value for value in (*own, TagBatch)}


def python_lines():
    for name, value in python_names().items():
        if not inspect.isclass(value):
            yield name + arguments(value)
            continue
        made_by_users = value is not evertag.Tagger and not issubclass(value, Exception)
        yield name + (arguments(value) if made_by_users else "")
        for member, held in vars(value).items():
            if not member.startswith("_") and (
                inspect.isfunction(held) or isinstance(held, property | cached_property)
            ):
                yield f"{name}.{member}" + (arguments(held) if inspect.isfunction(held) else "")
    for name, kind in {"(any method)": Settings, **BUILT_IN}.items():
        yield f"settings of {name}: " + " ".join(sorted(part.name for part in fields(kind)))
    yield from (f"spaCy factory {point.name}" for point in entry_points(group="spacy_factories", name="evertag"))


def command_lines():
    for name, command in typer.main.get_command(app).commands.items():
        for part in command.params:
            yield (
                f"evertag {name} " + " ".join(part.opts + part.secondary_opts) + (" (needed)" if part.required else "")
            )


def route_lines(model):
    for path, verbs in create_app(LiveModel(model), Limits()).openapi()["paths"].items():
        yield from (f"{verb.upper()} {path}" for verb in verbs)


def test_the_public_api_is_as_recorded(second_model):
    present = {*python_lines(), *command_lines(), *route_lines(second_model)}
    recorded = set((ROOT / "tests" / "public_api.txt").read_text().splitlines())
    assert recorded - present == set(), "These have gone or changed. Keep old calls working."
    assert present - recorded == set(), "These are new. Record them if they are meant to be kept for good."


def test_the_docs_and_examples_import_only_what_is_public():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "examples").glob("*.py")]
    imports = [
        found for page in pages for found in re.findall(r"from (evertag\S*) import (.+)", page.read_text("utf-8"))
    ]
    used = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    assert used and used - set(python_names()) == set()
