"""The best score that the rest of the ink could get if any unit could follow any other.

A word is complete before it is searched, so one backward pass gives this for every frame. No path of a graph does
better, which lets the search try the most promising prefix first and stop as soon as it has its answers.
"""

from typing import NamedTuple

import numpy as np

from hwr.arrays import IMPOSSIBLE, Floats, Ints, kernel, offsets
from hwr.search.topology import ENTER, LEAVE, SKIP, STAY, STEP, Topology


class Relaxation(NamedTuple):
    """A slot for each place in each unit, which takes the best weights and scores of all that unit's chains."""

    unit_start: Ints  # (units + 1,), into the slots
    weights: Floats  # (5, slots)
    slot_start: Ints  # (slots + 1,), into `states`; empty if slot i simply has state i
    states: Ints


def relax(topology: Topology) -> Relaxation:
    lengths = np.diff(topology.chain_start)
    longest = np.zeros(topology.units, np.int64)
    np.maximum.at(longest, topology.chain_unit, lengths)
    unit_start = offsets(longest).astype(np.int32)
    slots = unit_start[topology.chain_unit].repeat(lengths) + topology.link_position
    weights = np.full((unit_start[-1], 5), IMPOSSIBLE, np.float32)
    np.maximum.at(weights, slots, topology.link_weights)
    slot, state = np.divmod(np.unique(slots * topology.states + topology.link_state), topology.states)
    slot_start = (
        np.empty(0) if np.array_equal(slot, state) and len(slot) == len(weights) else offsets(np.bincount(slot))
    )
    return Relaxation(unit_start, np.ascontiguousarray(weights.T), slot_start.astype(np.int32), state.astype(np.uint32))


@kernel
def backward_pass(
    scores: Floats, unit_start: Ints, weights: Floats, slot_start: Ints, states: Ints
) -> tuple[Floats, Floats]:
    """rest[t, slot] bounds the frames after t. entry[unit, t] bounds those from t on, for a unit that begins at t.

    The row of `entry` after the last unit's is the best of them all; at t = frames it is 0, for a path may end there.
    """
    frames, units, slots = len(scores), len(unit_start) - 1, weights.shape[1]
    rest, entry = np.empty((frames, slots), np.float32), np.empty((units + 1, frames + 1), np.float32)
    ahead = np.empty(slots + 2, np.float32)  # as rest, with the score of the frame itself
    for slot in range(slots + 2):
        ahead[slot] = IMPOSSIBLE
    for unit in range(units):
        entry[unit, frames] = IMPOSSIBLE
    enter, stay, step, skip, leave = weights[ENTER], weights[STAY], weights[STEP], weights[SKIP], weights[LEAVE]
    best = entry[units, frames] = np.float32(0)
    for t in range(frames - 1, -1, -1):
        row, here = scores[t], rest[t]
        for slot in range(slots):
            within = max(stay[slot] + ahead[slot], step[slot] + ahead[slot + 1])
            here[slot] = max(max(within, skip[slot] + ahead[slot + 2]), max(leave[slot] + best, IMPOSSIBLE))
        if len(slot_start):
            for slot in range(slots):
                top = IMPOSSIBLE
                k = np.uint32(slot_start[slot])
                while k < slot_start[slot + 1]:
                    top = max(top, row[states[k]])
                    k += np.uint32(1)
                ahead[slot] = here[slot] + top
        else:
            for slot in range(slots):
                ahead[slot] = here[slot] + row[slot]
        best = IMPOSSIBLE
        for unit in range(units):
            first = np.uint32(unit_start[unit])
            second = np.uint32(min(unit_start[unit] + 1, unit_start[unit + 1] - 1))
            value = max(enter[first] + ahead[first], enter[second] + ahead[second])
            entry[unit, t] = value
            best = max(best, value)
        entry[units, t] = best
    return rest, entry
