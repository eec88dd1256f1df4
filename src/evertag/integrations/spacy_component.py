"""The spaCy component. spaCy imports this module for every pipeline, so nothing here loads a model until it is used."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from evertag.encoder.checkpoint_files import PICKLED
from evertag.errors import EvertagError, require
from evertag.model.manifest import MANIFEST, Manifest
from evertag.storage import store
from evertag.storage.hub import locate
from evertag.storage.hub_names import HUB_PREFIX
from evertag.tagger import Folder, Tagger, load
from evertag.text.documents import Entity

spacy = require("spacy", extra="spacy", purpose="The spaCy component")

SPANS_KEY = "evertag"
_CHECKPOINT_SUFFIXES = (".json", ".safetensors", ".txt", ".model")


class Component:
    """A pipeline component that sets `doc.ents`, and keeps every entity, with its score, in `doc.spans["evertag"]`."""

    def __init__(self, model: Folder, *, threshold: float, overwrite_ents: bool, **opening: Any) -> None:
        self._model = model
        self._opening = opening
        self._threshold = threshold
        self._overwrite_ents = overwrite_ents
        self._tagger: Tagger | None = None

    @property
    def tagger(self) -> Tagger:
        """Opened at first use: `spacy.load` builds the component before it says where the saved model is."""
        if self._tagger is None:
            self._tagger = load(self._model, **self._opening)
        return self._tagger

    @property
    def labels(self) -> tuple[str, ...]:
        return self.tagger.types

    @property
    def hide_labels(self) -> bool:
        """`spacy.load` asks for the labels before `from_disk`, when the configured model may no longer exist."""
        return self._tagger is None

    def __call__(self, doc: Any) -> Any:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Any], *, batch_size: int = 1000) -> Iterator[Any]:
        for batch in spacy.util.minibatch(docs, size=batch_size):
            tagged = self.tagger.tag_documents([doc.text for doc in batch], threshold=self._threshold)
            for doc, document in zip(batch, tagged, strict=True):
                self._annotate(doc, document.entities)
                yield doc

    def _annotate(self, doc: Any, entities: Iterable[Entity]) -> None:
        spans = []
        scores = []
        for entity in entities:
            if span := doc.char_span(entity.start, entity.end, label=entity.type, alignment_mode="expand"):
                spans.append(span)
                scores.append(entity.score)
        doc.spans[SPANS_KEY] = spacy.tokens.SpanGroup(doc, name=SPANS_KEY, spans=spans, attrs={"scores": scores})
        # Two entities can share one of spaCy's tokens, which `doc.ents` does not allow. The likelier keeps it.
        kept = [] if self._overwrite_ents else list(doc.ents)
        taken = {token.i for span in kept for token in span}
        for _, span in sorted(zip(scores, spans, strict=True), key=lambda pair: -(pair[0] or 0)):
            tokens = range(span.start, span.end)
            if taken.isdisjoint(tokens):
                taken.update(tokens)
                kept.append(span)
        doc.ents = kept

    def to_disk(self, path: Folder, *, exclude: Iterable[str] = ()) -> None:
        """Put the model inside the pipeline's folder, which then needs no other."""
        target = Path(path) / "model"
        if not self.tagger.info()["exported"]:
            self.tagger.save(target, overwrite=True)
            return
        commit = self.tagger.info()["source"]  # the hub may have moved on since the model was opened
        name = HUB_PREFIX + commit if commit else self._model
        source = locate(name, with_pickle=self._opening["allow_pickle"]).folder
        if source.resolve() != target.resolve():
            store.read_whole(source, lambda manifest: _copy_model(source, manifest, target))

    def from_disk(self, path: Folder, *, exclude: Iterable[str] = ()) -> "Component":
        folder = Path(path).absolute() / "model"
        if not folder.is_dir():
            raise EvertagError(f"{folder}: the pipeline's evertag model is missing. Copy the whole pipeline again.")
        self._tagger = load(folder, **self._opening)
        self._model = folder
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens the model for itself."""
        return {**self.__dict__, "_tagger": None}


def _copy_model(source: Path, manifest: Manifest | None, target: Path) -> None:
    """An export cannot write itself, so the folder that it was opened from stands in."""
    if manifest:
        names = [*manifest.files, MANIFEST]
    else:
        names = [path.name for path in source.iterdir() if path.suffix in _CHECKPOINT_SUFFIXES or path.match(PICKLED)]
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as work:
        staging = Path(work) / "new"
        staging.mkdir()
        for name in names:
            shutil.copyfile(source / name, staging / name)
        if target.exists():
            target.rename(Path(work) / "old")
        staging.rename(target)


@spacy.Language.factory(
    "evertag",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    default_config={"threshold": 0.0, "overwrite_ents": False, "backend": None, "device": None, "allow_pickle": False},
)
def make_component(
    nlp: Any,
    name: str,
    model: str,
    threshold: float,
    overwrite_ents: bool,
    backend: str | None,
    device: str | None,
    allow_pickle: bool,
) -> Component:
    return Component(
        model,
        threshold=threshold,
        overwrite_ents=overwrite_ents,
        backend=backend,
        device=device,
        allow_pickle=allow_pickle,
    )
