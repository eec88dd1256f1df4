"""The Python API. PyTorch is imported only by what needs it, so an exported model tags without it."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evertag.agreement import MIN_VERIFIED, Agreement, compare
from evertag.data.documents import Document, Entity, annotated_types, join_words
from evertag.data.sentences import into_sentences
from evertag.errors import EvertagError, warn
from evertag.model import store
from evertag.model.decoding import check_decoding
from evertag.model.hub import locate
from evertag.model.manifest import MANIFEST, Manifest, short_digest
from evertag.model.onnx_backend import cache_folder, onnx_predictor
from evertag.model.predictor import Predictor
from evertag.scoring import Scores, score
from evertag.training.progress import Progress, silent
from evertag.training.settings import Settings

if TYPE_CHECKING:
    from evertag.methods import Method
    from evertag.model.model import Model

Folder = str | os.PathLike[str]
BACKENDS = ("torch", "onnx", "onnx-int8")


class Entities(list[Entity]):
    """A list that a notebook shows as highlighted text."""

    def __init__(self, document: Document) -> None:
        super().__init__(document.entities)
        self._text = document.text

    def _repr_html_(self) -> str:
        from evertag.render import fragment

        return fragment([Document(self._text, tuple(self))])


class ForgettingError(EvertagError):
    """`learn` went past `max_drop`. `tagger` is the rejected model, for inspection."""

    def __init__(self, message: str, tagger: "Tagger") -> None:
        super().__init__(message)
        self.tagger = tagger


class Tagger:
    """A named-entity tagger, from `evertag.load`. It never changes: teaching or editing it gives a new one."""

    def __init__(self, manifest: Manifest, predictor: Predictor, model: "Model | None") -> None:
        self._manifest, self._predictor, self._model = manifest, predictor, model

    @classmethod
    def _of(cls, model: "Model") -> "Tagger":
        return cls(model.manifest, model.predictor(), model)

    def __repr__(self) -> str:
        return f"Tagger(types={list(self.types)!r})"

    @property
    def types(self) -> tuple[str, ...]:
        """In the order learned."""
        return self._manifest.types

    @property
    def steps(self) -> list[dict[str, Any]]:
        """The history, as plain JSON values. A step of learning has its `report`."""
        return copy.deepcopy(list(self._manifest.steps))

    @cached_property
    def version(self) -> str:
        """A short string that changes whenever the model does."""
        weights = self._model.network.fingerprint() if self._model else self._manifest.files
        return short_digest([weights, self.types, self._manifest.steps])

    def info(self) -> dict[str, Any]:
        """What `evertag info --json` prints."""
        facts = {name: getattr(self._manifest, name) for name in ("base", "decoding", "backend")}
        return {"types": list(self.types), "steps": self.steps, "version": self.version, **facts}

    def tag(self, text: str, *, threshold: float = 0.0, decoding: str | None = None) -> list[Entity]:
        """The entities of one text of any length, leaving out those that score under `threshold`."""
        if not isinstance(text, str):
            raise EvertagError("tag takes one string. Use tag_documents for many, or tag_words for a list of words.")
        return Entities(next(self.tag_documents([text], threshold=threshold, decoding=decoding)))

    def tag_words(self, words: Sequence[str], *, threshold: float = 0.0, decoding: str | None = None) -> list[Entity]:
        """Like `tag`, keeping the words as given. Offsets are into the words joined by one space."""
        if isinstance(words, str):
            raise EvertagError("tag_words takes a list of words. Use tag for a string.")
        text, offsets = join_words(words)
        document = Document(text, words=offsets)
        return Entities(next(self.tag_documents([document], threshold=threshold, decoding=decoding)))

    def tag_documents(
        self, documents: Iterable[Document | str], *, threshold: float = 0.0, decoding: str | None = None
    ) -> Iterator[Document]:
        """Each document with the model's entities in place of its own: lazily, in batches, and in order."""
        self._require_types()
        if not 0 <= threshold <= 1:
            raise EvertagError(f"The threshold is {threshold}. Give a number from 0 to 1.")
        chosen = check_decoding(decoding or self._manifest.decoding)
        return _guarded(self._predictor.tag(_documents(documents), chosen, threshold))

    def evaluate(self, documents: Iterable[Document], *, threshold: float = 0.0, decoding: str | None = None) -> Scores:
        """Scores over the types that the documents are annotated for."""
        gold = list(_documents(documents))
        if not (types := annotated_types(gold)):
            raise EvertagError(
                "The data has no entities to score against. Check that it is annotated, or give --types."
            )
        if unknown := [name for name in types if name not in self.types]:
            warn(f"The model does not know {', '.join(unknown)}, which will score 0. See --types and --rename.")
        return score(gold, self.tag_documents(gold, threshold=threshold, decoding=decoding))

    def diff(self, new: "Tagger", documents: Iterable[Document | str]) -> Agreement:
        """What changes, sentence by sentence, from this tagger to `new`. A type renamed since goes by its new name."""
        names, taught = self._since(new)
        gold, before, after = tee(into_sentences(_documents(documents)), 3)
        renamed = (
            replace(document, entities=tuple(replace(e, type=names[e.type]) for e in document.entities))
            for document in self.tag_documents(before)
        )
        return compare(zip(gold, renamed, new.tag_documents(after), strict=True), list(names.values()), taught)

    def _since(self, new: "Tagger") -> tuple[dict[str, str], set[str]]:
        """What `new` calls each of this tagger's types, and the types that it was taught and this one was not."""
        names, ours, theirs = {name: name for name in self.types}, self._manifest.steps, new._manifest.steps
        descends = theirs[: len(ours)] == ours and (bool(ours) or self._manifest.base == new._manifest.base)
        taught: set[str] = set()
        for step in theirs[len(ours) :] if descends else ():
            change = step.get("names", {})
            changed = {old: change.get(name, name) for old, name in names.items()}
            if len(set(changed.values())) == len(names):  # not so if a removed type's name was given to another
                names = changed
            taught = {change.get(name, name) for name in taught}.union(step.get("examples", ()))
        return names, taught.union(set(new.types).difference(names.values()))

    def learn(
        self,
        documents: Iterable[Document],
        *,
        dev: Iterable[Document] = (),
        unlabelled: Iterable[Document | str] = (),
        method: "str | Method" = "default",
        holdout: float | None = None,
        max_drop: float | None = None,
        checkpoints: Folder | None = None,
        progress: Progress = silent,
        **settings: Any,
    ) -> "Tagger":
        """A new tagger that also knows the types the documents are annotated for.

        Args:
            dev: Annotated text for the report. Without it a tenth of the sentences is held out.
            unlabelled: Text that mentions the old types, to rehearse them on. It may mention the new ones too.
            holdout: The share of sentences to hold out instead; 0 trains on all.
            max_drop: Raise `ForgettingError` if the old types' mean drop is higher, or cannot be measured.
            checkpoints: A folder from which the same call continues after an interruption.
            settings: `train_layers`, `epochs`, `seed`, and the others in docs/learning.md.
        """
        old = self._editable("learn")
        from evertag.methods.registry import find_method
        from evertag.training.update import update

        if max_drop is not None and not 0 <= max_drop <= 100:
            raise EvertagError(f"max_drop is {max_drop}. Give a percentage from 0 to 100.")
        with _resources():
            model = update(
                old,
                list(_documents(documents)),
                find_method(method),
                Settings(**settings),
                dev=list(_documents(dev)),
                unlabelled=list(_documents(unlabelled)),
                holdout=holdout,
                gated=max_drop is not None,
                checkpoint_folder=None if checkpoints is None else Path(checkpoints),
                progress=progress,
            )
        tagger = Tagger._of(model)
        if max_drop is not None and self.types:
            drop = model.manifest.steps[-1]["report"]["agreement"]["drop"]
            if drop is None:
                cause = f"No old type occurs {MIN_VERIFIED} times in the text set aside, so the drop is unknown."
                raise ForgettingError(f"{cause} Pass more text with --dev or --unlabelled.", tagger)
            if drop > max_drop:
                cause = f"The old types dropped by {drop:.1f}%, more than the {max_drop:g}% allowed."
                raise ForgettingError(f"{cause} Rehearse them with --unlabelled, or train fewer layers.", tagger)
        return tagger

    def rename_types(self, names: Mapping[str, str]) -> "Tagger":
        """A new tagger with types renamed, old name to new. Nothing is trained."""
        if same := [name for name in names if names[name] == name]:
            raise EvertagError(f"The type {same[0]!r} would keep its name. Give another, or leave it out.")
        renamed = [names.get(name, name) for name in self.types]
        if bad := [name for name in renamed if name.strip() in ("", "O") or renamed.count(name) > 1]:
            raise EvertagError(f"The name {bad[0]!r} is empty, reserved or taken. Give each type a name of its own.")
        tagger = self._edited(dict(names), "rename", names=dict(names))
        # A checkpoint with bare labels would read "B-side" as a tag, and a column file cannot hold a tab or line end.
        if bad := [name for name in renamed if name not in tagger.types or name != " ".join(name.split())]:
            raise EvertagError(f"The name {bad[0]!r} looks like a tag, or has stray white space. Choose another.")
        return tagger

    def remove_types(self, types: Iterable[str]) -> "Tagger":
        """A new tagger without those types. Their entities fall to the next likeliest type, or to none."""
        removed = [types] if isinstance(types, str) else list(types)
        if self.types and set(removed) >= set(self.types):
            raise EvertagError("That would remove every type. Keep at least one, or start from a bare encoder.")
        return self._edited(dict.fromkeys(removed), "remove", removed=removed)

    def _edited(self, changes: dict[str, str | None], action: str, **facts: Any) -> "Tagger":
        from evertag.training.step import history_entry

        self._require_types()
        if not changes:
            raise EvertagError(f"No type was named. The model's types are: {', '.join(self.types)}.")
        if unknown := [name for name in changes if name not in self.types]:
            raise EvertagError(f"The model has no type {unknown[0]!r}. Its types are: {', '.join(self.types)}.")
        return Tagger._of(self._editable("be edited").edited(changes, history_entry(action, **facts)))

    def save(self, folder: Folder, *, overwrite: bool = False) -> None:
        """Write the model atomically. `overwrite` replaces a model there, and nothing else."""
        with store.reserve(folder, overwrite=overwrite) as destination:
            self._save_to(destination)

    def _save_to(self, destination: store.Destination) -> None:
        self._require_types()
        destination.save(self._editable("be saved").write)

    def export(self, folder: Folder, *, int8: bool = False, overwrite: bool = False) -> None:
        """Write an ONNX model that `evertag.load` tags with, without PyTorch. It cannot learn: keep the original."""
        self._require_types()
        model = self._editable("be exported")
        from evertag.model.onnx_export import write_onnx

        with store.reserve(folder, overwrite=overwrite) as destination:
            if (destination.path / "config.json").exists():
                raise EvertagError(f"{folder} holds a model that can learn, and an export cannot. Name a new folder.")
            destination.save(lambda staging: write_onnx(model, staging, int8=int8))

    def _require_types(self) -> None:
        if not self.types:
            raise EvertagError(f"{self._manifest.base} is a bare encoder and knows no types. Teach it some with learn.")

    def _editable(self, purpose: str) -> "Model":
        if self._model is None:
            raise EvertagError(f"An ONNX model cannot {purpose}. Load the original model with the torch back end.")
        return self._model


def load(
    model: Folder,
    *,
    backend: str | None = None,
    device: str | None = None,
    labels: Sequence[str] | None = None,
    trust_remote_code: bool = False,
) -> Tagger:
    """Open a folder or a Hugging Face name: an evertag model, any token classifier, or a bare encoder.

    Args:
        backend: "torch", "onnx" or "onnx-int8". By default, what the folder holds. A conversion is cached.
        device: A PyTorch device. By default CUDA, else MPS, else the CPU.
        labels: The names of the head's rows, for a checkpoint that calls them LABEL_0, LABEL_1 and so on.
        trust_remote_code: Allow a checkpoint's own Python code to run.
    """
    if backend not in (None, *BACKENDS):
        raise EvertagError(f"There is no back end called {backend!r}. Choose one of: {', '.join(BACKENDS)}.")
    folder = locate(model, with_code=trust_remote_code)

    def in_torch(manifest: Manifest | None) -> Tagger:
        if not find_spec("torch"):
            raise EvertagError(
                f"{folder} needs PyTorch, which is not installed. Install it, or give the output of `evertag export`."
            )
        from evertag.model.model import open_model

        options: dict[str, Any] = {"labels": labels, "device": device, "trust_remote_code": trust_remote_code}
        opened = open_model(folder, os.fspath(model), manifest, **options)
        if opened.manifest.types != opened.network.types:
            raise EvertagError(
                f"{folder / MANIFEST}: its types were edited, and the model's are {', '.join(opened.network.types)}. "
                "Put those back, and use `evertag rename` or `evertag remove`."
            )
        return Tagger._of(opened)

    def read(manifest: Manifest | None) -> Tagger:
        if manifest and labels is not None:
            raise EvertagError(
                f"{folder}: an evertag model's labels have names. Leave out --labels; `evertag rename` changes them."
            )
        if device not in (None, "cpu") and (backend or (manifest.backend if manifest else "torch")) != "torch":
            raise EvertagError(f"The ONNX back ends run on the CPU, not on {device}. Name no device, or use torch.")
        if manifest and manifest.backend != "torch":
            if backend not in (None, manifest.backend):
                raise EvertagError(
                    f"{folder} was exported as {manifest.backend}. Give the original model for {backend}."
                )
            return Tagger(manifest, onnx_predictor(folder, manifest), None)
        if backend is None or backend == "torch":
            return in_torch(manifest)
        converted = cache_folder(short_digest([store.folder_checksum(folder, manifest), labels]), backend)
        with store.one_at_a_time(converted):
            if not converted.exists():
                tagger = in_torch(manifest)
                if manifest and Manifest.read(folder) != manifest:
                    raise EvertagError(f"{folder}: the model changed while it was converted. Try again.")
                tagger.export(converted, int8=backend == "onnx-int8")
        return load(converted)

    with _resources():
        return store.read_whole(folder, read)


def _documents(items: Iterable[Document | str]) -> Iterator[Document]:
    if isinstance(items, str | os.PathLike | Document):
        raise EvertagError("Expected a list of documents or texts. To read a file, pass evertag.read(path).")
    for number, item in enumerate(items, 1):
        if not isinstance(item, Document | str):
            raise EvertagError(f"Item {number} is a {type(item).__name__}. Give a string or an evertag.Document.")
        yield Document(item) if isinstance(item, str) else item


@contextmanager
def _resources() -> Iterator[None]:
    """PyTorch reports a failed allocation as a RuntimeError, with different words on each device."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(s in str(error) for s in ("out of memory", "allocate memory")):
            raise
        raise EvertagError(
            "The machine or its GPU ran out of memory; no saved model was touched. "
            "Lower --batch-size, --train-layers or --cache-mb, or pass --device cpu."
        ) from error


def _guarded(documents: Iterator[Document]) -> Iterator[Document]:
    with _resources():
        yield from documents
