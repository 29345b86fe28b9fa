"""Forced alignment: which state of its transcript each frame belongs to."""

import numpy as np

from hwr.arrays import BARELY_POSSIBLE, Floats, Ints, kernel
from hwr.models.gmm import Gmm
from hwr.models.model import Model
from hwr.search.graph import transcript_graph
from hwr.search.topology import Topology
from hwr.search.trellis import Trellis, best_path, unroll

MARGINS = (5, 15, 60)  # frames that a boundary may move from the guess, at each try before all frames are open


def transcript_trellis(topology: Topology, units: Ints) -> Trellis:
    return unroll(transcript_graph(topology, units), topology)


def align(model: Model, trellis: Trellis, features: Floats) -> Ints | None:
    """The trellis's cell at each frame; None if the ink is too short for the transcript."""
    if isinstance(model.scorer, Gmm) and features.shape[1] == model.width:
        return align_gmm(model.scorer, trellis, model.scorer.expand(features))
    return align_scores(trellis, model.scores(features))


def align_scores(trellis: Trellis, scores: Floats) -> Ints | None:
    return best_path(trellis, scores.take(trellis.state, 1))[1]


def align_gmm(gmm: Gmm, trellis: Trellis, expanded: Floats, guess: Ints | None = None) -> Ints | None:
    """Mixtures are dear, so only cells near a guess are scored; a path that touches the band's edge is tried again.

    The guess is an earlier path, or else that of one Gaussian a state.
    """
    if guess is None or gmm.weights.shape[1] == 1:
        coefficients, constants, _ = gmm.collapsed.linear
        guess = best_path(trellis, expanded @ coefficients[trellis.state, 0].T + constants[trellis.state, 0])[1]
        if guess is None or gmm.weights.shape[1] == 1:
            return guess
    for margin in (*MARGINS, len(expanded)):
        scores = gmm.band_scores(expanded, trellis.state, guess, margin)
        path = best_path(trellis, scores)[1]
        if path is not None and not _touches_edge(scores, path):
            break
        guess = guess if path is None else path
    return path


@kernel
def _touches_edge(scores: Floats, path: Ints) -> bool:
    touches = False
    for t in range(len(path)):
        below, above = np.uint32(max(path[t] - 1, 0)), np.uint32(min(path[t] + 1, scores.shape[1] - 1))
        touches |= min(scores[t, below], scores[t, above]) < BARELY_POSSIBLE
    return touches
