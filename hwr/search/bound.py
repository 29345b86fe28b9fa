"""The best score that the rest of the ink could get if any unit could follow any other.

A word is complete before it is searched, so one backward pass gives this for every frame. No path of a graph does
better, which lets the search try the most promising prefix first and stop as soon as it has its answers.

The loose bound lets a unit take any of its tied states at each frame. The tight one follows every context, which costs
about fifteen times as much.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hwr.arrays import BARELY_POSSIBLE, IMPOSSIBLE, Floats, Ints, kernel, offsets
from hwr.search.topology import ENTER, LEAVE, SKIP, STAY, STEP, Topology


class Junctions(NamedTuple):
    """Which groups may follow which. Empty if any may follow any.

    A value is a group's entry, then the end of the word, then each junction: the best of some earlier values.
    """

    source_start: Ints  # (junctions + 1,), into the sources
    sources: Ints
    exits: Ints  # the slots that a path may leave from,
    onward: Ints  # and the value that it goes on with


class Relaxation(NamedTuple):
    """A slot for each place in each group of chains, which takes the best weights and scores of all those chains."""

    chain_group: Ints  # (chains,)
    group_start: Ints  # (groups + 1,), into the slots
    weights: Floats  # (5, slots)
    slots: Ints  # with `states`, which states each slot takes; the first entries are slots 0, 1, 2 and so on
    states: Ints  # empty if slot i simply has state i
    junctions: Junctions


def relax(topology: Topology) -> Relaxation:
    """The loose bound: a group is a unit."""
    return _grouped(topology, topology.chain_unit, Junctions(np.zeros(1, np.uint32), *np.empty((3, 0), np.uint32)))


def keep_contexts(topology: Topology) -> Relaxation:
    """The tight bound: each chain is a group."""
    chains, edge = len(topology.chain_unit), topology.units
    numbers: dict[frozenset[int], int] = {}

    def junction(sources: Iterable[int]) -> int:
        return numbers.setdefault(frozenset(sources), chains + 1 + len(numbers))

    lefts, rights = topology.left_class.tolist(), topology.right_class.tolist()
    grids = [grid[: max(lefts[u]) + 1, : max(rights[u]) + 1] for u, grid in enumerate(topology.chain_of)]
    entering = [[junction(row) for row in grid.tolist()] for grid in grids]
    after: list[set[int]] = [set() for _ in range(chains)]
    for unit, grid in enumerate(grids):
        following: list[list[int]] = [[] for _ in grid.T]
        for right in range(edge + 1):
            following[rights[unit][right]].append(entering[right][lefts[right][unit]] if right < edge else chains)
        for column, leaving in zip(grid.T.tolist(), map(junction, following), strict=True):
            for chain in column:
                after[chain].add(leaving)
    exits = np.flatnonzero(topology.link_weights[:, LEAVE] > BARELY_POSSIBLE)
    onward = np.repeat([junction(each) for each in after], np.diff(topology.chain_start))[exits]
    tables = offsets([len(each) for each in numbers]), [value for each in numbers for value in each], exits, onward
    return _grouped(topology, np.arange(chains, dtype=np.int32), Junctions(*(np.array(t, np.uint32) for t in tables)))


def _grouped(topology: Topology, chain_group: Ints, junctions: Junctions) -> Relaxation:
    lengths = np.diff(topology.chain_start)
    longest = np.zeros(chain_group.max() + 1, np.int64)
    np.maximum.at(longest, chain_group, lengths)
    group_start = offsets(longest).astype(np.int32)
    slots = group_start[chain_group].repeat(lengths) + topology.link_position
    weights = np.full((group_start[-1], 5), IMPOSSIBLE, np.float32)
    np.maximum.at(weights, slots, topology.link_weights)
    slot, state = np.divmod(np.unique(slots * topology.states + topology.link_state), topology.states)
    order = np.argsort(np.arange(len(slot)) - np.searchsorted(slot, slot), kind="stable")
    if np.array_equal(slot, state) and len(slot) == len(weights):
        order = order[:0]
    slot, state = np.array([slot, state], np.uint32).take(order, 1)
    return Relaxation(chain_group, group_start, np.ascontiguousarray(weights.T), slot, state, junctions)


class Bounds(NamedTuple):
    """One sample's scores, (frames, states), with the backward pass over them. Any number of graphs can share it."""

    scores: Floats
    rest: Floats  # rest[t, slot] bounds the frames after t
    entry: Floats  # entry[group, t] bounds those from t on; the last row is the best, and 0 at the end of the ink

    @property
    def best(self) -> float:
        """No sequence of units scores more."""
        return float(self.entry[-1, 0])


def bounds_of(scores: Floats, relaxation: Relaxation) -> Bounds:
    scores = np.ascontiguousarray(scores, np.float32)
    return Bounds(scores, *_backward_pass(scores, *relaxation[1:-1], *relaxation.junctions))


@kernel
def _backward_pass(
    scores: Floats, group_start: Ints, weights: Floats, slots: Ints, states: Ints,
    source_start: Ints, sources: Ints, exits: Ints, onward: Ints,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Each inner loop reads few arrays, or LLVM would not vectorise it."""
    frames, groups, count = len(scores), len(group_start) - 1, weights.shape[1]
    rest, entry = np.empty((frames, count), np.float32), np.empty((groups + 1, frames + 1), np.float32)
    ahead = np.empty(count + 2, np.float32)  # as rest, with the score of the frame itself
    values = np.empty(groups + len(source_start), np.float32)
    for slot in range(count + 2):
        ahead[slot] = IMPOSSIBLE
    for group in range(groups):
        values[group] = entry[group, frames] = IMPOSSIBLE
    best = values[groups] = entry[groups, frames] = np.float32(0)
    for back in range(frames):
        t = np.uint32(frames - 1 - back)
        for slot in range(count):
            rest[t, slot] = max(weights[STAY, slot] + ahead[slot], weights[STEP, slot] + ahead[slot + 1])
        anywhere = IMPOSSIBLE if len(exits) else best
        for slot in range(count):
            value = max(weights[SKIP, slot] + ahead[slot + 2], weights[LEAVE, slot] + anywhere)
            rest[t, slot] = max(max(rest[t, slot], IMPOSSIBLE), value)
        for junction in range(len(source_start) - 1):
            value, at = IMPOSSIBLE, source_start[junction]
            while at < source_start[junction + 1]:
                value, at = max(value, values[sources[at]]), np.uint32(at + 1)
            values[groups + 1 + junction] = value
        for k in range(len(exits)):
            rest[t, exits[k]] = max(rest[t, exits[k]], weights[LEAVE, exits[k]] + values[onward[k]])
        if len(states):
            for slot in range(count):
                ahead[slot] = scores[t, states[slot]]
            for k in range(len(states) - count):
                ahead[slots[count + k]] = max(ahead[slots[count + k]], scores[t, states[count + k]])
            for slot in range(count):
                ahead[slot] += rest[t, slot]
        else:
            for slot in range(count):
                ahead[slot] = rest[t, slot] + scores[t, slot]
        best = values[groups] = IMPOSSIBLE
        for group in range(groups):
            first = np.uint32(group_start[group])
            second = np.uint32(min(group_start[group] + 1, group_start[group + 1] - 1))
            value = max(weights[ENTER, first] + ahead[first], weights[ENTER, second] + ahead[second])
            values[group] = entry[group, t] = value
            best = max(best, value)
        entry[groups, t] = best
    return rest, entry
