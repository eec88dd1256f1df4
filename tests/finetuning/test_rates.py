import pytest
import tiny
import torch

import evertag

BRIEF = {"epochs": 1, "holdout": 0, "max_drop": 100}


def weights(folder, method, **settings):
    tagger = evertag.load(folder).learn(tiny.corpus(["DRUG"], n=8), method=method, **BRIEF, **settings)
    return torch.cat([parameter.flatten() for parameter in tagger._model.network.parameters()])


@pytest.mark.parametrize(("method", "usual", "other"), [("pof", 0.2, 1), ("pof-no-ofkd", 0.2, 1), ("rdp", 1, 0.2)])
def test_only_pof_trains_a_model_with_types_at_a_fifth_of_the_rates(first_model, method, usual, other):
    by_default = weights(first_model, method)
    assert torch.equal(by_default, weights(first_model, method, later_rate_factor=usual))
    assert not torch.equal(by_default, weights(first_model, method, later_rate_factor=other))


@pytest.mark.parametrize("rate", ["learning_rate", "head_rate"])
def test_a_rate_that_is_given_is_used_as_it_is(first_model, rate):
    given = {rate: 1e-3}
    assert torch.equal(weights(first_model, "pof", **given), weights(first_model, "pof", later_rate_factor=1, **given))


def test_a_bare_encoders_first_step_has_the_full_rates(bare_encoder):
    assert torch.equal(weights(bare_encoder, "pof"), weights(bare_encoder, "pof", later_rate_factor=1))
