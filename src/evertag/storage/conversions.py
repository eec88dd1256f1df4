"""Encoders as ONNX Runtime runs them, in the cache. Each is converted once, for all the models that are made from it.

An entry's name comes from the file that the encoder's weights are saved as, so a model that evertag saved finds its
entry at once. Any other checkpoint is first opened in PyTorch, and an entry for its files then points there.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from evertag.encoder.backend import encode, measure_error, take_pieces
from evertag.encoder.checkpoint import Encoder, EncoderFacts
from evertag.encoder.onnx.checkpoint import MappedGraph, OnnxEncoder
from evertag.encoder.onnx.graph import Graph, NotConvertible, name_outputs
from evertag.encoder.onnx.mapped import MappedArrays
from evertag.encoder.onnx.runtime import OnnxBackend, Sessions
from evertag.encoder.windows import Splitter, Window, windows_of
from evertag.errors import warn
from evertag.files.checked_entries import read_entry, write_entry
from evertag.files.checksums import checksum, short_digest
from evertag.packs.background import background
from evertag.text.documents import Document

_VERSION = 5  # It is raised whenever entries are made in another way, so that old ones are not used.
_OF_THE_HEAD = ("id2label", "label2id", "transformers_version")  # keys of a configuration that no layer heeds
_WEIGHTS = "weights.safetensors"
_GRAPH = "graph.onnx"
_ARRAYS = "graph.safetensors"

Files = Mapping[str, bytes]


def name_encoder(weights_checksum: str, config: Mapping[str, Any], more: Iterable[object]) -> str:
    """From all that decides its answers. `more` is a checkpoint's own code, or a companion's layers."""
    settings = json.dumps({key: value for key, value in config.items() if key not in _OF_THE_HEAD}, sort_keys=True)
    return short_digest([_VERSION, weights_checksum, settings, *more])


def find_encoder(key: str) -> OnnxEncoder | None:
    """Raises `NotConvertible` if an earlier attempt did."""
    return read_entry(f"{key}-encoder", partial(_read_encoder, key))


def add_encoder(encoder: Encoder, name: Callable[[str], str]) -> OnnxEncoder:
    """`name` gives its key from the checksum of its weights. A failure is kept too, since trying is slow."""
    from evertag.encoder.onnx.converting import convert
    from evertag.encoder.pytorch.checkpoint import TorchEncoder

    assert isinstance(encoder, TorchEncoder)

    def write(folder: Path) -> dict[str, Any]:
        try:
            graph = convert(encoder)
        except NotConvertible as error:
            return {"fault": str(error)}
        encoder.write(folder / _WEIGHTS)
        borrowed = _write_graph(folder, graph, MappedArrays.open(folder / _WEIGHTS).arrays)
        return {"facts": asdict(encoder.facts), "hash": encoder.hash, "borrowed": borrowed}

    key = name(encoder.checksum())
    return find_encoder(key) or write_entry(f"{key}-encoder", write, partial(_read_encoder, key))


def round_encoder(encoder: OnnxEncoder, splitter: Splitter) -> OnnxEncoder:
    """The encoder in int8. `splitter` is for its vocabulary."""

    def write(folder: Path) -> dict[str, Any]:
        sentences = [splitter.annotated(Document(text)) for text in background()]
        graph = _round(encoder, windows_of(sentences))
        return {"borrowed": _write_graph(folder, graph, encoder.weights.arrays)}

    name = f"{encoder.key}-int8"
    return replace(encoder, rounded=read_entry(name, _read_graph) or write_entry(name, write, _read_graph))


def name_source(paths: Sequence[Path], *options: object) -> str:
    """From the files of someone else's checkpoint, and the options that change what is read of them."""
    return short_digest([_VERSION, *options, *((path.name, checksum(path)) for path in paths)])


def recall_source(source: str) -> tuple[OnnxEncoder, Files] | None:
    """The encoder of that checkpoint, and the rest of it as evertag would save it."""
    found = read_entry(f"{source}-source", _read_source)
    encoder = find_encoder(found[0]) if found else None
    return (encoder, found[1]) if found and encoder else None


def remember_source(source: str, encoder: OnnxEncoder, files: Files) -> None:
    def write(folder: Path) -> dict[str, Any]:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return {"encoder": encoder.key}

    write_entry(f"{source}-source", write, _read_source)


def collect_files(write: Callable[[Path], None]) -> Files:
    """What `write` puts into a folder."""
    with TemporaryDirectory(prefix="evertag-") as name:
        write(Path(name))
        return {path.name: path.read_bytes() for path in sorted(Path(name).iterdir()) if path.is_file()}


def warn_of_fp32_products(n_products: int, n_rounded: int) -> None:
    if n_rounded < n_products:
        warn(
            f"In int8 throughout, this model disagrees with itself in fp32. So {n_products - n_rounded} of its "
            f"{n_products} matrix products were left in fp32, and it will be slower than it might have been."
        )


def _round(encoder: OnnxEncoder, windows: Sequence[Window]) -> Graph:
    from evertag.encoder.onnx.int8 import MEASURING_PIECES, MOST_ERROR, round_products

    layers = encoder.facts.hidden_layers
    measured = take_pieces(windows[::2], MEASURING_PIECES)
    judged = take_pieces(windows[1::2], MEASURING_PIECES)

    def run(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        return encode(OnnxBackend(Sessions(graph).take, int8=True), judged, layers)

    exact = run(encoder.exact_graph)
    for rounding in round_products(encoder.exact_graph, measured):
        graph = rounding.draft.finish(name_outputs(layers))
        error = max(map(measure_error, exact, run(graph)))
        if error <= MOST_ERROR:
            warn_of_fp32_products(rounding.n_products, rounding.n_rounded)
            return graph
    raise NotConvertible(f"in int8 its numbers are {error:.0%} off, even with half of it left in fp32")


def _write_graph(folder: Path, graph: Graph, weights: Mapping[str, np.ndarray]) -> list[str]:
    """Return the names of the arrays that it borrows from `weights`."""
    candidates = (name for name in graph.arrays if name in weights and weights[name].dtype == graph.arrays[name].dtype)
    borrowed = [name for name in candidates if np.array_equal(weights[name], graph.arrays[name])]
    (folder / _GRAPH).write_bytes(graph.model)
    save_file({name: graph.arrays[name] for name in graph.arrays.keys() - borrowed}, folder / _ARRAYS)
    return borrowed


def _read_graph(folder: Path, contents: dict[str, Any]) -> MappedGraph:
    model = (folder / _GRAPH).read_bytes()
    return MappedGraph(model, MappedArrays.open(folder / _ARRAYS), tuple(contents["borrowed"]))


def _read_encoder(key: str, folder: Path, contents: dict[str, Any]) -> OnnxEncoder:
    if "fault" in contents:
        raise NotConvertible(contents["fault"])
    return OnnxEncoder(
        key=key,
        facts=EncoderFacts(**contents["facts"]),
        hash=contents["hash"],
        weights=MappedArrays.open(folder / _WEIGHTS),
        checksum=contents["files"][_WEIGHTS],
        exact=_read_graph(folder, contents),
    )


def _read_source(folder: Path, contents: dict[str, Any]) -> tuple[str, Files]:
    return contents["encoder"], {name: (folder / name).read_bytes() for name in contents["files"]}
