"""Write the graph of BERT or a relative directly, with ONNX Runtime's fused operators.

It follows `layers.PostNorm`: products run on the real pieces alone, and the last layer only on each word's first.
Writing it takes milliseconds, where PyTorch's exporter takes most of a minute and gives a slower graph.
"""

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn

from evertag.encoder.backend import HiddenLayers
from evertag.encoder.onnx.drafting import Draft
from evertag.encoder.onnx.graph import FEATURES, Graph, name_depth, name_outputs
from evertag.encoder.pytorch.layers import MpNet, PostNorm
from evertag.encoder.pytorch.network import Network, to_numpy
from evertag.encoder.windows import MAX_WINDOW


def write_post_norm(network: Network, hidden_layers: HiddenLayers) -> Graph:
    """It assumes the family's usual activation and positions, so compare the graph with the network."""
    writer = _Writer(network)
    hidden = writer.embed()
    for depth in range(network.n_layers):
        writer.draft.add("Identity", hidden, output=name_depth(depth))
        is_under_head = hidden_layers.head and depth == network.n_layers - 1
        hidden = writer.run_layer(depth, hidden, only_firsts=is_under_head)
    writer.draft.add("Identity", hidden, output=FEATURES if hidden_layers.head else name_depth(network.n_layers))
    return writer.draft.finish(name_outputs(hidden_layers))


class _Writer:
    """Adds a network's parts to a draft. Each weight keeps the name and the layout that it is saved with."""

    def __init__(self, network: Network) -> None:
        assert isinstance(network.architecture, PostNorm)
        self.draft = draft = Draft()
        self._architecture = network.architecture
        self._base = network.model.base_model
        self._names = {id(parameter): name for name, parameter in network.model.named_parameters()}
        self._length = draft.add("Shape", "ids", start=1)
        self._mask = draft.add("Cast", "mask", to=TensorProto.INT32)
        self._attention_bias = self._add_distance_bias() if isinstance(network.architecture, MpNet) else ""

    def embed(self) -> str:
        draft = self.draft
        embeddings = self._base.embeddings
        # RoBERTa and MPNet count positions from just after their padding piece's id.
        first_position = getattr(embeddings, "padding_idx", -1) + 1
        positions = draft.add("Add", draft.add("Mod", "real", self._length), draft.integers(first_position))
        ids = draft.add("Gather", self._flatten("ids"), "real")
        words = draft.add("Gather", self._weight(embeddings.word_embeddings.weight), ids)
        if hasattr(embeddings, "token_type_embeddings"):
            words = draft.add("Add", words, draft.constant(to_numpy(embeddings.token_type_embeddings.weight[0])))
        places = draft.add("Gather", self._weight(embeddings.position_embeddings.weight), positions)
        return self._add_and_norm(embeddings.LayerNorm, words, places)

    def run_layer(self, index: int, hidden: str, *, only_firsts: bool) -> str:
        draft = self.draft
        layer = self._architecture.layers(self._base)[index]
        query, key, value, _, merge, norm, widen, _, narrow, _, last_norm = self._architecture.parts(layer)
        q, k, v = (draft.add("Gather", self._linear(part, hidden), "grid") for part in (query, key, value))
        n_heads = self._base.config.num_attention_heads
        padded = draft.add(".MultiHeadAttention", q, k, v, "", self._mask, self._attention_bias, num_heads=n_heads)
        rows = "real"
        if only_firsts:
            rows = draft.add("Gather", "real", "firsts")
            hidden = draft.add("Gather", hidden, "firsts")
        mixed = draft.add("Gather", draft.add("Flatten", padded, axis=2), rows)
        hidden = self._add_and_norm(norm, self._linear(merge, mixed), hidden)
        wide = draft.add(".Gelu", self._linear(widen, hidden))
        return self._add_and_norm(last_norm, self._linear(narrow, wide), hidden)

    def _add_distance_bias(self) -> str:
        draft = self.draft
        longest = torch.zeros(1, MAX_WINDOW, dtype=torch.int64, device=self._base.device)
        table = draft.constant(to_numpy(self._base.encoder.compute_position_bias(longest)))
        ends = draft.add("Concat", self._length, self._length, axis=0)
        return draft.add("Slice", table, draft.integers(0, 0), ends, draft.integers(2, 3))

    def _linear(self, linear: nn.Linear, rows: str) -> str:
        return self.draft.add("Gemm", rows, self._weight(linear.weight), self._weight(linear.bias), transB=1)

    def _add_and_norm(self, norm: nn.LayerNorm, rows: str, residual: str) -> str:
        total = self.draft.add("Add", rows, residual)
        scale = self._weight(norm.weight)
        return self.draft.add("LayerNormalization", total, scale, self._weight(norm.bias), epsilon=norm.eps)

    def _flatten(self, grid: str) -> str:
        return self.draft.add("Reshape", grid, self.draft.integers(-1))

    def _weight(self, parameter: Tensor) -> str:
        name = self._names[id(parameter)]
        self.draft.arrays[name] = np.ascontiguousarray(to_numpy(parameter))
        return name
