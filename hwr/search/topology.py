"""How a unit, between two others, unfolds into states. HMMs, tied or not, and CTC are all topologies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwr.arrays import IMPOSSIBLE, Floats, Ints, offsets

ENTER, STAY, STEP, SKIP, LEAVE = range(5)


class Topology(NamedTuple):
    """A unit in context is a left-to-right chain of links, each emitting one state (a column of the scores).

    In a context, the number after the last unit stands for the edge of the word.
    """

    left_class: Ints  # (units, units + 1): which left neighbours a unit tells apart
    right_class: Ints
    chain_of: Ints  # (units, left classes, right classes)
    chain_unit: Ints  # (chains,)
    chain_start: Ints  # (chains + 1,), into the links
    link_state: Ints  # (links,)
    link_weights: Floats  # (links, 5): the log weights of ENTER, STAY, STEP, SKIP and LEAVE

    @property
    def units(self) -> int:
        return len(self.chain_of)

    @property
    def states(self) -> int:
        return int(self.link_state.max()) + 1

    @property
    def link_position(self) -> Ints:
        """Each link's place in its chain, from 0."""
        return np.arange(len(self.link_state)) - np.repeat(self.chain_start[:-1], np.diff(self.chain_start))

    @property
    def link_remaining(self) -> Ints:
        """How many links of its chain come after each."""
        return np.repeat(self.chain_start[1:], np.diff(self.chain_start)) - np.arange(len(self.link_state)) - 1


def hmm_topology(tables: Sequence[Ints], skips: bool) -> Topology:
    """tables[unit][left, right, position] is a state. A context axis has length 1 where it does not matter."""
    units = len(tables)
    left_class, right_class = np.zeros((2, units, units + 1), np.int32)
    chains: list[Ints] = []
    grids, chain_unit = [], []
    for unit, table in enumerate(tables):
        table, left_class[unit] = np.unique(table, axis=0, return_inverse=True)
        table, right_class[unit] = np.unique(table, axis=1, return_inverse=True)
        distinct, grid = np.unique(np.concatenate(table), axis=0, return_inverse=True)
        grids.append(len(chains) + grid.reshape(len(table), -1))
        chains += list(distinct)
        chain_unit += [unit] * len(distinct)
    chain_of = np.zeros((units, left_class.max() + 1, right_class.max() + 1), np.int32)
    for unit, grid in enumerate(grids):
        chain_of[unit, : len(grid), : len(grid.T)] = grid
    starts, links = offsets([len(chain) for chain in chains]).astype(np.int32), np.concatenate(chains).astype(np.int32)
    bare = Topology(left_class, right_class, chain_of, np.array(chain_unit, np.int32), starts, links, np.empty(0))
    return with_transitions(bare, np.tile([6.0, 3.5, 0.5 * skips], (bare.states, 1)))


def untied_topology(sizes: Sequence[int], skips: bool) -> Topology:
    """Each unit has so many states of its own, whatever its neighbours."""
    return hmm_topology(
        [np.arange(end - size, end)[None, None] for size, end in zip(sizes, np.cumsum(sizes), strict=True)], skips
    )


def with_transitions(topology: Topology, counts: Floats) -> Topology:
    """Weights from how often each state is followed by itself, the next, and the one after: (states, 3)."""
    remaining = topology.link_remaining
    moves = counts[topology.link_state].astype(np.float64)
    moves[remaining == 0, 2] = 0  # a skip lands no further than the next unit's first state
    shares = moves / moves.sum(1, keepdims=True)
    stay, step, skip = np.where(shares > 0, np.log(np.maximum(shares, 1e-30)), IMPOSSIBLE).T
    weights = np.full((len(remaining), 5), IMPOSSIBLE, np.float32)
    weights[topology.chain_start[:-1], ENTER] = 0
    weights[:, STAY] = stay
    weights[:, STEP] = np.where(remaining >= 1, step, IMPOSSIBLE)
    weights[:, SKIP] = np.where(remaining >= 2, skip, IMPOSSIBLE)
    weights[:, LEAVE] = np.select([remaining == 0, remaining == 1], [step, skip], IMPOSSIBLE)
    return topology._replace(link_weights=weights)


def penalise_skips(topology: Topology, penalty: float) -> Topology:
    weights = topology.link_weights.copy()
    weights[:, SKIP] -= penalty
    weights[topology.link_remaining == 1, LEAVE] -= penalty
    return topology._replace(link_weights=weights)


def ctc_topology(units: int) -> Topology:
    """State 0 is the blank, and unit u is state u + 1. A unit's chain is a blank, then its label.

    That blank is optional unless the unit repeats its left neighbour. The last unit has an optional blank after it.
    """
    states, weights, sizes = [], [], []
    no = IMPOSSIBLE
    for unit in range(units):
        for repeats in (False, True):
            for last in (False, True):
                states += [0, unit + 1] + [0] * last
                weights += [(0, 0, 0, no, no), (no if repeats else 0, 0, 0 if last else no, no, 0)]
                weights += [(no, 0, no, no, 0)] * last
                sizes.append(2 + last)
    right_class = np.zeros((units, units + 1), np.int32)
    right_class[:, units] = 1
    return Topology(
        np.eye(units, units + 1, dtype=np.int32),
        right_class,
        np.arange(4 * units, dtype=np.int32).reshape(units, 2, 2),
        np.arange(units, dtype=np.int32).repeat(4),
        offsets(sizes).astype(np.int32),
        np.array(states, np.int32),
        np.array(weights, np.float32),
    )
