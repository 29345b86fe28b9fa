"""Lattice-free MMI: raise the transcript's share of the sum over all sequences of units.

Frame by frame, a network never learns which of its errors cost a word. Here the error at each frame is the difference
between two occupancies, that of a free loop of units and that of the transcript. Both run on the search's slots, which
pool the tied variants of a state, because a loop over every context would be a hundred times larger.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from hwr.arrays import Floats, Ints, kernel
from hwr.models.model import Model
from hwr.search.topology import ENTER, LEAVE, SKIP, STAY, STEP

SCORE_SCALE = 0.25  # neighbouring frames say much the same, so their scores count for less than the transitions
NEXT_UNIT = 0.05  # the loop's weight for each further unit


class Mmi:
    def __init__(self, model: Model, stride: int) -> None:
        relaxation = model.relaxation
        self.stride, self.unit_start = stride, relaxation.group_start
        self.weights = np.exp(relaxation.weights.astype(np.float64))
        self.weights[STAY:] /= self.weights[STAY:].sum(0)
        self.slots = np.arange(self.weights.shape[1])
        self.slot_of = torch.arange(model.states)
        self.slot_of[relaxation.states.astype(np.int64)] = torch.from_numpy(relaxation.slots.astype(np.int64))

    def loss(
        self, log_posteriors: Tensor, log_priors: Tensor, starts: Sequence[int], transcripts: Sequence[Ints]
    ) -> Tensor:
        """The loss a frame, up to a constant. Sample i has rows starts[i] to starts[i + 1], of `stride` frames each."""
        scores = self._pooled(log_posteriors) - self._pooled(log_priors[None])
        likelihoods = (SCORE_SCALE * scores.detach()).exp().cpu().numpy()
        errors, total = np.zeros_like(likelihoods), 0.0
        for (start, end), units in zip(pairwise(starts), transcripts, strict=True):
            rows, out = likelihoods[start:end], errors[start:end]
            right = occupancy(rows, self.stride, *self.chain(units), 0.0, -1.0, out)
            if right > -1e9:  # a distorted copy can be too short for its transcript
                total += occupancy(rows, self.stride, self.slots, self.weights, NEXT_UNIT, 1.0, out) - right
        slope = (scores * torch.from_numpy(errors).to(scores.device)).sum()
        return (slope - slope.detach() + total / SCORE_SCALE) / (self.stride * len(scores))

    def chain(self, units: Ints) -> tuple[Ints, Floats]:
        """The slots of a transcript, and their weights as those of one long unit."""
        slots = np.concatenate([self.slots[self.unit_start[unit] : self.unit_start[unit + 1]] for unit in units])
        sizes = self.unit_start[units + 1] - self.unit_start[units]
        last, weights = np.cumsum(sizes) - 1, self.weights.take(slots, 1)
        weights[STEP, last[:-1]] = weights[LEAVE, last[:-1]]
        before_last = last[:-1][sizes[:-1] > 1] - 1
        weights[SKIP, before_last] = weights[LEAVE, before_last]
        weights[ENTER, 1:] = weights[LEAVE, : len(slots) - sizes[-1]] = 0
        return slots, weights

    def _pooled(self, logs: Tensor) -> Tensor:
        pooled = logs.new_full((len(logs), len(self.slots)), 1e-12)
        return pooled.index_add(1, self.slot_of.to(logs.device), logs.exp()).log()


@kernel
def occupancy(
    likelihoods: Floats, stride: int, slots: Ints, weights: Floats, loop: float, sign: float, out: Floats
) -> float:
    """Forward-backward over slots in a row, in probabilities that are rescaled at each frame, which vectorises.

    Adds `sign` times each slot's occupancy to `out`, and returns the log of the sum over paths (-1e9 for none).
    A path that leaves may enter again with weight `loop`.
    """
    frames, n = stride * len(likelihoods), len(slots)
    enter, stay, step, skip, leave = weights[ENTER], weights[STAY], weights[STEP], weights[SKIP], weights[LEAVE]
    emit, forward = np.empty((len(likelihoods), n)), np.empty((frames, n))
    for row in range(len(likelihoods)):
        for s in range(n):
            emit[row, s] = likelihoods[row, np.uint32(slots[s])]
    stayed, stepped, skipped = np.zeros(n), np.zeros(n + 1), np.zeros(n + 2)
    entering, leaving, log_total = 1.0, 0.0, 0.0
    for t in range(frames):
        alpha, emitted, mass, leaving = forward[t], emit[t // stride], 0.0, 0.0
        for s in range(n):
            alpha[s] = (stayed[s] + stepped[s] + skipped[s] + entering * enter[s]) * emitted[s]
            mass += alpha[s]
            leaving += alpha[s] * leave[s]
        if mass < 1e-250:
            return -1e9
        for s in range(n):
            share = alpha[s] / mass
            stayed[s], stepped[s + 1], skipped[s + 2] = share * stay[s], share * step[s], share * skip[s]
        log_total, leaving = log_total + np.log(mass), leaving / mass
        entering = leaving * loop
    if leaving < 1e-200:
        return -1e9
    ahead, beta, gamma, onward = np.zeros(n + 2), np.zeros(n), np.zeros(n), 1.0
    for t in range(frames - 1, -1, -1):
        alpha, emitted, mass, both = forward[t], emit[t // stride], 1e-300, 1e-300
        for s in range(n):
            beta[s] = stay[s] * ahead[s] + step[s] * ahead[s + 1] + skip[s] * ahead[s + 2] + onward * leave[s]
            mass += beta[s]
            both += beta[s] * alpha[s]
        onward = 0.0
        for s in range(n):
            gamma[s] += beta[s] * alpha[s] / both
            ahead[s] = beta[s] * emitted[s] / mass
            onward += loop * ahead[s] * enter[s]
        for s in range(0 if t % stride else n):
            out[t // stride, np.uint32(slots[s])] += sign * gamma[s] if gamma[s] > 1e-12 else 0.0
            gamma[s] = 0.0
    return float(log_total + np.log(leaving))
