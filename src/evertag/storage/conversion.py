"""Write a model's ONNX graph, and keep it only if it answers as PyTorch does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.checkpoint_files import COMPANION_GRAPH
from evertag.encoder.companion import CompanionReader
from evertag.encoder.network import Network
from evertag.encoder.onnx.int8 import Rounding
from evertag.encoder.onnx.runtime import OnnxBackend
from evertag.encoder.onnx.tracing import write_graph
from evertag.encoder.windows import MAX_WINDOW, Sentence, Window, windows_of
from evertag.errors import EvertagError, cause_of, require, warn
from evertag.model.manifest import ONNX_GRAPH
from evertag.model.model import Model
from evertag.packs.background import background
from evertag.rescoring.decoding import Words
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, join_words

# The graph is compared with PyTorch on this many pieces of the user's text, so that an export stays quick.
_SAMPLE_PIECES = 10_000
# Each product's rounding is measured on fewer, since there are many products.
_MEASURING_PIECES = 2_000
# Shares of the products that are left in fp32, tried in turn until the graph agrees.
_LEFT_IN_FP32 = (0, 1 / 8, 1 / 4, 1 / 2)
# The largest error, against how much words differ from each other. Rounding to 8 bits is expected to cost some.
_MOST_ERROR_IN_FP32 = 0.01
_MOST_ERROR_IN_INT8 = 0.3
# The share of the entities that may change.
_MOST_CHANGED = 0.08
# A few more may, since any rounding tips those that lie on an edge.
_BY_CHANCE = 4


class _Reference:
    """What PyTorch says of some sentences, and of windows of full length."""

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

    def compare(self, backend: OnnxBackend, companion: CompanionReader | None) -> dict[str, Any]:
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
                if exact is None or not exact.size:
                    continue
                variances = exact.var(axis=0)  # By channel, or a few huge ones would be all that counts.
                floor = np.median(variances) + 1e-12
                error = (np.square(getattr(given_words, name) - exact).mean(axis=0) / variances.clip(floor)).mean()
                yield float(np.nan_to_num(error, nan=1.0, posinf=1.0) ** 0.5)


def _take_pieces(sentences: Iterable[Sentence], n_pieces: int) -> Iterator[Sentence]:
    for sentence in sentences:
        yield sentence
        n_pieces -= sum(len(window.ids) for window in sentence.windows)
        if n_pieces <= 0:
            return


def convert(model: Model, folder: Path, *, int8: bool, texts: Iterable[Document]) -> dict[str, Any]:
    """Write the graphs of the checkpoint and its companion.

    Returns how they compared, on the start of `texts` and on bundled sentences.
    """
    for package in ("onnx", "onnxruntime"):
        require(package, extra="onnx", purpose="Exporting a model")
    reference = _Reference(model, texts)
    some = list(_take_pieces(reference.sentences[::3], _MEASURING_PIECES))
    graphs = [_Graph(model.network, model.finder.hidden_layers(), folder / ONNX_GRAPH, windows_of(some))]
    companion = model.companion if model.finder.reads_companion else None
    if companion:
        companion.spec.write(folder)
        hidden_layers = companion.spec.name.hidden_layers
        graphs.append(_Graph(companion.network, hidden_layers, folder / COMPANION_GRAPH, companion.spec.windows(some)))
    most_error = _MOST_ERROR_IN_INT8 if int8 else _MOST_ERROR_IN_FP32
    shares = _LEFT_IN_FP32 if int8 else [None]
    for share in shares:
        counts = Counter[str]()
        for graph in graphs:
            counts.update(graph.write(share))
        try:
            backends = [OnnxBackend(graph.path, int8=int8) for graph in graphs]
            check = reference.compare(backends[0], companion.reader(backends[1]) if companion else None) | counts
        except Exception as error:  # ONNX Runtime's errors have no other common class.
            raise _refusal(f"ONNX Runtime cannot run it ({cause_of(error)})", "--backend torch") from error
        if check["error"] <= most_error and check["changed"] <= _BY_CHANCE + _MOST_CHANGED * check["entities"]:
            if left := check.get("products", 0) - check.get("int8_products", 0):
                warn(
                    f"In int8 throughout, this model disagrees with PyTorch. So {left} of its {check['products']} "
                    "matrix products were left in fp32, and it will be slower than it might have been."
                )
            return check
    fault = (
        f"its numbers are {check['error']:.0%} off PyTorch's, and {check['changed']} of {check['entities']} entities "
        f"change{', even with half of it left in fp32' if int8 else ''}"
    )
    raise _refusal(fault, "--backend onnx or torch, or export without --int8" if int8 else "--backend torch")


@dataclass(frozen=True)
class _Graph:
    """One encoder to convert. How each of its products takes to rounding is measured on `windows`."""

    network: Network
    hidden_layers: HiddenLayers
    path: Path
    windows: Sequence[Window]

    def write(self, left_in_fp32: float | None) -> dict[str, int]:
        """In 8 bits but for that share of the products, or with `None` wholly in fp32. Gives their numbers."""
        if left_in_fp32 is None:
            write_graph(self.network, self.hidden_layers, self.path)
            return {}
        names = list(self._rounding.twins)
        rounded = names[round(left_in_fp32 * len(names)) :]
        write_graph(self._rounding.applied(self.network, rounded), self.hidden_layers, self.path)
        return {"products": len(names), "int8_products": len(rounded)}

    @cached_property
    def _rounding(self) -> Rounding:
        return Rounding.of(self.network, self.windows)


def _refusal(fault: str, remedy: str) -> EvertagError:
    return EvertagError(f"This model does not survive conversion to ONNX: {fault}. Nothing was saved. Use {remedy}.")
