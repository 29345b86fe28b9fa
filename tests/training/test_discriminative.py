from itertools import product

import numpy as np
import pytest
import torch

from hwr.models.model import Model
from hwr.search.graph import transcript_graph, unit_loop
from hwr.search.topology import untied_topology
from hwr.search.trellis import path_sums, unroll
from hwr.text.units import Units
from hwr.training.discriminative import NEXT_UNIT, SCORE_SCALE, Mmi


@pytest.mark.parametrize(("stride", "skips"), list(product([1, 2], [False, True])))
def test_the_loss_is_the_ratio_of_path_sums_and_its_gradient_is_its_slope(stride, skips):
    topology, word = untied_topology([3, 1, 2], skips), np.array([0, 1, 2, 1], np.int32)
    mmi = Mmi(Model("dnn", Units(tuple("abc")), topology, None, 1, None), stride)
    scores = torch.tensor(np.random.default_rng(0).normal(0, 2, (9, 6)), requires_grad=True)

    def loss(scores):
        return mmi.loss(scores, torch.zeros(6, dtype=torch.float64), [0, 9], [word])

    frames = SCORE_SCALE * scores.detach().numpy().astype(np.float32).repeat(stride, 0)
    every = path_sums(unroll(unit_loop(topology, np.log(NEXT_UNIT)), topology), frames, 1)[0] - np.log(NEXT_UNIT)
    right = path_sums(unroll(transcript_graph(topology, word), topology), frames, 1)[0]
    assert loss(scores).item() == pytest.approx((every - right) / SCORE_SCALE / len(frames), abs=1e-4)
    assert torch.autograd.gradcheck(loss, scores)
