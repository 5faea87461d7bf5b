from dataclasses import replace

import numpy as np
from toys import shifted_embeddings

from unida import Adapter
from unida.model.arrays import unit
from unida.runs import learning


def test_a_groups_names_fit_the_images_that_are_left_in_it(monkeypatch):
    source, (target, truth) = shifted_embeddings()
    words, result = sorted(set(truth)), Adapter().fit(source, target).result_
    embeddings = unit(np.stack([target[truth == word].mean(0) for word in words]))
    monkeypatch.setattr(learning, "vocabulary", lambda spec: (words, embeddings))
    model, predictions = replace(result.model, spec="one that reads"), result.predictions
    names, new = learning.group_names(model, result.data, predictions), ~np.isin(truth, source[1])
    assert [names[group][0] for group in predictions.group[new]] == list(truth[new])

    # The first group loses its own images to a class, and keeps a stray one.
    left = replace(predictions, group=np.where(np.arange(len(truth)) == 0, "1", ""))
    assert learning.group_names(model, result.data, left)["1"][0] == truth[0] != names["1"][0]
    assert learning.group_names(result.model, result.data, predictions) == {}
