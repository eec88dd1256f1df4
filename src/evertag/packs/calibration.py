"""From a CRF's marginals to probabilities that hold on new text."""

from dataclasses import dataclass

import numpy as np

from evertag.packs.lattice import NEGLIGIBLE

_SUREST = 1 - 1e-6  # float32 tells no higher marginal from 1
_SLOPE, _SHIFT, _LIFT, _FEW = 0.7, 0.0, 1.0, 60
_SPREAD = np.array([0.15, 0.5])  # how far one type's slope and shift are expected to lie from the usual ones
_LEAST_SLOPE = 0.2
_NEWTON_STEPS = 12


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


def log_odds(chances: np.ndarray | float) -> np.ndarray:
    bounded = np.clip(np.asarray(chances, np.float64), NEGLIGIBLE, _SUREST)
    return np.log(bounded / (1 - bounded))


@dataclass(frozen=True)
class Calibration:
    """A straight line between log-odds."""

    slope: float = 1.0
    shift: float = 0.0

    @classmethod
    def usual(cls, n_mentions: int) -> "Calibration":
        """What is expected before any check. A scorer fitted on few mentions doubts all that is unlike them."""
        return cls(_SLOPE, _SHIFT + _LIFT * float(np.log1p(_FEW / max(n_mentions, 1))))

    def odds(self, marginals: np.ndarray) -> np.ndarray:
        return self.slope * log_odds(marginals) + self.shift

    def least_marginal(self, chance: float) -> float:
        """A little under the marginal that has this probability."""
        return max(NEGLIGIBLE, 0.99 * float(sigmoid((log_odds(chance) - self.shift) / self.slope)))

    def regrown(self, before: int, after: int) -> "Calibration":
        """For a scorer like this one's that was fitted on `after` mentions in place of `before`."""
        return Calibration(self.slope, self.shift + self.usual(after).shift - self.usual(before).shift)

    def checked(self, marginals: np.ndarray, right: np.ndarray, firmness: float = 1.0) -> "Calibration":
        """Platt scaling on held-out spans, with this calibration as its prior."""
        inputs = np.stack([log_odds(marginals), np.ones(len(marginals))], axis=1)
        prior, precision = np.array([self.slope, self.shift]), np.diag(firmness / _SPREAD**2)
        line = prior.copy()
        for _ in range(_NEWTON_STEPS):
            p = sigmoid(inputs @ line)
            gradient = inputs.T @ (p - right) + precision @ (line - prior)
            step = np.linalg.solve((inputs.T * (p * (1 - p))) @ inputs + precision, gradient)
            line -= step / max(1, np.abs(step / _SPREAD).max())  # whole steps overshoot where `p` saturates
        return Calibration(max(float(line[0]), _LEAST_SLOPE), float(line[1]))
