"""A paired t-test over seeds, as an interval.

Student's t is integrated here because the tables must be written without any optional library, SciPy included.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

_LEVEL = 0.95  # as the table's note says
_ROUNDING = 0.01  # of the recorded figures: differences that agree to this are not known to agree better
_GRID = 100_000  # points of the integral, which make it exact to more digits than are shown


@dataclass(frozen=True)
class Difference:
    """A mean difference between two methods, with its confidence interval."""

    mean: float
    low: float
    high: float

    @property
    def supported(self) -> bool:
        return self.low > 0 or self.high < 0

    def __str__(self) -> str:
        text = f"{self.mean:+.2f} ({self.low:+.2f} to {self.high:+.2f})"
        return f"{text} †" if self.supported else text


def paired(differences: Sequence[float]) -> Difference:
    """From two or more differences, one for each seed."""
    n = len(differences)
    mean = fmean(differences)
    reach = critical_t(n - 1) * max(stdev(differences), _ROUNDING) / math.sqrt(n)
    return Difference(mean, mean - reach, mean + reach)


def critical_t(freedom: int) -> float:
    """Two-sided. With `t = sqrt(freedom) * tan(a)`, the angle `a` has a density of `cos(a) ** (freedom - 1)`."""
    edges = np.linspace(0, math.pi / 2, _GRID + 1)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(_LEVEL * mass[-1], mass, edges[1:]))
