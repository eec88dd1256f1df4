"""`evertag teach`."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import evertag
from evertag.cli import console, describing, options, text_options
from evertag.cli.console import note
from evertag.cli.options import option
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError
from evertag.serve.limits import Limits
from evertag.text.findings import count

if TYPE_CHECKING:
    from evertag.teaching.asking.client import LanguageModel

_DEMO_TEXTS = [str(Path(evertag.__file__).parent / "demo" / name) for name in ("train.jsonl", "test.jsonl")]
_DEMO_PROJECT = Path("demo.evertag")
_DEMO_MODEL = "dslim/bert-base-NER"
_DEMO_TYPE = "FOOD"
_DEMO_TERMS = ("tofu", "goulash", "soy sauce")
_BODY_BYTES = 50_000_000  # room for a file that is dropped on the page


def teach(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]...", help="Files or folders to add, in any form that tag reads."),
    ] = None,
    start: Annotated[str | None, option("--from", "MODEL", "The model to teach. Default: the project's own.")] = None,
    path: Annotated[Path | None, option("--project", "FILE", "Keeps the texts and answers. Made if it is new.")] = None,
    demo: Annotated[bool, option("--demo", None, "Try it on bundled text, in demo.evertag.")] = False,
    companion: options.Companion = None,
    ask: describing.Ask = None,
    ask_model: describing.AskModel = None,
    ask_timeout: describing.AskTimeout = None,
    host: Annotated[str, typer.Option(help="The address to listen at; 0.0.0.0 admits other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8001,
    browser: Annotated[bool, typer.Option(help="Open the page, when run in a terminal.")] = True,
    max_body_bytes: Annotated[int, typer.Option(min=1, help="Larger requests get 413.")] = _BODY_BYTES,
    max_queue: Annotated[
        int, typer.Option(min=1, help="With this many requests in hand, more get 503.")
    ] = Limits.queue,
    whole: text_options.Whole = False,
    text_column: text_options.Column = None,
    input_format: text_options.InputFormat = None,
    encoding: text_options.Encoding = None,
    device: options.Device = None,
    labels: options.Labels = None,
    trust: options.Trust = False,
    allow_pickle: options.Pickle = False,
) -> None:
    """Teach a type in a web page, from raw text and a few example terms. The model chooses what to ask you.

    With --ask, the page can have a language model answer first. A page that other machines can reach needs a key:
    EVERTAG_API_KEY, or else a new one, which is printed with the address.

    Example: evertag teach tickets.csv --from dslim/bert-base-NER --project tickets.evertag
    """
    from evertag.serve.teach.server import run

    if path is None and not demo:
        raise EvertagError("Name a file to keep your answers in, as in --project tickets.evertag. Or try --demo.")
    language_model = _choose_language_model(ask, ask_model, ask_timeout)
    path = path or _DEMO_PROJECT
    is_new_demo = demo and not path.exists()
    documents = []
    if files:
        documents = list(
            read_texts(files, whole=whole, encoding=encoding, format=input_format, text_column=text_column)
        )

    def open_project() -> evertag.Project:
        note("Loading the model. One from Hugging Face is downloaded the first time.")
        opening = options.opening(labels, trust, allow_pickle, device=device)
        del opening["backend"]
        model = start or (_DEMO_MODEL if is_new_demo else None)
        project = evertag.Project(path, model, background=True, companion=companion, **opening)
        if is_new_demo:
            project.add_texts(read_texts(_DEMO_TEXTS))
            project.add_type(_DEMO_TYPE, terms=_DEMO_TERMS)
        if files:
            note(f"Added {count(project.add_texts(documents), 'new sentence')} to {path}.")
            documents.clear()
        return project

    def ready(address: str) -> None:
        note(f"Teach at {address} (Ctrl+C stops it; every answer is saved as it is given).")
        if "#key=" in address:
            note("That address holds the key. On another machine, use it with this machine's name.")
        if browser and console.err.is_terminal:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with suppress(KeyboardInterrupt):  # the ordinary way to stop a server
        limits = Limits(body_bytes=max_body_bytes, queue=max_queue)
        run(open_project, host=host, port=port, limits=limits, ready=ready, language_model=language_model)


def _choose_language_model(url: str | None, name: str | None, timeout: float | None) -> "LanguageModel | None":
    from evertag.teaching.asking.client import TIMEOUT, LanguageModel

    if url is None and name is None and timeout is None:
        return None
    if url is None or name is None:
        raise EvertagError(
            "A language model needs both its server and its name: --ask http://localhost:8080/v1 --ask-model NAME."
        )
    return LanguageModel(url, name, timeout=TIMEOUT if timeout is None else timeout)
