"""Convert a network to a graph, and keep that only if it answers as PyTorch does."""

from collections.abc import Callable

import numpy as np

from evertag.encoder.backend import HiddenLayers, measure_error
from evertag.encoder.onnx.exporting import export_graph
from evertag.encoder.onnx.graph import Graph, NotConvertible
from evertag.encoder.onnx.post_norm import write_post_norm
from evertag.encoder.onnx.runtime import OnnxBackend, Sessions
from evertag.encoder.pytorch.checkpoint import TorchEncoder
from evertag.encoder.pytorch.layers import PostNorm
from evertag.encoder.pytorch.network import Network
from evertag.encoder.windows import MAX_WINDOW, Window
from evertag.errors import cause_of

_MOST_ERROR = 1e-4  # Rounding alone gives a few millionths, and a close kin of the right activation gives more.
_FIRST_PLAIN_ID = 5  # Lower ids are special in most vocabularies.
_SHORT_WINDOWS = (3, 17)  # They are padded to the longest, in its batch.


def convert(encoder: TorchEncoder) -> Graph:
    ways: list[Callable[[Network, HiddenLayers], Graph]] = [export_graph]
    if isinstance(encoder.network.architecture, PostNorm):
        ways.insert(0, write_post_norm)
    windows = _make_windows(encoder)
    hidden_layers = encoder.facts.hidden_layers
    exact = encoder.backend().run(windows, hidden_layers)
    for make in ways:
        try:
            graph = make(encoder.network, hidden_layers)
            given = OnnxBackend(Sessions(graph).take, int8=False).run(windows, hidden_layers)
            error = max(map(measure_error, exact, given))
        except MemoryError:
            raise
        except Exception as failure:  # The errors of the exporter and of the runtime have no other common class.
            fault = cause_of(failure.__cause__ or failure)
            continue
        if error <= _MOST_ERROR:
            return graph
        fault = f"its numbers are {error:.2%} off PyTorch's"
    raise NotConvertible(fault)


def _make_windows(encoder: TorchEncoder) -> list[Window]:
    """Random pieces, each a word. One window has the full length, where some encoders attend in another way."""
    rng = np.random.default_rng(0)
    lengths = (*_SHORT_WINDOWS, min(MAX_WINDOW, encoder.facts.n_positions))
    pieces = (rng.integers(_FIRST_PLAIN_ID, encoder.facts.n_ids, n, np.int32) for n in lengths)
    return [Window(ids, np.arange(len(ids) + 1)) for ids in pieces]
