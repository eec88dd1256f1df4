"""Run the layers of a known encoder one at a time, on unpadded pieces, using Hugging Face's own modules.

transformers offers no way to start a forward pass half-way up, which is what a cached trunk needs. These functions
rely only on the names that the checkpoints' weights have, and `Network` checks them against the model's own forward
pass when it loads.
"""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from evertag.encoder.windows import Packed

_MASKED = -1e9  # added to an attention score, it leaves no probability


@dataclass(frozen=True)
class Inputs:
    """The fields of `Packed` that the encoder needs, as tensors."""

    ids: Tensor
    mask: Tensor
    real: Tensor
    grid: Tensor
    firsts: Tensor

    @classmethod
    def of(cls, packed: Packed, device: torch.device) -> "Inputs":
        arrays = (packed.ids, packed.mask, packed.real, packed.grid, packed.firsts)
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.real)

    def by_head(self, pieces: Tensor, n_heads: int) -> Tensor:
        """`(n_pieces, width)` to `(n_windows, n_heads, length, head_width)`."""
        padded = pieces.index_select(0, self.grid.flatten())
        return padded.view(self.grid.shape[0], self.grid.shape[1], n_heads, -1).transpose(1, 2)


def dropout(values: Tensor, p: float) -> Tensor:
    """PyTorch's dropout on a CPU draws one random number for each value, which is a tenth of a small model's training
    time. This draws one for every eight, so `p` is rounded to 256ths."""
    if not p or values.device.type != "cpu":
        return F.dropout(values, p, training=p > 0)
    cut = round(256 * p)
    n = values.numel()
    draws = torch.empty(n // 8 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)[:n]
    return values * (draws.view(values.shape) >= cut).to(values.dtype).mul_(256 / (256 - cut))


def _activated(activate: nn.Module, values: Tensor) -> Tensor:
    """On a CPU, PyTorch hands a contiguous GELU to oneDNN, which keeps a kernel for each shape. Every batch has its
    own shape, and the kernels fragment the heap by gigabytes over a long run. A transposed view avoids that."""
    return activate(values) if torch.jit.is_tracing() else activate(values.T).T


def _attend(q: Tensor, k: Tensor, v: Tensor, allowed: Tensor, p: float, maps: list[Tensor] | None) -> Tensor:
    """`allowed` is a mask, or a bias that is added to the scores.

    On a CPU the fused kernel is slow with dropout, and its backward pass is slow in bf16.
    """
    if maps is None and not (q.is_cpu and (p or (q.requires_grad and q.dtype == torch.bfloat16))):
        mixed = F.scaled_dot_product_attention(q, k, v, attn_mask=allowed, dropout_p=p)
    else:
        scores = q @ k.transpose(2, 3)
        bias = allowed if allowed.is_floating_point() else torch.where(allowed, 0.0, _MASKED)
        attention = bias.add(scores, alpha=int(q.shape[-1]) ** -0.5).softmax(-1)
        if maps is not None:
            maps.append(attention)
        mixed = dropout(attention, p) @ v
    return mixed.transpose(1, 2).flatten(2)


class PostNorm:
    """BERT and its relatives."""

    def __init__(self, layers: str, parts: str) -> None:
        self.layers = attrgetter(layers)
        self.parts = attrgetter(*parts.split())

    def run(
        self, base: Any, index: int, hidden: Tensor, inputs: Inputs, rows: Tensor | None, maps: list[Tensor] | None
    ) -> Tensor:
        """Layer `index`. With `rows`, only those pieces' outputs are computed. Attention is appended to `maps`."""
        layer = self.layers(base)[index]
        query, key, value, thin, merge, norm, widen, activate, narrow, drop, last_norm = self.parts(layer)
        q, k, v = (inputs.by_head(part(hidden), base.config.num_attention_heads) for part in (query, key, value))
        allowed = self._allowed(base, inputs, q.dtype)
        mixed = inputs.unpad(_attend(q, k, v, allowed, thin.p if layer.training else 0.0, maps))
        if rows is not None:
            mixed = mixed.index_select(0, rows)
            hidden = hidden.index_select(0, rows)
        p = drop.p if layer.training else 0.0
        hidden = norm(dropout(merge(mixed), p) + hidden)
        return last_norm(dropout(narrow(_activated(activate, widen(hidden))), p) + hidden)

    def _allowed(self, base: Any, inputs: Inputs, dtype: torch.dtype) -> Tensor:
        return inputs.mask.bool()[:, None, None, :]

    def finish(self, model: Any, hidden: Tensor) -> Tensor:
        return hidden


class MpNet(PostNorm):
    """BERT's layers, with a learned bias in attention for each distance between two pieces."""

    def _allowed(self, base: Any, inputs: Inputs, dtype: torch.dtype) -> Tensor:
        by_distance = base.encoder.compute_position_bias(inputs.ids[:1])
        return torch.where(super()._allowed(base, inputs, dtype), by_distance, _MASKED).to(dtype)


class ModernBert:
    layers = attrgetter("layers")

    def run(
        self, base: Any, index: int, hidden: Tensor, inputs: Inputs, rows: Tensor | None, maps: list[Tensor] | None
    ) -> Tensor:
        layer = base.layers[index]
        config = base.config
        q, k, v = (
            inputs.by_head(part, config.num_attention_heads)
            for part in layer.attn.Wqkv(layer.attn_norm(hidden)).chunk(3, dim=-1)
        )
        places = torch.arange(inputs.ids.shape[1], device=hidden.device)
        cos, sin = base.rotary_emb(hidden, places[None], layer.attention_type)
        q, k = ((x * cos + torch.cat((-x.chunk(2, -1)[1], x.chunk(2, -1)[0]), -1) * sin).to(v.dtype) for x in (q, k))
        allowed = inputs.mask.bool()[:, None, None, :]
        if layer.attention_type == "sliding_attention":
            distance = (places[:, None] - places[None]).abs()
            allowed = (allowed & (distance <= config.local_attention // 2)) | (distance == 0)
        mixed = inputs.unpad(_attend(q, k, v, allowed, config.attention_dropout if layer.training else 0.0, maps))
        if rows is not None:
            mixed = mixed.index_select(0, rows)
            hidden = hidden.index_select(0, rows)
        hidden = hidden + layer.attn.out_drop(layer.attn.Wo(mixed))
        return hidden + layer.mlp(layer.mlp_norm(hidden))

    def finish(self, model: Any, hidden: Tensor) -> Tensor:
        return model.head(model.base_model.final_norm(hidden))


_BERT = PostNorm(
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.self.dropout attention.output.dense "
    "attention.output.LayerNorm intermediate.dense intermediate.intermediate_act_fn output.dense output.dropout "
    "output.LayerNorm",
)
_DISTILBERT = PostNorm(
    "transformer.layer",
    "attention.q_lin attention.k_lin attention.v_lin attention.dropout attention.out_lin sa_layer_norm "
    "ffn.lin1 ffn.activation ffn.lin2 ffn.dropout output_layer_norm",
)
_MPNET = MpNet(
    "encoder.layer",
    "attention.attn.q attention.attn.k attention.attn.v attention.attn.dropout attention.attn.o attention.LayerNorm "
    "intermediate.dense intermediate.intermediate_act_fn output.dense output.dropout output.LayerNorm",
)
Architecture = PostNorm | ModernBert
ARCHITECTURES: dict[str, Architecture] = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "camembert": _BERT,
    "distilbert": _DISTILBERT,
    "mpnet": _MPNET,
    "modernbert": ModernBert(),
}


def find_layers(model: Any) -> nn.ModuleList | None:
    """The stack of layers of any encoder that keeps one."""
    stacks = (module for module in model.base_model.modules() if isinstance(module, nn.ModuleList))
    return next((stack for stack in stacks if len(stack) == model.config.num_hidden_layers), None)
