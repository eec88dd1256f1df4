"""All that was learned of one type. It holds no text, and refers to no other type."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

import numpy as np

from evertag.packs.calibration import Calibration
from evertag.packs.features import N_VIEWS, layers_for
from evertag.packs.prototypes import N_DIRECTIONS, Prototype, parts_of

MAX_WORDS = 64
"""The longest mention that can be learned or found."""
N_CURVATURES = 32
_LARGEST = 1e6  # of a weight or a mean: far above any fitted one, and too small to overflow a score
_MOST_MENTIONS = 1e9
_TRUST_IN_IDENTITY = 1e-2


@dataclass(frozen=True, eq=False)
class Scorer:
    """Attributes:
    weight, bias: `(N_VIEWS, n_layers, width)` and `(N_VIEWS,)`, which project raw word vectors.
    lengths: The bias of a span of each number of words. Longer spans are not found.
    calibration, threshold: From the CRF's marginals to probabilities, and the least probability of an entity.
    prototype: What its mentions are like, for the arbiter.
    centre, scale: `(n_layers, width)` by which word vectors are shifted and divided for fitting.
    curvature: `(n, N_VIEWS, n_layers * width + 1)` the directions in which the data so far holds the weights most
        firmly, over vectors standardised that way, with a constant. A correction pays for moving along them.
    rows: `(2, width + 1)` the B and I rows of a head, with their biases. `None` marks a correction of one of the head's
        own types, whose scores are added to what the head found.
    """

    weight: np.ndarray
    bias: np.ndarray
    lengths: np.ndarray
    calibration: Calibration
    threshold: float
    prototype: Prototype
    centre: np.ndarray
    scale: np.ndarray
    curvature: np.ndarray
    rows: np.ndarray | None

    @property
    def limit(self) -> int:
        return len(self.lengths)

    @property
    def width(self) -> int:
        return self.weight.shape[2]

    @property
    def n_mentions(self) -> int:
        return self.prototype.count

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "weight": self.weight,
            "bias": self.bias,
            "lengths": self.lengths,
            "calibration": np.array(astuple(self.calibration)),
            "threshold": np.array([self.threshold]),
            "count": np.array([self.prototype.count], np.float64),
            "mean": self.prototype.mean,
            "scatter": self.prototype.scatter,
            "directions": self.prototype.directions,
            "centre": self.centre,
            "scale": self.scale,
            "curvature": self.curvature,
        } | ({} if self.rows is None else {"rows": self.rows})
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], *, n_layers: int, width: int) -> "Scorer":
        """For an encoder of `n_layers` layers in all. Raises `ValueError` if these are not a scorer's arrays."""

        def take(name: str, *shape: int | range, least: float = -_LARGEST, most: float = _LARGEST) -> np.ndarray:
            if name not in arrays:
                raise ValueError(f"the array {name!r} is missing")
            array = arrays[name]
            sizes = [range(size, size + 1) if isinstance(size, int) else size for size in shape]
            if array.ndim != len(shape) or any(n not in size for n, size in zip(array.shape, sizes, strict=True)):
                raise ValueError(f"the array {name!r} has the wrong shape, {array.shape}")
            if array.dtype.kind != "f" or not np.isfinite(array).all():
                raise ValueError(f"the array {name!r} does not hold finite floating-point numbers")
            if array.size and not least <= float(array.min()) <= float(array.max()) <= most:
                raise ValueError(f"the array {name!r} has values outside {least:g} to {most:g}")
            return array

        def single(name: str, *shape: int | range, least: float = -_LARGEST, most: float = _LARGEST) -> np.ndarray:
            return take(name, *shape, least=least, most=most).astype(np.float32, copy=False)

        depths, half = len(layers_for(n_layers)), float(np.finfo(np.float16).max)
        mention = len(parts_of(depths)) * width
        calibration = Calibration(*take("calibration", 3, least=-100, most=100).tolist())
        if min(calibration.low, calibration.high) < 0.01:
            raise ValueError("the calibration does not keep the order of scores")
        prototype = Prototype(
            int(take("count", 1, least=0, most=_MOST_MENTIONS)[0]),
            single("mean", mention),
            single("scatter", mention, least=0, most=_LARGEST**2),
            single("directions", range(N_DIRECTIONS + 1), mention),
        )
        curvature = take("curvature", range(N_CURVATURES + 1), N_VIEWS, depths * width + 1, least=-half, most=half)
        return cls(
            weight=single("weight", N_VIEWS, depths, width),
            bias=single("bias", N_VIEWS),
            lengths=single("lengths", range(1, MAX_WORDS + 1)),
            calibration=calibration,
            threshold=float(take("threshold", 1, least=0, most=1)[0]),
            prototype=prototype,
            centre=single("centre", depths, width),
            scale=single("scale", depths, width, least=1 / _LARGEST),
            curvature=curvature.astype(np.float16, copy=False),
            rows=single("rows", 2, width + 1) if "rows" in arrays else None,
        )

    def through(self, matrix: np.ndarray, shift: np.ndarray) -> "Scorer":
        """The scorer that gives, on each layer's word vectors `v`, what this gives on `v @ matrix + shift`."""
        weight = np.einsum("lno,vlo->vln", matrix, self.weight)
        bias = self.bias + np.einsum("lo,vlo->v", shift, self.weight)
        # Statistics go the other way. Where the map loses a direction, that direction is taken not to have moved.
        turned, trust = matrix.transpose(0, 2, 1), _TRUST_IN_IDENTITY * np.eye(self.width)
        back = np.linalg.solve(turned @ matrix + trust, turned + trust).astype(np.float32)
        back_shift = -np.einsum("lo,lon->ln", shift, back)
        curvature = self.curvature.astype(np.float32)
        raw = curvature[..., :-1].reshape(-1, *self.scale.shape) * self.scale
        moved = (raw.transpose(1, 0, 2) @ back).transpose(1, 0, 2) / self.scale
        curvature[..., :-1] = moved.reshape(*curvature.shape[:2], self.scale.size)
        return replace(
            self,
            weight=weight.astype(np.float32),
            bias=bias.astype(np.float32),
            prototype=self.prototype.moved(back, back_shift),
            centre=(np.einsum("lo,lon->ln", self.centre, back) + back_shift).astype(np.float32),
            curvature=curvature.astype(np.float16),
        )
