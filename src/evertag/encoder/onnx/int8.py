"""Matrix products in 8 bits, whose answer for one piece does not depend on the pieces beside it.

ONNX Runtime's dynamic quantisation rounds by the range of the whole batch. Here each row has a scale of its own.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper

from evertag.encoder.onnx.drafting import Draft
from evertag.encoder.onnx.graph import Graph
from evertag.encoder.onnx.runtime import Session
from evertag.encoder.windows import Packed, Window

MOST_ERROR = 0.3
"""Against how much words differ from each other. Rounding to 8 bits is expected to cost some."""
MEASURING_PIECES = 1000
"""Each product's rounding is measured on this many, whose inputs to all the products are held at once."""
_LEFT_IN_FP32 = (0, 1 / 8, 1 / 4, 1 / 2)  # shares of the products, tried in turn until a graph is good enough
_INPUT_LEVELS = 127
_ZERO = 128
_WEIGHT_LEVELS = 63  # A CPU without VNNI adds two products in 16 bits, which the full range would overflow.
_EVENING = 0.5  # the power of a channel's size that moves from the inputs into the weights, as in SmoothQuant
_MASK_INPUT = 4  # its place among the inputs of the fused attention
_TINY = 1e-12  # It keeps a row of zeros from dividing by zero.


@dataclass(frozen=True)
class _Product:
    """A node that multiplies `rows` by an `(n_inputs, n_outputs)` weight. `bias` names what it adds, if anything."""

    rows: str
    weight: np.ndarray
    bias: str | None


@dataclass(frozen=True)
class _Rounded:
    """A product in 8 bits. Encoders have a few channels far larger than the rest, so `evening` scales the inputs."""

    product: _Product
    evening: np.ndarray
    weight: np.ndarray
    scales: np.ndarray
    error: float


@dataclass(frozen=True)
class Rounding:
    """A graph with `n_rounded` of its `n_products` products in 8 bits."""

    draft: Draft
    n_products: int
    n_rounded: int


def round_products(graph: Graph, windows: Sequence[Window]) -> Iterator[Rounding]:
    """Ever more careful roundings. Each leaves in fp32 more of the products that rounding harms most on `windows`."""
    draft = Draft.of(graph)
    products = dict(_find_products(draft))
    inputs = list(dict.fromkeys(product.rows for product in products.values()))
    seen = dict(zip(inputs, Session(draft.finish(inputs)).run(Packed.of(windows), inputs), strict=True))
    rounded = {name: _round(product, seen[product.rows]) for name, product in products.items()}
    del seen
    worst_first = sorted(rounded, key=lambda name: -rounded[name].error)
    for share in _LEFT_IN_FP32:
        chosen = {name: rounded[name] for name in worst_first[round(share * len(worst_first)) :]}
        yield Rounding(_replace_products(draft, chosen), n_products=len(rounded), n_rounded=len(chosen))


def _find_products(draft: Draft) -> Iterator[tuple[str, _Product]]:
    """Each with the name of its output. An exporter may leave a weight's transposition as a node."""
    weights = {name: array for name, array in draft.arrays.items() if array.ndim == 2}
    for node in draft.nodes:
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        if node.op_type == "Transpose" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]].transpose(attributes.get("perm"))
        elif node.op_type in ("Gemm", "MatMul") and node.input[1] in weights and _is_plain(attributes):
            rows, weight, *bias = node.input
            matrix = weights[weight].T if attributes.get("transB") else weights[weight]
            yield node.output[0], _Product(rows, matrix, bias[0] if bias else None)


def _is_plain(attributes: dict[str, Any]) -> bool:
    return not attributes.get("transA") and attributes.get("alpha", 1) == attributes.get("beta", 1) == 1


def _round(product: _Product, given: np.ndarray) -> _Rounded:
    rows = given.reshape(-1, given.shape[-1])
    relative = rows / _find_largest(rows)  # each against its own largest, as it will be rounded
    sizes = np.square(np.square(relative)).mean(axis=0) ** 0.25
    evening = np.maximum(sizes, np.median(sizes) + _TINY) ** -_EVENING
    evened = product.weight / evening[:, None]
    scales = np.maximum(np.abs(evened).max(axis=0), _TINY) / _WEIGHT_LEVELS
    weight = (evened / scales).round()

    some = rows[::4]  # enough to rank the products
    exact = some @ product.weight
    steps = _find_largest(some * evening) / _INPUT_LEVELS
    rough = (some * evening / steps).round() @ weight * scales * steps
    errors = np.square(rough - exact).sum(axis=1) / (np.square(exact).sum(axis=1) + _TINY)
    return _Rounded(product, evening, weight.astype(np.int8), scales, float(errors.mean()))


def _find_largest(rows: np.ndarray) -> np.ndarray:
    return np.maximum(np.abs(rows).max(axis=1, keepdims=True), _TINY)


def _drop_mask(node: Any) -> Any:
    """In 8 bits no window is padded, and attention has a faster kernel for that."""
    if node.op_type != "MultiHeadAttention":
        return node
    unmasked = copy.deepcopy(node)
    unmasked.input[_MASK_INPUT] = ""
    return unmasked


def _replace_products(exact: Draft, chosen: dict[str, _Rounded]) -> Draft:
    draft = Draft(exact.nodes, exact.arrays)
    draft.nodes = []
    step = draft.constant(1 / _INPUT_LEVELS)
    zero = draft.constant(_ZERO, np.uint8)
    quantised: dict[str, tuple[str, str]] = {}  # The query, key and value have one input, and round it once.
    for node in exact.nodes:
        rounded = chosen.get(node.output[0])
        if rounded is None:
            draft.nodes.append(_drop_mask(node))
            continue
        product = rounded.product
        if product.rows not in quantised:
            evened = draft.add("Mul", product.rows, draft.constant(rounded.evening))
            largest = draft.add("ReduceMax", draft.add("Abs", evened), draft.integers(-1))
            largest = draft.add("Max", largest, draft.constant(_TINY))
            scaled = draft.add("Mul", evened, draft.add("Reciprocal", largest))
            quantised[product.rows] = (draft.add("QuantizeLinear", scaled, step, zero), largest)
        rows, largest = quantised[product.rows]
        weight = draft.constant(rounded.weight, np.int8)
        result = draft.add(".MatMulIntegerToFloat", rows, weight, step, draft.constant(rounded.scales), zero)
        if product.bias:
            draft.add("Add", draft.add("Mul", result, largest), product.bias, output=node.output[0])
        else:
            draft.add("Mul", result, largest, output=node.output[0])
    return draft
