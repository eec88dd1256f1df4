"""Matrix products in 8 bits, whose answer for one piece does not depend on the pieces beside it.

ONNX Runtime's dynamic quantisation rounds by the range of the whole batch. Here each row has a scale of its own.
"""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from evertag.encoder.layers import Inputs
from evertag.encoder.network import Network
from evertag.encoder.windows import Packed, Window

_INPUT_LEVELS = 127
_ZERO = 128
_WEIGHT_LEVELS = 63  # a CPU without VNNI adds two products in 16 bits, which the full range would overflow
_EVENING = 0.5  # the power of a channel's size that moves from the inputs into the weights, as in SmoothQuant
_TINY = 1e-12


class _Product(torch.autograd.Function):
    """`forward` does in floats what the operators in `symbolic` do in integers."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, scales: Tensor) -> Tensor:
        steps = rows.abs().amax(1, keepdim=True).clamp_min(_TINY) / _INPUT_LEVELS
        return (rows / steps).round() @ weight.float() * scales * steps

    @staticmethod
    def symbolic(graph: Any, rows: Any, weight: Any, scales: Any) -> Any:
        def constant(value: Any, dtype: torch.dtype = torch.float32) -> Any:
            return graph.op("Constant", value_t=torch.tensor(value, dtype=dtype))

        high, low = (graph.op(name, rows, axes_i=[1]) for name in ("ReduceMax", "ReduceMin"))
        largest = graph.op("Max", high, graph.op("Neg", low), constant(_TINY))
        step = constant(1 / _INPUT_LEVELS)
        zero = constant(_ZERO, torch.uint8)
        rounded = graph.op("QuantizeLinear", graph.op("Div", rows, largest), step, zero)
        product = graph.op("com.microsoft::MatMulIntegerToFloat", rounded, weight, step, scales, zero)
        return graph.op("Mul", product.setType(rows.type().with_sizes([None, weight.type().sizes()[1]])), largest)


class _Rounded(nn.Module):
    """In place of `linear`. Encoders have a few channels far larger than the rest, so `evening` scales the inputs."""

    def __init__(self, linear: nn.Linear, evening: Tensor) -> None:
        super().__init__()
        weight = linear.weight.T / evening[:, None]
        scales = weight.abs().amax(0).clamp_min(_TINY) / _WEIGHT_LEVELS
        self.evening = nn.Parameter(evening, False)
        self.scales = nn.Parameter(scales, False)
        self.weight = nn.Parameter((weight / scales).round().to(torch.int8).contiguous(), False)
        self.bias = linear.bias

    def forward(self, given: Tensor) -> Tensor:
        rows = given if given.dim() == 2 else given.flatten(0, -2)
        product: Tensor = _Product.apply(rows * self.evening, self.weight, self.scales)
        product = product if self.bias is None else product + self.bias
        return product if given.dim() == 2 else product.reshape(*given.shape[:-1], -1)


@dataclass(frozen=True)
class Rounding:
    """By the name of each of an encoder's products, its 8-bit twin. Those that it harms most come first."""

    twins: dict[str, nn.Module]

    @classmethod
    def of(cls, network: Network, windows: Sequence[Window]) -> "Rounding":
        """Measured on `windows`, on a copy, since other threads may be tagging with the network."""
        network = _sharing(network)
        found = {}

        def measure(name: str, linear: Any, given: tuple[Tensor], exact: Tensor) -> None:
            rows = given[0].flatten(0, -2).abs()  # each against its own largest, as it will be rounded
            sizes = (rows / rows.amax(1, keepdim=True).clamp_min(_TINY)).pow(4).mean(0) ** 0.25
            twin = _Rounded(linear, sizes.clamp_min(sizes.median() + _TINY) ** -_EVENING)
            errors = (twin(given[0]) - exact).square().sum(-1) / (exact.square().sum(-1) + _TINY)
            found[name] = float(errors.mean()), twin

        for name, module in network.model.base_model.named_modules():
            if type(module) is nn.Linear:
                module.register_forward_hook(partial(measure, name))
        with torch.no_grad():
            network(Inputs.of(Packed.of(windows), network.device))
        return cls({name: found[name][1] for name in sorted(found, key=lambda name: -found[name][0])})

    def applied(self, network: Network, names: Collection[str]) -> Network:
        """A network to be exported, with those products in 8 bits."""
        network = _sharing(network)
        for name in names:
            network.model.base_model.set_submodule(name, self.twins[name])
        return network


def _sharing(network: Network) -> Network:
    return copy.deepcopy(network, {id(parameter): parameter for parameter in network.parameters()})
