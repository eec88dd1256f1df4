"""Programs rely on what the last release's manual shows, which public_api.txt lists. Everything else is free."""

import inspect
import re
from dataclasses import fields
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import typer
from surface import breaks

import evertag
from evertag import bench, methods
from evertag.cli.main import app
from evertag.finetuning.settings import Settings
from evertag.integrations import presidio, ray_data
from evertag.methods import losses
from evertag.methods.registry import BUILT_IN
from evertag.serve.app import create_app
from evertag.serve.limits import Limits
from evertag.serve.live import LiveModel

ROOT = Path(__file__).parents[1]
RELEASED = (ROOT / "tests" / "public_api.txt").read_text().splitlines()


def arguments(function):
    """Names, order and kinds, with `=...` on those that may be left out."""
    parts = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...) for p in parts]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def python_names():
    named = {f"{m.__name__}.{name}": getattr(m, name) for m in (evertag, methods, bench) for name in m.__all__}
    own = [name for name, f in inspect.getmembers(losses, inspect.isfunction) if f.__module__.startswith("evertag.")]
    named |= {f"evertag.methods.losses.{name}": getattr(losses, name) for name in own}
    named["evertag.integrations.presidio.EvertagRecognizer"] = presidio.EvertagRecognizer
    return named | {"evertag.integrations.ray_data.TagBatch": ray_data.TagBatch}


def python_lines():
    for name, value in python_names().items():
        if not inspect.isclass(value):
            yield name + (arguments(value) if callable(value) else "")
            continue
        made_by_users = value is not evertag.Tagger and not issubclass(value, Exception)
        yield name + (arguments(value) if made_by_users else "")
        own = {member for kind in value.__mro__ if kind.__module__.startswith("evertag.") for member in vars(kind)}
        for member, held in inspect.getmembers(value):
            if member in own and not member.startswith("_"):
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


@pytest.fixture
def present(second_model):
    return [*python_lines(), *command_lines(), *route_lines(second_model)]


def test_all_that_was_released_is_still_there(present):
    assert breaks(RELEASED, present) == []


EXAMPLE = """evertag.Tagger.types
evertag.Tagger.tag(self, text, *, threshold=..., **settings)
evertag.Tagger.diff(self, new, documents)
settings of pof: feature_weight replay_weight
evertag tag file
evertag tag --whole
POST /tag"""


def breaks_after(old, new):
    assert old in EXAMPLE
    return breaks(EXAMPLE.splitlines(), EXAMPLE.replace(old, new, 1).splitlines())


@pytest.mark.parametrize(
    ("old", "new", "culprit"),
    [
        ("evertag.Tagger.types\n", "", "Tagger.types"),
        ("Tagger.types", "Tagger.types(self)", "Tagger.types"),
        ("*, threshold=..., ", "", "threshold"),
        ("threshold=...", "threshold", "threshold"),
        ("text, *", "text, /, *", "text is gone"),
        ("new, documents", "documents, new", "Tagger.diff"),
        (", **settings", "", "**"),
        (" replay_weight", "", "replay_weight"),
        ("evertag tag --whole\n", "", "--whole"),
        ("tag file", "tag file (needed)", "file"),
        ("evertag tag file", "evertag tag language\nevertag tag file", "evertag tag"),
        ("POST /tag", "GET /tag", "POST /tag"),
    ],
)
def test_a_change_that_breaks_a_caller_is_found(old, new, culprit):
    (found,) = breaks_after(old, new)
    assert culprit in found


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("text, *", "text, *, types=..."),
        ("new, documents", "new, documents=..."),
        ("**settings", "**options"),
        (" replay_weight", " replay_weight penalty"),
        ("--whole", "--whole -w\nevertag tag --types"),
        ("POST /tag", "evertag undo model (needed)\nPOST /redact\nPOST /tag"),
    ],
)
def test_an_addition_is_allowed(old, new):
    assert breaks_after(old, new) == []


def test_the_docs_and_examples_import_only_what_is_public():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md"), *(ROOT / "examples").glob("*.py")]
    imports = [
        found for page in pages for found in re.findall(r"from (evertag\S*) import (.+)", page.read_text("utf-8"))
    ]
    used = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    assert used and used - set(python_names()) == set()
