import numpy as np
import tiny

import evertag
from evertag.finetuning.examples import Examples
from evertag.rescoring.discriminant import span_vectors


def true_means(model, documents):
    """What the statistics would be if the old data were still there."""
    examples = Examples.of(documents, model.splitter, model.manifest.types)
    firsts, stops, types = examples.spans.T
    words = model.predictor().words(examples.sentences, model.finder.hidden_layers())
    vectors = span_vectors(words.vectors, words.edges, firsts, stops)
    return np.stack([vectors[types == i].mean(0) for i in (0, 1)])


def test_prototypes_stay_exact_on_a_frozen_trunk_and_follow_one_that_trains(bare_encoder):
    old_data = tiny.corpus(["CITY", "PERSON"])
    first = evertag.load(bare_encoder).learn(old_data, method="span-rescoring", epochs=2)
    before, new_data = first._model.memory.spans.mean, tiny.corpus(["DRUG"], seed=1)

    frozen = first.learn(new_data, method="span-rescoring", epochs=1)._model
    np.testing.assert_allclose(frozen.memory.spans.mean[:2], true_means(frozen, old_data), atol=1e-4)

    whole = first.learn(new_data, method="span-rescoring", epochs=3, train_layers="all", learning_rate=3e-3)._model
    truth = true_means(whole, old_data)
    assert np.linalg.norm(whole.memory.spans.mean[:2] - truth) < 0.5 * np.linalg.norm(before - truth)
