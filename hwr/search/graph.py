"""The one graph format, compiled from a lexicon, from transcripts, or as a loop over all units."""

from typing import NamedTuple

import numpy as np

from hwr.arrays import IMPOSSIBLE, Floats, Ints, kernel, offsets
from hwr.search.topology import Topology


class Graph(NamedTuple):
    """Node 0 is the start; every other node is one chain of the topology.

    An arc leads to a node, or, where its target is ~i (below 0), ends the path as spelling i.
    """

    chain: Ints  # (nodes,)
    arc_start: Ints  # (nodes + 1,)
    arc_target: Ints  # (arcs,)
    arc_weight: Floats  # (arcs,): log weights, none above 0


def prefix_tree(topology: Topology, units: Ints, starts: Ints, log_weights: Floats | None = None) -> Graph:
    """Spelling i is units[starts[i]:starts[i + 1]]. Weights are pushed to the root, to prune early."""
    weights = np.zeros(len(starts) - 1, np.float32) if log_weights is None else log_weights.astype(np.float32)
    return Graph(*_prefix_tree(topology.left_class, topology.right_class, topology.chain_of, units, starts, weights))


def transcript_graph(topology: Topology, units: Ints) -> Graph:
    """Node i + 1 is unit i."""
    return prefix_tree(topology, units, np.array([0, len(units)]))


def unit_loop(topology: Topology, log_weight: float = 0.0) -> Graph:
    """Every sequence of units, each by one path of nodes, with `log_weight` for each unit."""
    edge = topology.units
    lefts, rights = topology.left_class.max(1) + 1, topology.right_class.max(1) + 1
    first = 1 + offsets(lefts * rights)  # a node for each unit, left class and right class

    def entries(unit: int, left: int) -> list[int]:
        start = first[unit] + topology.left_class[unit, left] * rights[unit]
        return list(range(start, start + rights[unit]))

    chains, arcs = [-1], [[node for unit in range(edge) for node in entries(unit, edge)]]
    for unit in range(edge):
        following: list[list[int]] = [[] for _ in range(rights[unit])]
        for right in range(edge + 1):
            following[topology.right_class[unit, right]] += entries(right, unit) if right < edge else [~0]
        chains += topology.chain_of[unit, : lefts[unit], : rights[unit]].ravel().tolist()
        arcs += following * int(lefts[unit])
    targets = np.concatenate(arcs, dtype=np.int32)
    weights = np.where(targets < 0, 0, log_weight).astype(np.float32)
    return Graph(np.array(chains, np.int32), offsets([len(each) for each in arcs]).astype(np.int32), targets, weights)


@kernel
def _prefix_tree(
    left_class: Ints, right_class: Ints, chain_of: Ints, units: Ints, starts: Ints, weights: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    edge, spellings = len(chain_of), len(weights)
    size = 4
    while size < 2 * len(units):
        size *= 2
    table = np.zeros(size, np.int32)  # open addressing, from (parent, chain) to a node
    chain, parent, leaf = (
        np.zeros(len(units) + 1, np.int32),
        np.zeros(len(units) + 1, np.int32),
        np.zeros(spellings, np.int32),
    )
    best = np.zeros(len(units) + 1, np.float32)  # the greatest weight of a spelling below each node
    arc_start = np.zeros(len(units) + 3, np.int32)
    nodes, chain[0] = 1, -1
    for spelling in range(spellings):
        node, first, last = 0, starts[spelling], starts[spelling + 1] - 1
        for i in range(first, last + 1):
            left, right = units[i - 1] if i > first else edge, units[i + 1] if i < last else edge
            wanted = chain_of[units[i], left_class[units[i], left], right_class[units[i], right]]
            slot = (node * 40503 + wanted * 2654435761) & (size - 1)
            while table[slot] and (parent[table[slot]] != node or chain[table[slot]] != wanted):
                slot = (slot + 1) & (size - 1)
            if not table[slot]:
                table[slot], parent[nodes], chain[nodes], best[nodes] = nodes, node, wanted, IMPOSSIBLE
                arc_start[node + 2] += 1
                nodes += 1
            node = table[slot]
            best[node] = max(best[node], weights[spelling])
        leaf[spelling] = node
        arc_start[node + 2] += 1
    for node in range(nodes):
        arc_start[node + 2] += arc_start[node + 1]
    target, weight = np.zeros(nodes - 1 + spellings, np.int32), np.zeros(nodes - 1 + spellings, np.float32)
    for i in range(-spellings, nodes):  # endings first; filling moves each start to its final place
        if i:
            source = leaf[~i] if i < 0 else parent[i]
            arc = arc_start[source + 1]
            target[arc], weight[arc] = i, (weights[~i] if i < 0 else best[i]) - best[source]
            arc_start[source + 1] += 1
    return chain[:nodes], arc_start[: nodes + 1], target, weight
