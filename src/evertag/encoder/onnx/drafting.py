"""Write and edit ONNX graphs, a node at a time. Running one needs none of this."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from evertag.encoder.onnx.graph import INPUTS, Graph

OPSET = 18
"""The oldest that PyTorch's exporter writes."""
_IR_VERSION = 8  # It goes with that opset. The onnx package would write its newest, which runtimes lag behind.
_RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own operators
_SMALL_BYTES = 1024  # Shapes and axes must lie in the graph itself, where the runtime reads them before any weight.


class Draft:
    """A graph that is being written. Its nodes are in an order in which they can run."""

    def __init__(self, nodes: Sequence[Any] = (), arrays: Mapping[str, np.ndarray] | None = None) -> None:
        self.nodes = list(nodes)
        self.arrays = dict(arrays or {})
        self._taken = {*self.arrays, *(name for node in self.nodes for name in node.output)}

    @classmethod
    def of(cls, graph: Graph) -> "Draft":
        stored = onnx.load_from_string(graph.model).graph
        small = {tensor.name: numpy_helper.to_array(tensor) for tensor in stored.initializer}
        return cls(stored.node, {**small, **graph.arrays})

    def add(self, operator: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and return the name of its output. An operator of ONNX Runtime's own starts with a dot."""
        output = output or self._new_name()
        domain = _RUNTIME_DOMAIN if operator.startswith(".") else None
        self.nodes.append(helper.make_node(operator.lstrip("."), inputs, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = self._new_name()
        self.arrays[name] = np.asarray(value, dtype, order="C")
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def finish(self, outputs: Sequence[str], *, whole: bool = False) -> Graph:
        """The part that those outputs need. A `whole` graph holds its arrays, and can be saved as one file."""
        needed = set(outputs)
        nodes = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(node.input)
        arrays = {name: array for name, array in self.arrays.items() if name in needed}
        large = {name: array for name, array in arrays.items() if not whole and array.nbytes > _SMALL_BYTES}
        inputs = [_describe(name, np.dtype(np.int64), axes) for name, axes in INPUTS.items() if name in needed]
        graph = helper.make_graph(
            nodes=nodes[::-1],
            name="encoder",
            inputs=inputs + [_describe(name, array.dtype, array.shape) for name, array in large.items()],
            outputs=[_describe(name, np.dtype(np.float32), shape=None) for name in outputs],
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        for name, array in arrays.items():
            if name not in large:
                model.graph.initializer.append(numpy_helper.from_array(array, name))
        return Graph(model.SerializeToString(), large)

    def _new_name(self) -> str:
        number = len(self._taken)
        while f"value_{number}" in self._taken:
            number += 1
        self._taken.add(f"value_{number}")
        return f"value_{number}"


def declare_constant(graph: Graph) -> bytes:
    """The model with its arrays as external constants, which a runtime may rearrange, and no longer as inputs."""
    model = onnx.load_from_string(graph.model)
    inputs = [value for value in model.graph.input if value.name not in graph.arrays]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.graph.initializer.extend(_refer_to(name, array) for name, array in graph.arrays.items())
    return bytes(model.SerializeToString())


def _describe(name: str, dtype: np.dtype, shape: Sequence[int | str] | None) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def _refer_to(name: str, array: np.ndarray) -> Any:
    """The location is never opened, since the runtime is handed the array."""
    return onnx.TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key="location", value="arrays")],
    )
