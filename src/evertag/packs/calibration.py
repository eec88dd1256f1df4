"""From a CRF's marginals to probabilities that hold on new text."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from evertag.packs.lattice import NEGLIGIBLE

_SUREST = 1 - 1e-6  # float32 tells no higher marginal from 1

# The usual calibration, which was chosen on dev sets.
_LOW_SLOPE = 0.9
_HIGH_SLOPE = 0.5
_SHIFT = 0.1
_LIFT = 0.9  # of the log-odds of a type with few mentions, whose scorer doubts all that is unlike them
_FEW = 60  # mentions, at which that lift and the threshold are half-way to their limits
_FEWEST = 10  # mentions; a further lift for fewer would let ordinary words through
_THRESHOLD_FOR_NONE = 0.21  # F1 is highest at a threshold of half that F1, which grows with the data
_THRESHOLD_FOR_MANY = 0.35

_SPREAD = np.array([0.02, 0.25, 0.5])  # how far one type's three numbers are expected to lie from the usual ones
_TRUST = 0.5  # in held-out sentences, since an annotated file is denser in its types than the text that gets tagged
_HOPELESS = 0.1  # spans that are less likely than this are many, and would outvote those near a threshold
_LEAST_SLOPE = 0.2  # so that a few odd spans cannot make all scores alike
_NEWTON_STEPS = 12  # three numbers settle in fewer


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


def log_odds(chances: np.ndarray | float) -> np.ndarray:
    bounded = np.clip(np.asarray(chances, np.float64), NEGLIGIBLE, _SUREST)
    return np.log(bounded / (1 - bounded))


def shift_odds(chances: np.ndarray | float, by: float) -> np.ndarray:
    """The probabilities whose log-odds are higher by `by`."""
    return sigmoid(log_odds(chances) + by)


def beta_terms(marginals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two parts of the log-odds: one that falls towards 0, and one that rises towards 1."""
    bounded = np.clip(marginals.astype(np.float64), NEGLIGIBLE, _SUREST)
    return np.log(bounded), -np.log(1 - bounded)


def usual_threshold(n_mentions: int) -> float:
    """The threshold of a type for which there is no plain text."""
    rise = (_THRESHOLD_FOR_MANY - _THRESHOLD_FOR_NONE) * n_mentions / (n_mentions + _FEW)
    return round(_THRESHOLD_FOR_NONE + rise, 2)


@dataclass(frozen=True)
class Calibration:
    """Beta calibration: log-odds have one slope where they are low, and another where they are high.

    The second is the flatter, because annotators disagree even about the clearest mentions.
    """

    low: float = 1.0
    high: float = 1.0
    shift: float = 0.0

    @classmethod
    def usual(cls, n_mentions: int) -> "Calibration":
        """What is expected before any check."""
        lift = _LIFT * float(np.log1p(_FEW / max(n_mentions, _FEWEST)))
        return cls(low=_LOW_SLOPE, high=_HIGH_SLOPE, shift=_SHIFT + lift)

    def odds(self, marginals: np.ndarray) -> np.ndarray:
        falling, rising = beta_terms(marginals)
        return self.low * falling + self.high * rising + self.shift

    def least_marginal(self, chance: float) -> float:
        """No marginal under this has that probability."""
        bound = (float(log_odds(chance)) - self.shift - self.high * np.log(2)) / self.low  # holds below a half
        return max(NEGLIGIBLE, 0.5 * float(np.exp(min(bound + np.log(2), 0))))

    def resize(self, before: int, after: int) -> "Calibration":
        """For a scorer like this one's that was fitted on `after` mentions in place of `before`."""
        return replace(self, shift=self.shift + self.usual(after).shift - self.usual(before).shift)

    def refit(self, marginals: np.ndarray, right: np.ndarray, share: float = 1.0) -> "Calibration":
        """Move towards what fits these held-out spans, which are `share` of all the evidence so far."""
        near = sigmoid(self.odds(marginals)) > _HOPELESS
        inputs = np.stack([*beta_terms(marginals[near]), np.ones(near.sum())], axis=1)
        prior = np.array(astuple(self))
        fitted = _regress(inputs, right[near], prior)
        low, high, shift = (prior + _TRUST * share * (fitted - prior)).tolist()
        return Calibration(low=max(low, _LEAST_SLOPE), high=max(high, _LEAST_SLOPE), shift=shift)


def _regress(inputs: np.ndarray, right: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Logistic regression with a normal prior, by Newton's method."""
    precision = np.diag(_SPREAD**-2)
    fitted = prior.copy()
    for _ in range(_NEWTON_STEPS):
        p = sigmoid(inputs @ fitted)
        gradient = inputs.T @ (p - right) + precision @ (fitted - prior)
        hessian = (inputs.T * (p * (1 - p))) @ inputs + precision
        step = np.linalg.solve(hessian, gradient)
        fitted -= step / max(1, np.abs(step / _SPREAD).max())  # whole steps overshoot where `p` saturates
    return fitted
