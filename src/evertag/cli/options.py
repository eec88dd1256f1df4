"""Arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import evertag
from evertag.errors import EvertagError

_ONE_ONLY = (
    "--from",
    "--out",
    "--dev",
    "--text",
    "--types",
    "--model",
    "--methods",
    "--seeds",
    "--project",
    "--text-column",
)


class Command(TyperCommand):
    """Of an option that is given twice the last counts, as is usual, unless that would lose an input or a list."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if option.opts[0] in _ONE_ONLY and not option.multiple and given.count(option) > 1:
                raise EvertagError(f"{option.opts[0]} is given twice, and takes one value. Give it once.")
        return super().parse_args(ctx, args)


def option(name: str, metavar: str | None, text: str, panel: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False, rich_help_panel=panel)


_OPENING = "Opening the model"
Model = Annotated[str, typer.Argument(help="A folder, or a Hugging Face NAME or NAME@REVISION.", show_default=False)]
Data = Annotated[list[str], typer.Argument(help="Annotation files or folders, or - for standard input.")]
Out = Annotated[Path, option("--out", "DIR", "The folder to save the model in.")]
Overwrite = Annotated[bool, option("--overwrite", None, "Replace the model in --out. Other files there are kept.")]
Json = Annotated[bool, option("--json", None, "Write JSON.")]
Threshold = Annotated[float, option("--threshold", "0..1", "Leave out entities that score less.")]
Decoding = Annotated[
    str | None,
    option("--decoding", "NAME", "spans, prototypes, boundary, viterbi or argmax. For the checkpoint's own types."),
]
Overlaps = Annotated[bool, option("--overlaps", None, "Give each pack's own answer, so that entities may nest.")]
Only = Annotated[str | None, option("--types", "A,B", "Only these types.")]
COMPANION_HELP = "The second encoder that packs read. Default: all-mpnet-base-v2, for English."
Companion = Annotated[str | None, option("--companion", "NAME|none", COMPANION_HELP)]
Backend = Annotated[
    str | None, option("--backend", "NAME", "onnx, onnx-int8 or torch. Default: onnx, but torch on a GPU.", _OPENING)
]
Device = Annotated[str | None, option("--device", "NAME", "cpu, cuda or mps. Default: the best there is.", _OPENING)]
Labels = Annotated[
    str | None, option("--labels", "O,B-X,I-X", "Names for a checkpoint's LABEL_0, LABEL_1 and so on.", _OPENING)
]
Trust = Annotated[bool, option("--trust-remote-code", None, "Let the checkpoint's own Python code run.", _OPENING)]
Pickle = Annotated[
    bool, option("--allow-pickle", None, "Read weights that are only in pytorch_model.bin, as tensors.", _OPENING)
]


def opening(
    labels: str | None, trust: bool, allow_pickle: bool, backend: str | None = None, device: str | None = None
) -> dict[str, Any]:
    """The keyword arguments of `evertag.load`."""
    names = None if labels is None else [name.strip() for name in labels.split(",")]
    return {
        "backend": backend,
        "device": device,
        "labels": names,
        "trust_remote_code": trust,
        "allow_pickle": allow_pickle,
    }


def open_tagger(model: str, labels: str | None, trust: bool, allow_pickle: bool, **where: str | None) -> evertag.Tagger:
    return evertag.load(model, **opening(labels, trust, allow_pickle, **where))


def type_names(tagger: evertag.Tagger, given: Sequence[str]) -> list[str]:
    """A,B is two names, unless it is a type's."""
    return [
        name.strip() for one in given for name in ([one] if one in tagger.types else one.split(",")) if name.strip()
    ]


def choose(value: str, flag: str, *choices: str) -> str:
    if value not in choices:
        raise EvertagError(f"{flag} is {value!r}. Choose one of: {', '.join(choices)}.")
    return value
