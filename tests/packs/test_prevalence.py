import numpy as np
import pytest

from evertag.packs.calibration import shift_odds, sigmoid
from evertag.packs.fitting.prevalence import Finds, estimate


def draw(rng, n_mentions, n_lookalikes):
    """The scores of a text's real mentions, and of other words that resemble them, whose tail is the assumed one."""
    return sigmoid(rng.normal(1.2, 1.2, n_mentions)), sigmoid(-2.2 + rng.exponential(1 / 0.6, n_lookalikes))


def estimated(n_mentions, n_lookalikes, n_marked=300, usual_threshold=0.3, **options):
    rng = np.random.default_rng(0)
    right, wrong = draw(rng, n_marked, n_marked // 10)
    real, false = draw(rng, n_mentions, n_lookalikes)
    held_out = np.append(right, wrong)
    finds = Finds(
        held_out=held_out, right=np.arange(len(held_out)) < n_marked, n_marked=n_marked, plain=np.append(real, false)
    )
    return estimate(finds, usual_threshold, **options), real, false


def f1(real, false, threshold):
    n_right = (real >= threshold).sum()
    return 200 * n_right / (n_right + (false >= threshold).sum() + len(real))


@pytest.mark.parametrize("n_lookalikes", [100, 300, 1000])
def test_the_threshold_is_near_the_best_and_the_precision_near_the_true_one(n_lookalikes):
    """With many more lookalikes than these, most of the surest finds are false, and the precision is overstated."""
    result, real, false = estimated(300, n_lookalikes)
    kept = np.append(real, false)[np.append(real, false) >= result.threshold]
    assert f1(real, false, result.threshold) > max(f1(real, false, t) for t in np.arange(0.1, 0.9, 0.02)) - 3
    assert result.precision == pytest.approx((real >= result.threshold).sum() / len(kept), abs=0.1)
    assert shift_odds(kept, result.prior_shift).mean() == pytest.approx(result.precision, abs=0.02)


def test_a_rarer_type_gets_a_higher_threshold():
    assert estimated(300, 3000)[0].threshold > estimated(300, 100)[0].threshold + 0.15


def test_hard_examples_can_only_make_a_type_stricter():
    assert estimated(300, 100, usual_threshold=0.5)[0].threshold < 0.4
    cautious = estimated(300, 100, usual_threshold=0.5, hard_examples=True)[0]
    assert cautious.threshold == 0.5 and cautious.prior_shift <= 0
    assert estimated(300, 3000, hard_examples=True)[0] == estimated(300, 3000)[0]


def test_text_with_no_find_leaves_the_usual_threshold():
    result = estimated(0, 0)[0]
    assert (result.threshold, result.prior_shift, result.n_found) == (0.3, 0, 0)


def test_folds_that_find_too_little_say_nothing():
    finds = Finds(held_out=np.array([0.5]), right=np.array([True]), n_marked=20, plain=np.array([0.5]))
    assert estimate(finds, 0.3) is None
