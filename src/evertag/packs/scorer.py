"""All that was learned of one type. It holds no text, and refers to no other type."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace

import numpy as np

from evertag.packs.calibration import Calibration
from evertag.packs.features import N_VIEWS
from evertag.packs.layout import Layout
from evertag.packs.prototypes import N_DIRECTIONS, Prototype, map_layers, mention_size

MAX_WORDS = 64
"""The longest mention that can be learned or found."""
N_CURVATURES = 32
"""The directions of its loss's curvature that a scorer keeps for later corrections."""
_LARGEST = 1e6  # of a weight or a mean: far above any fitted one, and too small to overflow a score
_LARGEST_ODDS = 100  # of a calibration's numbers, which are log-odds and their slopes
_LEAST_SLOPE = 0.01  # a flatter calibration would not keep the order of scores
_MOST_MENTIONS = 1e9
_TRUST_IN_IDENTITY = 1e-2  # where a map loses a direction, that direction is taken not to have moved


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorer:
    """One type's semi-Markov CRF, with what is needed to calibrate, arbitrate and correct it.

    Attributes:
        layout: Of the word vectors that it reads.
        corrects_head: It corrects one of the checkpoint's own types, so its scores are added to what the head found.
        insists: It corrects the head, and was taught to take back mentions that another pack had claimed.
        weight, bias: `(N_VIEWS, n_dimensions)` and `(N_VIEWS,)`, which project raw word vectors.
        length_bias: The bias of a span of each number of words. Longer spans are not found.
        calibration: From the CRF's marginals to probabilities.
        prior_shift: Added last to an entity's log-odds, for how rare the type is in the user's plain text.
        threshold: The least probability of an entity, before `prior_shift`.
        prototype: What its mentions are like, for the arbiter.
        centre, scale: `(n_dimensions,)` by which word vectors are shifted and divided for fitting.
        curvature: `(n, N_VIEWS, n_dimensions + 1)` the directions in which the data so far holds the weights most
            firmly, over vectors standardised that way, with a constant. A correction pays for moving along them.
        head_rows: `(2, width + 1)` the B and I rows, with their biases, that a new type adds to the saved head.
    """

    layout: Layout
    corrects_head: bool = False
    insists: bool = False
    weight: np.ndarray
    bias: np.ndarray
    length_bias: np.ndarray
    calibration: Calibration
    prior_shift: float = 0.0
    threshold: float
    prototype: Prototype
    centre: np.ndarray
    scale: np.ndarray
    curvature: np.ndarray
    head_rows: np.ndarray | None = None

    @property
    def max_words(self) -> int:
        return len(self.length_bias)

    @property
    def n_mentions(self) -> int:
        return self.prototype.count

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "weight": self.weight,
            "bias": self.bias,
            "lengths": self.length_bias,
            "calibration": np.array(astuple(self.calibration)),
            "prior_shift": np.array([self.prior_shift], np.float64),
            "insists": np.array([self.insists], np.float64),
            "threshold": np.array([self.threshold], np.float64),
            "count": np.array([self.prototype.count], np.float64),
            "mean": self.prototype.mean,
            "scatter": self.prototype.scatter,
            "directions": self.prototype.directions,
            "centre": self.centre,
            "scale": self.scale,
            "curvature": self.curvature,
        }
        if self.head_rows is not None:
            arrays["rows"] = self.head_rows
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], layout: Layout, *, corrects_head: bool) -> "Scorer":
        """Raises `ValueError` if these are not the arrays of such a scorer."""
        checked = _CheckedArrays(arrays)
        size = layout.n_dimensions
        calibration = Calibration(*checked.take("calibration", 3, least=-_LARGEST_ODDS, most=_LARGEST_ODDS).tolist())
        if min(calibration.low, calibration.high) < _LEAST_SLOPE:
            raise ValueError("the calibration does not keep the order of scores")
        prototype = Prototype(
            count=int(checked.number("count", least=0, most=_MOST_MENTIONS)),
            mean=checked.single("mean", mention_size(layout)),
            scatter=checked.single("scatter", mention_size(layout), least=0, most=_LARGEST**2),
            directions=checked.single("directions", range(N_DIRECTIONS + 1), mention_size(layout)),
        )
        half = float(np.finfo(np.float16).max)
        curvature = checked.take("curvature", range(N_CURVATURES + 1), N_VIEWS, size + 1, least=-half, most=half)
        if corrects_head and "rows" in arrays:
            raise ValueError("a scorer is of the wrong kind")
        return cls(
            layout=layout,
            corrects_head=corrects_head,
            insists=bool(checked.number("insists", least=0, most=1)),
            weight=checked.single("weight", N_VIEWS, size),
            bias=checked.single("bias", N_VIEWS),
            length_bias=checked.single("lengths", range(1, MAX_WORDS + 1)),
            calibration=calibration,
            prior_shift=checked.number("prior_shift", least=-_LARGEST_ODDS, most=_LARGEST_ODDS),
            threshold=checked.number("threshold", least=0, most=1),
            prototype=prototype,
            centre=checked.single("centre", size),
            scale=checked.single("scale", size, least=1 / _LARGEST),
            curvature=curvature.astype(np.float16, copy=False),
            head_rows=None if corrects_head else checked.single("rows", 2, layout.width + 1),
        )

    def through(self, matrix: np.ndarray, shift: np.ndarray) -> "Scorer":
        """The scorer that gives, on each checkpoint layer's vectors `v`, what this gives on `v @ matrix + shift`."""
        transposed = matrix.transpose(0, 2, 1)
        bias = self.bias + self.weight[:, : self.layout.n_checkpoint] @ shift.ravel()

        # Statistics go the other way, through the inverse map.
        ridge = _TRUST_IN_IDENTITY * np.eye(self.layout.width)
        inverse = np.linalg.solve(transposed @ matrix + ridge, transposed + ridge).astype(np.float32)
        inverse_shift = -np.einsum("lo,lon->ln", shift, inverse)
        curvature = self.curvature.astype(np.float32)
        curvature[..., :-1] = map_layers(curvature[..., :-1] * self.scale, inverse) / self.scale
        return replace(
            self,
            weight=map_layers(self.weight, transposed),
            bias=bias.astype(np.float32),
            prototype=self.prototype.moved(inverse, inverse_shift, self.layout),
            centre=map_layers(self.centre, inverse, inverse_shift),
            curvature=curvature.astype(np.float16),
        )


@dataclass(frozen=True)
class _CheckedArrays:
    """Arrays from a file that anyone may have made. Each is handed out only if its shape and values are possible."""

    arrays: Mapping[str, np.ndarray]

    def take(self, name: str, *shape: int | range, least: float = -_LARGEST, most: float = _LARGEST) -> np.ndarray:
        if name not in self.arrays:
            raise ValueError(f"the array {name!r} is missing")
        array = self.arrays[name]
        sizes = [range(size, size + 1) if isinstance(size, int) else size for size in shape]
        if array.ndim != len(shape) or any(n not in size for n, size in zip(array.shape, sizes, strict=True)):
            raise ValueError(f"the array {name!r} has the wrong shape, {array.shape}")
        if array.dtype.kind != "f" or not np.isfinite(array).all():
            raise ValueError(f"the array {name!r} does not hold finite floating-point numbers")
        if array.size and not least <= float(array.min()) <= float(array.max()) <= most:
            raise ValueError(f"the array {name!r} has values outside {least:g} to {most:g}")
        return array

    def single(self, name: str, *shape: int | range, least: float = -_LARGEST, most: float = _LARGEST) -> np.ndarray:
        """In float32."""
        return self.take(name, *shape, least=least, most=most).astype(np.float32, copy=False)

    def number(self, name: str, *, least: float, most: float) -> float:
        return float(self.take(name, 1, least=least, most=most)[0])
