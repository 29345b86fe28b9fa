"""Estimating and splitting Gaussian mixtures."""

from dataclasses import replace

import numpy as np

from hwr.arrays import Floats
from hwr.models.gmm import Gmm

MIN_OCCUPANCY = 4.0  # a Gaussian with fewer frames keeps its mean and variance
FRAMES_A_GAUSSIAN = 40  # a state is split no further than this allows
SPLIT_DISTANCE = 0.2  # standard deviations


def flat_gmm(centre: Floats, spread: Floats, states: int) -> Gmm:
    """Every state has the one Gaussian of all the data."""
    ones = np.ones((states, 1, len(centre)), np.float32)
    return Gmm(centre.astype(np.float32), spread.astype(np.float32), ones[:, :, 0], 0 * ones, ones)


def reestimate(gmm: Gmm, sums: Floats, variance_floor: float) -> Gmm:
    """The maximum-likelihood update from the sums that Gmm.accumulate gathers."""
    width, occupancy = len(gmm.centre), sums[:, :, -1]
    moments = sums[:, :, :-1] / np.maximum(occupancy, 1e-10)[:, :, None]
    means = moments[:, :, :width]
    variances = np.maximum(moments[:, :, width:] - means**2, variance_floor)
    enough = (occupancy >= MIN_OCCUPANCY)[:, :, None]
    weights = occupancy + 1e-3 * gmm.weights + 1e-6 * (gmm.weights > 0)  # a state with no frames keeps its weights
    return replace(
        gmm,
        weights=(weights / weights.sum(1, keepdims=True)).astype(np.float32),
        means=np.where(enough, means, gmm.means).astype(np.float32),
        variances=np.where(enough, variances, gmm.variances).astype(np.float32),
    )


def mix_up(gmm: Gmm, frames: Floats, gaussians: int, random: np.random.Generator) -> Gmm:
    """Split each state's heaviest Gaussians until it has `gaussians`, or as many as its `frames` support."""
    if (more := gaussians - gmm.weights.shape[1]) <= 0:
        return gmm
    weights = np.pad(gmm.weights, ((0, 0), (0, more)))
    means, variances = (np.pad(each, ((0, 0), (0, more), (0, 0)), "edge") for each in (gmm.means, gmm.variances))
    wanted = np.minimum(gaussians, frames // FRAMES_A_GAUSSIAN)
    while len(states := np.flatnonzero((counts := (weights > 0).sum(1)) < wanted)):
        old, new = weights[states].argmax(1), counts[states]
        shift = SPLIT_DISTANCE * np.sqrt(variances[states, old]) * random.normal(size=(len(states), means.shape[2]))
        weights[states, old] /= 2
        weights[states, new], variances[states, new] = weights[states, old], variances[states, old]
        means[states, new] = means[states, old] + shift
        means[states, old] -= shift
    return replace(gmm, weights=weights, means=means, variances=variances)
