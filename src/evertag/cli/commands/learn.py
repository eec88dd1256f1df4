"""`evertag learn`."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from evertag import arguments
from evertag.annotations.checks import read_checked
from evertag.annotations.reading import read
from evertag.cli import describing, options, text_options
from evertag.cli.annotation_options import with_reading_options
from evertag.cli.console import is_first_process, is_one_of_several, note, progress_bars, say
from evertag.cli.options import option
from evertag.cli.reports import show_report
from evertag.errors import EvertagError, warn
from evertag.finetuning.settings import Settings
from evertag.learning.options import configured
from evertag.progress import Progress
from evertag.rules.gathering import gather_rules
from evertag.rules.term_lists import read_terms
from evertag.storage import store
from evertag.tagger import ForgettingError, Tagger
from evertag.text.assignments import read_settings, split_assignment
from evertag.text.documents import Document

_MORE = "More options"
_TUNING = "Fine-tuning, in place of packs"
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


@with_reading_options
def learn(
    start: Annotated[str, option("--from", "MODEL", "The model to teach.")],
    out: Annotated[Path, option("--out", "DIR", "Where to save the result.")],
    data: Annotated[list[str] | None, typer.Argument(help="Annotation files or folders.", show_default=False)] = None,
    terms: Annotated[list[str] | None, option("--terms", "TYPE=FILE", "A list of a type's terms.")] = None,
    patterns: Annotated[list[str] | None, option("--pattern", "TYPE=REGEX", "A pattern for a type.")] = None,
    unlabelled: Annotated[
        list[str] | None, option("--unlabelled", "PATH", "Files or folders of text like that which you will tag.")
    ] = None,
    dev: Annotated[str | None, option("--dev", "FILE", "Annotated text to report on.")] = None,
    overwrite: Annotated[bool, option("--overwrite", None, "Replace the model in --out.")] = False,
    describe: describing.Describe = None,
    ask: describing.Ask = None,
    ask_model: describing.AskModel = None,
    max_questions: describing.MaxQuestions = None,
    ask_timeout: describing.AskTimeout = None,
    project: describing.ProjectFile = None,
    never: Annotated[
        list[str] | None, option("--never", "TYPE=FILE", "Strings that are never that type.", _MORE)
    ] = None,
    max_drop: Annotated[
        float | None,
        option(
            "--max-drop",
            "POINTS",
            "Exit 1 and save nothing to --out if the old types lose a higher percentage. 100 accepts any loss.",
            _MORE,
        ),
    ] = None,
    holdout: Annotated[
        float | None, option("--holdout", "SHARE", "A share of the sentences to report on, not learn from.", _MORE)
    ] = None,
    companion: Annotated[str | None, option("--companion", "NAME|none", options.COMPANION_HELP, _MORE)] = None,
    seed: Annotated[int, option("--seed", "N", "The same seed gives the same model.", _MORE)] = 0,
    precision: Annotated[str, option("--precision", "NAME", "auto, fp32 or bf16.", _MORE)] = Settings.precision,
    cache_mb: Annotated[
        int, option("--cache-mb", "MB", "Memory for cached activations; more goes to disk. Default: 1024.", _MORE)
    ] = Settings.cache_mb,
    method: Annotated[
        str, option("--method", "NAME", "span-rescoring, pof or another. Default: packs.", _TUNING)
    ] = "default",
    changes: Annotated[list[str] | None, option("--set", "NAME=VALUE", "Any setting. Repeatable.", _TUNING)] = None,
    train_layers: Annotated[
        str | None, option("--train-layers", "N|all", "Top layers to train. Default: a third, at most 4.", _TUNING)
    ] = None,
    epochs: Annotated[int | None, option("--epochs", "N", "Default: more for less data.", _TUNING)] = None,
    batch_size: Annotated[int | None, option("--batch-size", "N", "Sentences an update.", _TUNING)] = None,
    learning_rate: Annotated[
        float | None, option("--learning-rate", "RATE", "Of the layers, not the head.", _TUNING)
    ] = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
    **how: Any,
) -> None:
    """Teach a model new types, from annotations, rules or descriptions, and keep the old.

    Example: evertag learn drugs.jsonl --from dslim/bert-base-NER --out drugs
    """
    flags = {
        "companion": companion,
        "train_layers": train_layers,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
        "precision": precision,
        "cache_mb": cache_mb,
    }
    settings: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    settings |= read_settings(changes, "--set")
    configured(Settings(), settings)  # everything that can fail quickly does so before the model loads
    if is_one_of_several() and "-" in (*(data or ()), dev, *(unlabelled or ())):
        raise EvertagError("Several processes cannot share standard input. Give the data as a file.")
    asking = describing.read_describing(
        describe=describe,
        url=ask,
        name=ask_model,
        max_questions=max_questions,
        timeout=ask_timeout,
        project=project,
        out=out,
    )
    if asking:
        _check_describing(settings, method, holdout, max_drop, has_text=bool(unlabelled) or asking.path.exists())
    rules = _rules(terms, patterns, never, how["encoding"])
    if data:
        documents, dev_documents, findings = read_checked(data, dev=dev, nested=True, **how)
        findings.enforce()
    elif asking or any(rules.values()):
        documents = []
        dev_documents = read(dev, nested=True, **how) if dev else None
    else:
        raise EvertagError(
            "There is nothing to learn from. Give annotation files, --terms, --pattern, --never or --describe."
        )

    def learn_from_data(texts: list[Document], progress: Progress) -> Tagger:
        from evertag.learning.learners import find_learner

        find_learner(method, settings, Settings())
        old = options.open_tagger(start, labels, trust, allow_pickle, device=_choose_device(device))
        return old.learn(
            documents,
            dev=dev_documents or (),
            unlabelled=texts,
            method=method,
            holdout=holdout,
            max_drop=max_drop,
            checkpoints=store.work_folder(out),
            progress=progress,
            **rules,
            **settings,
        )

    def learn_by_asking(asking: describing.Describing, texts: list[Document], progress: Progress) -> Tagger:
        opening = options.opening(labels, trust, allow_pickle, device=device)
        del opening["backend"]
        with asking.open_project(start, companion, opening) as opened:
            types = asking.add_lesson(opened, texts, documents, rules)
            asking.ask(opened, progress)
            return opened.learn(types=types, dev=dev_documents or (), max_drop=max_drop, progress=progress)

    reading = _reading_texts(unlabelled or (), how, has_annotations=bool(data or dev))
    with reading as texts, _destination(out, overwrite) as destination:
        try:
            with progress_bars() as progress:
                new = learn_by_asking(asking, texts, progress) if asking else learn_from_data(texts, progress)
        except KeyboardInterrupt:
            note(f"Stopped. Nothing was saved to {out}. Run the same command to continue.")
            raise
        except ForgettingError as error:
            if destination:
                _set_aside(error, destination, out)
                raise typer.Exit(1) from error
            return
        if destination:
            new.save(destination)
            _conclude(new, out)
            if asking:
                say(asking.tell_how_to_correct())


def _check_describing(
    settings: Mapping[str, Any], method: str, holdout: float | None, max_drop: float | None, *, has_text: bool
) -> None:
    """Refuse now what would otherwise fail, or be passed over, once the questions have been paid for."""
    if not has_text:
        raise EvertagError("--describe needs text to ask about. Give some like that which you will tag: --unlabelled.")
    if is_one_of_several():
        raise EvertagError("--describe runs in one process. Start it without a launcher.")
    if max_drop is not None:
        arguments.number("--max-drop", max_drop, 100)
    of_packs = {name: getattr(Settings, name) for name in ("seed", "precision", "cache_mb")}
    if method not in ("default", "packs") or holdout is not None or settings.keys() - {"companion", *of_packs}:
        raise EvertagError(
            "--describe fits packs on all the answers, so it takes neither --holdout nor the options of fine-tuning. "
            "Run it without them, and then give its project file to `evertag learn` as annotations."
        )
    for name, usual in of_packs.items():
        if settings[name] != usual:
            warn(f"--{name.replace('_', '-')} has no effect with --describe.")


def _choose_device(device: str | None) -> str | None:
    """Of several processes, "cuda" means each one's own GPU."""
    if not is_one_of_several():
        return device
    from evertag.finetuning.ranks import Ranks

    assigned = Ranks.detect(device).device
    return assigned if assigned and assigned.startswith(device or "") else device


def _rules(
    terms: list[str] | None, patterns: list[str] | None, never: list[str] | None, encoding: str | None
) -> dict[str, Any]:
    """Arguments of `Tagger.learn`, checked."""

    def by_type(values: list[str] | None, flag: str, what: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for value in values or ():
            name, given = split_assignment(value, flag, f"TYPE={what}")
            found.setdefault(name, []).extend(
                read_terms(Path(given).expanduser(), name, encoding=encoding) if what == "FILE" else [given]
            )
        return found

    rules = {
        "terms": by_type(terms, "--terms", "FILE"),
        "patterns": by_type(patterns, "--pattern", "REGEX"),
        "never": by_type(never, "--never", "FILE"),
    }
    gather_rules(**rules)
    return rules


@contextmanager
def _reading_texts(paths: Sequence[str], how: Mapping[str, Any], *, has_annotations: bool) -> Iterator[list[Document]]:
    """Beside annotations, --input-format is theirs alone, and --text-column applies only to tables of text."""
    documents: list[Document] = []
    with ExitStack() as stack:
        for path in paths:
            may_be_table = Path(path).suffix.lower() in _TABLE_SUFFIXES or Path(path).expanduser().is_dir()
            reading = text_options.reading(
                [path],
                encoding=how["encoding"],
                format=None if has_annotations else how["format"],
                text_column=how["text_column"] if may_be_table or not has_annotations else None,
            )
            of_path = list(stack.enter_context(reading).documents())
            if not any(document.text.strip() for document in of_path):
                warn(f"{path}: there is no text in it, so it teaches nothing. Check the file given to --unlabelled.")
            documents += of_path
        yield documents


@contextmanager
def _destination(out: Path, overwrite: bool) -> Iterator[store.Destination | None]:
    """Of several processes, only the first writes."""
    if is_first_process():
        with store.reserve(out, overwrite=overwrite) as destination:
            yield destination
    else:
        yield None


def _conclude(tagger: Tagger, out: Path) -> None:
    show_report(tagger.steps[-1]["report"])
    say(f"\nSaved {out}. Its types: {', '.join(tagger.types)}.")


def _set_aside(error: ForgettingError, destination: store.Destination, out: Path) -> None:
    names = (f"{destination.path.name}.rejected" + (f"-{n}" if n > 1 else "") for n in count(1))
    aside = next(path for name in names if not (path := destination.work.with_name(name)).exists())
    show_report(error.tagger.steps[-1]["report"])
    note(f"{error} Nothing was saved to {out}.", label="Rejected: ", style="bold red")
    error.tagger.save(aside)
    shutil.rmtree(destination.work, ignore_errors=True)
    note(f"The rejected model is in {aside}. `evertag diff` shows what it changes.")
