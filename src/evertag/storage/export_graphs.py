"""Write an export's graphs, and keep them only if they answer as the model does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from evertag.encoder.backend import HiddenLayers, measure_error, take_pieces
from evertag.encoder.checkpoint import Checkpoint, Encoder
from evertag.encoder.checkpoint_files import COMPANION_GRAPH
from evertag.encoder.companion import CompanionReader
from evertag.encoder.labels import label_shares
from evertag.encoder.onnx.checkpoint import LEAST_PROBABILITY, OnnxEncoder
from evertag.encoder.onnx.drafting import Draft
from evertag.encoder.onnx.graph import FEATURES, Graph, NotConvertible, name_depth
from evertag.encoder.onnx.int8 import MEASURING_PIECES, MOST_ERROR, Rounding, round_products
from evertag.encoder.onnx.runtime import ExportBackend, group_depths
from evertag.encoder.windows import MAX_WINDOW, Sentence, Window, windows_of
from evertag.errors import EvertagError
from evertag.model.manifest import ONNX_GRAPH
from evertag.model.model import Model
from evertag.packs.background import background
from evertag.rescoring.decoding import Words
from evertag.storage.conversions import warn_of_fp32_products
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, join_words
from evertag.text.tags import head_tags

_SAMPLE_PIECES = 10_000  # of the user's text, few enough that an export stays quick
_MOST_ERROR_IN_FP32 = 0.01  # against how much words differ from each other
_MOST_CHANGED = 0.08  # as a share of the entities
_BY_CHANCE = 4  # A few more may change, since any rounding tips those that lie on an edge.


class _Reference:
    """What the model says of some sentences, and of windows of full length."""

    def __init__(self, model: Model, texts: Iterable[Document]) -> None:
        self._predictor = model.predictor()
        self._wanted = Wanted(decoding=model.manifest.decoding)
        given = (sentence for text in texts for sentence in model.splitter.sentences(text))
        bundled = [sentence for text in background() for sentence in model.splitter.sentences(Document(text))]
        self.sentences = list(_take_pieces(given, _SAMPLE_PIECES)) + bundled
        text, words = join_words(list(islice(cycle(" ".join(background()).split()), MAX_WINDOW)))
        # The short sentence is for padding: it shares a batch with a full window, where a back end pads.
        self._parts = [self.sentences, [model.splitter.annotated(Document(text, words=words)), bundled[0]]]
        self._exact = [self._predictor.words(part, model.finder.hidden_layers()) for part in self._parts]

    def compare(self, backend: ExportBackend, companion: CompanionReader | None) -> dict[str, Any]:
        converted = replace(self._predictor, backend=backend, companion=companion)
        given = [converted.words(part, converted.finder.hidden_layers()) for part in self._parts]
        exact, found = (self._entities(words) for words in (self._exact, given))
        return {
            "sentences": len(self.sentences),
            "entities": len(exact),
            "changed": max(len(exact - found), len(found - exact)),
            "error": round(max(self._errors(given), default=0.0), 4),
        }

    def _entities(self, parts: Sequence[Words]) -> set[tuple[int, ...]]:
        found = (self._predictor.finder.find(words, self._wanted) for words in parts)
        return {(i, *one) for i, s in enumerate(found) for one in zip(s.firsts, s.stops, s.types, strict=True)}

    def _errors(self, given: Sequence[Words]) -> Iterator[float]:
        """Against how much words differ from each other. This shows harm to types that the sentences lack."""
        names = ["vectors", "states"]
        if self._predictor.finder.head_types:
            names.append("logits")
        for exact_words, given_words in zip(self._exact, given, strict=True):
            for name in names:
                exact = getattr(exact_words, name)
                if exact is not None:
                    yield measure_error(exact, getattr(given_words, name))


def _take_pieces(sentences: Iterable[Sentence], n_pieces: int) -> Iterator[Sentence]:
    for sentence in sentences:
        yield sentence
        n_pieces -= sum(len(window.ids) for window in sentence.windows)
        if n_pieces <= 0:
            return


@dataclass(frozen=True)
class _Part:
    """One encoder to export, under the head of `checkpoint` if that is given. Rounding is measured on `windows`."""

    encoder: Encoder
    checkpoint: Checkpoint | None
    hidden_layers: HiddenLayers
    path: Path
    windows: Sequence[Window]

    def draft(self, *, int8: bool) -> Iterator[Rounding]:
        """The drafts to try in turn. Layers that nothing reads are left out first."""
        read = [FEATURES] if self.checkpoint or not self.hidden_layers.depths else []
        graph = Draft.of(_find_graph(self.encoder)).finish([*read, *map(name_depth, set(self.hidden_layers.depths))])
        if int8:
            return round_products(graph, take_pieces(self.windows, MEASURING_PIECES))
        return iter([Rounding(Draft.of(graph), n_products=0, n_rounded=0)])

    def write(self, draft: Draft) -> None:
        outputs = group_depths(self.hidden_layers)
        for name, depths in outputs.items():
            if depths:
                draft.add("Concat", *map(name_depth, depths), axis=1, output=name)
        draft.add("Identity", self._add_head(draft), output="logits")
        self.path.write_bytes(draft.finish(list(outputs), whole=True).model)

    def _add_head(self, draft: Draft) -> str:
        """As `OnnxCheckpoint.logits_of`. Without a head, each word gets one logit, which is 0."""
        if self.checkpoint is None:
            return draft.add(
                "ConstantOfShape", draft.add("Concat", draft.add("Shape", "firsts"), draft.integers(1), axis=0)
            )
        rows = self.checkpoint.rows
        logits = draft.add("Gemm", FEATURES, draft.constant(rows[:, :-1]), draft.constant(rows[:, -1]), transB=1)
        if list(self.checkpoint.labels) == head_tags(self.checkpoint.types):
            return logits
        by_tag = draft.add("MatMul", draft.add("Softmax", logits), draft.constant(label_shares(self.checkpoint.labels)))
        return draft.add("Log", draft.add("Max", by_tag, draft.constant(LEAST_PROBABILITY, np.float32)))


def write_graphs(model: Model, folder: Path, *, int8: bool, texts: Iterable[Document]) -> dict[str, Any]:
    """Write the graphs of the checkpoint and its companion.

    Returns how they compared with the model, on the start of `texts` and on bundled sentences.
    """
    if model.backend == "onnx-int8":
        raise EvertagError("An export is compared with the model in fp32. Load it without backend, and pass int8=True.")
    reference = _Reference(model, texts)
    some = reference.sentences[::3]
    layers = model.finder.hidden_layers()
    checkpoint = model.checkpoint
    parts = [
        _Part(checkpoint.encoder, checkpoint if layers.head else None, layers, folder / ONNX_GRAPH, windows_of(some))
    ]
    companion = model.companion if model.finder.reads_companion else None
    if companion:
        spec = companion.spec
        spec.write(folder)
        parts.append(
            _Part(companion.encoder, None, spec.name.hidden_layers, folder / COMPANION_GRAPH, spec.windows(some))
        )

    most_error = MOST_ERROR if int8 else _MOST_ERROR_IN_FP32
    for roundings in zip(*(part.draft(int8=int8) for part in parts), strict=True):
        for part, rounding in zip(parts, roundings, strict=True):
            part.write(rounding.draft)
        backends = [ExportBackend(part.path, int8=int8) for part in parts]
        check = reference.compare(backends[0], companion.reader(backends[1]) if companion else None)
        if check["error"] <= most_error and check["changed"] <= _BY_CHANCE + _MOST_CHANGED * check["entities"]:
            n_products = sum(rounding.n_products for rounding in roundings)
            n_rounded = sum(rounding.n_rounded for rounding in roundings)
            warn_of_fp32_products(n_products, n_rounded)
            return check | {"products": n_products, "int8_products": n_rounded} if int8 else check
    fault = f"its numbers are {check['error']:.0%} off, and {check['changed']} of {check['entities']} entities change"
    if int8:
        raise _refuse(f"{fault}, even with half of it left in fp32", "Export it without --int8")
    raise _refuse(fault, "Use the model itself, with --backend torch")


def _find_graph(encoder: Encoder) -> Graph:
    if isinstance(encoder, OnnxEncoder):
        return encoder.exact_graph
    from evertag.encoder.onnx.converting import convert
    from evertag.encoder.pytorch.checkpoint import TorchEncoder

    assert isinstance(encoder, TorchEncoder)
    try:
        return convert(encoder)
    except NotConvertible as error:
        raise _refuse(str(error), "Use the model itself, with --backend torch") from error


def _refuse(fault: str, remedy: str) -> EvertagError:
    return EvertagError(f"This model does not survive conversion to ONNX: {fault}. Nothing was saved. {remedy}.")
