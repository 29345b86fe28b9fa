"""Decision trees that tie the states of units in left and right context."""

import heapq
from dataclasses import dataclass
from itertools import count

import numpy as np

from hwr.arrays import Bools, Floats, Ints, offsets

LEFT, RIGHT = 0, 1


@dataclass(frozen=True)
class ContextSums:
    """For each untied state and pair of neighbours that was seen: the sums of values, of squares, and of frames."""

    state: Ints  # (n,)
    context: Ints  # (n, 2)
    sums: Floats  # (n, 2 * width + 1)


@dataclass(frozen=True)
class _Leaf:
    state: int
    members: Bools  # (2, units + 1): the left and the right neighbours that lead here, seen or not
    rows: Ints


def likelihood(sums: Floats, variance_floor: float) -> Floats:
    """The log likelihood of frames under their own Gaussian, less what all frames share."""
    width, frames = sums.shape[-1] // 2, sums[..., -1]
    moments = sums[..., :-1] / np.maximum(frames, 1e-10)[..., None]
    variances = moments[..., width:] - moments[..., :width] ** 2
    floored = np.maximum(variances, variance_floor)
    return np.asarray(-frames * (np.log(floored) + variances / floored).sum(-1) / 2)


def find_questions(sums: Floats, variance_floor: float) -> Bools:
    """Sets of units that are alike: every cluster met while merging them bottom up. (questions, units + 1)

    The edge of the word is a question of its own, and also goes with each set.
    """
    units = len(sums)
    sums, members = sums.copy(), np.eye(units, units + 1, dtype=bool)
    questions = [np.arange(units + 1) == units, *members.copy()]
    alone = likelihood(sums, variance_floor)
    losses = np.stack([alone[i] + alone - likelihood(sums[i] + sums, variance_floor) for i in range(units)])
    np.fill_diagonal(losses, np.inf)
    for _ in range(units - 2):
        keep, drop = np.unravel_index(losses.argmin(), losses.shape)
        sums[keep] += sums[drop]
        members[keep] |= members[drop]
        questions.append(members[keep].copy())
        losses[drop] = losses[:, drop] = np.inf
        alone[keep] = likelihood(sums[keep], variance_floor)
        merged = alone[keep] + alone - likelihood(sums[keep] + sums, variance_floor)
        losses[keep] = losses[:, keep] = np.where(np.isinf(losses[keep]), np.inf, merged)
    return np.array(questions + [question | questions[0] for question in questions[1:]])


def tie(seen: ContextSums, sizes: Ints, most: int, min_frames: int, variance_floor: float) -> list[Ints]:
    """Split the untied states, best gain first. Returns each unit's table of tied states, as hmm_topology takes it."""
    starts, contexts = offsets(sizes), len(sizes) + 1
    by_state = np.zeros((starts[-1], seen.sums.shape[1]))
    np.add.at(by_state, seen.state, seen.sums)
    # A left neighbour matters by how it ends, and a right one by how it begins.
    questions = [find_questions(by_state[edge], variance_floor) for edge in (starts[1:] - 1, starts[:-1])]

    def best_split(leaf: _Leaf) -> tuple[float, int, Bools]:
        best, total = (0.0, LEFT, questions[LEFT][0]), seen.sums[leaf.rows].sum(0)
        for side in (LEFT, RIGHT):
            yes = questions[side][:, seen.context[leaf.rows, side]] @ seen.sums[leaf.rows]
            gains = likelihood(yes, variance_floor) + likelihood(total - yes, variance_floor)
            gains -= likelihood(total, variance_floor)
            gains[np.minimum(yes[:, -1], total[-1] - yes[:, -1]) < min_frames] = 0
            if gains.max() > best[0]:
                best = (gains.max(), side, questions[side][gains.argmax()])
        return best

    heap: list[tuple[float, int, int, Bools, _Leaf]] = []
    serial = count()

    def add(leaf: _Leaf) -> None:
        gain, side, question = best_split(leaf)
        heapq.heappush(heap, (-gain, next(serial), side, question, leaf))

    for state in range(starts[-1]):
        add(_Leaf(state, np.ones((2, contexts), bool), np.flatnonzero(seen.state == state)))
    while len(heap) < most and heap[0][0] < 0:
        _, _, side, question, leaf = heapq.heappop(heap)
        for answer in (question, ~question):
            members = leaf.members.copy()
            members[side] &= answer
            add(_Leaf(leaf.state, members, leaf.rows[answer[seen.context[leaf.rows, side]]]))
    tables: list[Ints] = [np.zeros((contexts, contexts, size), np.int32) for size in sizes]
    for tied, leaf in enumerate(sorted((entry[-1] for entry in heap), key=lambda leaf: leaf.state)):
        unit = int(np.searchsorted(starts, leaf.state, "right")) - 1
        tables[unit][:, :, leaf.state - starts[unit]][np.ix_(*leaf.members)] = tied
    return tables
