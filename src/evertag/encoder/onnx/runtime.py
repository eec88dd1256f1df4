"""Run a graph through ONNX Runtime, without PyTorch."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.engine import count_threads
from evertag.encoder.onnx.graph import INPUTS, Graph, name_outputs
from evertag.encoder.windows import Packed, Window

_BATCH_PIECES = 512  # Products reach their full speed by this, and larger batches fall out of the processor's cache.
_MOST_AT_ONCE = 2  # While one batch is in a step that is serial, the other keeps the threads busy.
_BATCHES_BEFORE_PREPACKING = 12  # By then, the time lost without it is about what it takes.
_ONLY_FATAL = 4  # Other faults are raised too, and the log would repeat them.


class Session:
    """A graph that is ready to run. Several threads may run it at once.

    It starts at once, since it reads the graph's arrays where they lie. A `prepacked` one first copies them into the
    layout that its products prefer, and then runs faster.
    """

    def __init__(self, graph: Graph | Path, *, prepacked: bool = False) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ONLY_FATAL
        # Each caller works too. Idle threads must sleep, or one encoder's would slow the other's.
        options.intra_op_num_threads = max(count_threads() - _MOST_AT_ONCE + 1, 1)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._arrays = graph.arrays if isinstance(graph, Graph) else {}
        model = graph.model if isinstance(graph, Graph) else str(graph)
        if prepacked and isinstance(graph, Graph):
            from evertag.encoder.onnx.drafting import declare_constant

            model = declare_constant(graph)
            self._constants = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in graph.arrays.values()]
            options.add_external_initializers(list(graph.arrays), self._constants)
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def run(self, packed: Packed, outputs: Sequence[str]) -> list[np.ndarray]:
        given = {name: getattr(packed, name) if name in INPUTS else self._arrays[name] for name in self._inputs}
        return list(self._session.run(list(outputs), given))


class Sessions:
    """Gives the session for each batch: a quick one at first, and a prepacked one once that would have paid.

    `on_prepacked` is called when the graph's arrays have been copied.
    """

    def __init__(self, graph: Graph, on_prepacked: Callable[[], None] = lambda: None) -> None:
        self._graph = graph
        self._on_prepacked = on_prepacked
        self._session: Session | None = None
        self._n_batches = 0
        self._lock = threading.Lock()

    def take(self) -> Session:
        with self._lock:
            self._n_batches += 1
            if self._n_batches == _BATCHES_BEFORE_PREPACKING:
                self._session = Session(self._graph, prepacked=True)
                self._on_prepacked()
            self._session = self._session or Session(self._graph)
            return self._session


class OnnxBackend:
    """An encoder's graph as a `Backend`, which gives the head's input in place of logits.

    No window's answer may depend on its batch. Padding changes the last bits of a sum, and in `int8` those can tip a
    rounding and then an entity, so there is none. `take_session` is called for each batch.
    """

    def __init__(self, take_session: Callable[[], Session], *, int8: bool) -> None:
        self.budget = _BATCH_PIECES
        self.pads = not int8
        self.precision = "int8" if int8 else "fp32"
        self.n_at_once = min(count_threads(), _MOST_AT_ONCE)
        self._take_session = take_session

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        packed = Packed.of(windows)
        layers = self._take_session().run(packed, name_outputs(hidden_layers))
        features = layers.pop(0) if hidden_layers.head else np.empty((len(packed.firsts), 0), np.float32)
        return features, packed.word_means(*layers)


class ExportBackend(OnnxBackend):
    """The graph of an export, which has its head, and only the outputs that its model reads.

    A graph that rounds by the range of a whole batch, as those of model format 1 do, must see each window `alone`.
    """

    def __init__(self, graph: Path, *, int8: bool, alone: bool = False) -> None:
        session = Session(graph)  # Its folder may be replaced later.
        super().__init__(lambda: session, int8=int8)
        if alone:
            self.budget = 0

    def run(self, windows: Sequence[Window], hidden_layers: HiddenLayers) -> tuple[np.ndarray, np.ndarray]:
        packed = Packed.of(windows)
        logits, *layers = self._take_session().run(packed, list(group_depths(hidden_layers)))
        return logits, packed.word_means(*layers)


def group_depths(hidden_layers: HiddenLayers) -> dict[str, tuple[int, ...]]:
    """An export's outputs, each with the depths that it has side by side."""
    outputs: dict[str, tuple[int, ...]] = {"logits": ()}
    if hidden_layers.span_layer is not None:
        outputs["trunk"] = (hidden_layers.span_layer,)
    if hidden_layers.pack_layers:
        outputs["packs"] = hidden_layers.pack_layers
    return outputs
