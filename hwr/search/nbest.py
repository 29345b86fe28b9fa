"""The N best paths of a graph, by best-first search over its prefixes.

A prefix holds its score for every frame at which it could end. The one with the best score so far, plus the bound on
the rest, is extended by one node; so complete paths come out in order. With an infinite beam this is exact. A finite
beam drops, at each frame, whatever falls that far below the best total yet seen at that frame.
"""

from typing import NamedTuple

import numpy as np

from hwr.arrays import BARELY_POSSIBLE, IMPOSSIBLE, Floats, Ints, inner, kernel
from hwr.search.bound import Bounds, Relaxation, bounds_of
from hwr.search.graph import Graph
from hwr.search.topology import ENTER, LEAVE, SKIP, STAY, STEP, Topology

FIRST_CAPACITY = 1 << 12  # prefixes; a search that needs more goes on in larger arrays
LAST_CAPACITY = 1 << 21
CELLS_AN_END = 40  # so many cells of the backward pass cost about as much as one frame of one prefix
MOST_CELLS = 1 << 26
NO_BEAM = 1e20
RUNNERS_UP = 0.65  # share of the beam that is left for the answers after the first

_NODE, _PARENT, _FIRST, _END, _AT = range(5)
_PREFIX, _USED, _SIZE, _COUNT = range(4)


class Path(NamedTuple):
    spelling: int
    score: float
    units: Ints


class _Progress(NamedTuple):
    """All that a search has to keep while its arrays are enlarged."""

    prefixes: Ints  # one may end before the frames from _FIRST to _END, with the scores ends[_AT:]
    ends: Floats
    keys: Floats  # with `items`, a heap of the arcs that are still to be tried
    items: Ints
    limit: Floats  # the least total that may pass each frame; and last, the least that could still be an answer
    found: Ints  # each answer's spelling and prefix
    found_scores: Floats
    counts: Ints  # the prefix in hand, and how much of `ends`, the heap and `found` is in use

    @staticmethod
    def start(frames: int, nbest: int, ends: int = 0) -> "_Progress":
        return _Progress(
            np.empty((FIRST_CAPACITY, 5), np.int32),
            np.empty((ends or 16 * FIRST_CAPACITY) + frames + 1, np.float32),
            np.empty(4 * FIRST_CAPACITY, np.float32),
            np.empty(4 * FIRST_CAPACITY, np.int64),
            np.empty(frames + 2, np.float32),
            np.empty((nbest, 2), np.int32),
            np.empty(nbest, np.float32),
            np.zeros(4, np.int64),
        )

    def enlarged(self) -> "_Progress":
        prefix, used, size, _ = self.counts.tolist()
        larger = {}
        for name, kept in (("prefixes", prefix + 1), ("ends", used), ("keys", size), ("items", size)):
            old = getattr(self, name)
            larger[name] = np.empty((8 * len(old), *old.shape[1:]), old.dtype)
            larger[name][:kept] = old[:kept]
        return self._replace(**larger)


def search(
    graph: Graph,
    words: Ints,
    topology: Topology,
    relaxation: Relaxation,
    bounds: Bounds,
    nbest: int,
    beam: float,
    tight: Relaxation | None = None,
) -> list[Path]:
    """Up to `nbest` paths within the beam, best first. Of spellings with one number in `words` only the best is kept.

    If the beam leaves no path, it is widened. If it admits more prefixes than fit in memory, it is narrowed.
    A search that has cost about as much as the `tight` bound would starts again under that.
    """
    beam, widen, frames = min(beam, NO_BEAM), True, len(bounds.scores)
    cells = frames * tight.weights.shape[1] if tight else 0
    tight = tight if cells <= MOST_CELLS else None
    progress = _Progress.start(frames, nbest, cells // CELLS_AN_END if tight else 0)
    chains = topology.chain_start, topology.link_state, topology.link_weights
    while True:
        task = *graph, words, *chains, relaxation.chain_group, relaxation.group_start, *bounds, beam, *progress
        full, count = _search(*task)
        if full and tight:
            relaxation, bounds, tight = tight, bounds_of(bounds.scores, tight), None
        elif full and len(progress.prefixes) < LAST_CAPACITY:
            progress = progress.enlarged()
            continue
        elif full and not count and beam > 1e-3:
            beam, widen = min(beam / 2, 100), False
        elif not count and widen and beam < NO_BEAM:
            beam = 2 * beam + 1 if beam < 1e4 else NO_BEAM
        else:
            break
        progress = _Progress.start(frames, nbest)
    found, scores = progress.found[:count].tolist(), progress.found_scores[:count].tolist()
    return [
        Path(spelling, score, _units(prefix, progress.prefixes, graph.chain, topology.chain_unit))
        for (spelling, prefix), score in zip(found, scores, strict=True)
    ]


@kernel
def _units(prefix: int, prefixes: Ints, chain: Ints, chain_unit: Ints) -> Ints:
    length, at = 0, prefix
    while at:
        length, at = length + 1, prefixes[at, _PARENT]
    units = np.zeros(length, np.int32)
    for i in range(length - 1, -1, -1):
        units[i], prefix = chain_unit[chain[prefixes[prefix, _NODE]]], prefixes[prefix, _PARENT]
    return units


@inner
def _push(keys: Floats, items: Ints, size: int, key: np.float32, item: int) -> None:
    """Add to a binary heap with the greatest key on top."""
    while size and keys[(size - 1) >> 1] < key:
        keys[size], items[size] = keys[(size - 1) >> 1], items[(size - 1) >> 1]
        size = (size - 1) >> 1
    keys[size], items[size] = key, item


@inner
def _drop_top(keys: Floats, items: Ints, size: int) -> None:
    """`size` is that of the heap afterwards."""
    at, key = 0, keys[size]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += keys[child + 1] > keys[child]
        if keys[child] <= key:
            break
        keys[at], items[at] = keys[child], items[child]
        at = child
    keys[at], items[at] = key, items[size]


@kernel
def _search(
    chain: Ints, arc_start: Ints, arc_target: Ints, arc_weight: Floats, words: Ints,
    chain_start: Ints, link_state: Ints, links: Floats, chain_group: Ints, group_start: Ints,
    scores: Floats, rest: Floats, entry: Floats, beam: float,
    prefixes: Ints, ends: Floats, keys: Floats, items: Ints, limit: Floats,
    found: Ints, found_scores: Floats, counts: Ints,
) -> tuple[bool, int]:  # fmt: skip
    """Begin a search, or go on with it. Returns whether it stopped for want of room, and the number of answers."""
    prefix, used, size, count = counts[_PREFIX], counts[_USED], counts[_SIZE], counts[_COUNT]
    if not used:
        for column in range(5):
            prefixes[0, column] = column == _END
        for t in range(len(limit)):
            limit[t] = BARELY_POSSIBLE
        ends[0], used = 0, 1
    frames, floor, depth = len(scores), limit[-1], np.float32(RUNNERS_UP * beam)
    width = depth if count else np.float32(beam)
    cells = np.empty(rest.shape[1], np.float32)
    while True:
        node, first, end, at = (
            prefixes[prefix, _NODE],
            prefixes[prefix, _FIRST],
            prefixes[prefix, _END],
            prefixes[prefix, _AT],
        )
        if (
            size + arc_start[node + 1] - arc_start[node] > len(keys)
            or prefix + 1 == len(prefixes)
            or used + frames >= len(ends)
        ):
            counts[_PREFIX], counts[_USED], counts[_SIZE], counts[_COUNT], limit[-1] = prefix, used, size, count, floor
            return True, count
        for arc in range(arc_start[node], arc_start[node + 1]):
            key = IMPOSSIBLE
            if arc_target[arc] >= 0:
                group = chain_group[chain[arc_target[arc]]]
                t = first
                while t < end:
                    total = ends[np.uint32(at + t - first)] + arc_weight[arc] + entry[np.uint32(group), np.uint32(t)]
                    key = max(key, total if total >= limit[np.uint32(t)] else IMPOSSIBLE)
                    t += 1
            elif end > frames:
                key = ends[at + frames - first] + arc_weight[arc]
                floor = max(floor, key - (depth if len(found) > 1 else np.float32(0)))
            if key >= floor:
                _push(keys, items, size, key, (prefix << 32) + arc)
                size += 1

        first = end = 0
        while first == end:  # until some prefix survives its extension
            if not size or keys[0] < floor:
                return False, count
            key, parent, arc = keys[0], items[0] >> 32, items[0] & 0xFFFFFFFF
            size -= 1
            _drop_top(keys, items, size)
            node = arc_target[arc]
            if node < 0:
                new = True
                for k in range(count if len(words) else 0):
                    new &= words[found[k, 0]] != words[~node]
                if new:
                    found[count, 0], found[count, 1], found_scores[count] = ~node, parent, key
                    count, width = count + 1, depth
                if count == len(found):
                    return False, count
                continue
            link, group = chain_start[chain[node]], chain_group[chain[node]]
            slot = group_start[group]
            length = chain_start[chain[node] + 1] - link
            enter_first, enter_second = links[link, ENTER], links[link + min(1, length - 1), ENTER]
            for k in range(length):
                cells[k] = IMPOSSIBLE
            source = prefixes[parent, _AT] - prefixes[parent, _FIRST]
            t, stop = frames, 0  # the frames at which this node is worth entering
            for frame in range(prefixes[parent, _FIRST], min(prefixes[parent, _END], frames)):
                now = np.uint32(frame)
                total = ends[np.uint32(source + frame)] + arc_weight[arc] + entry[np.uint32(group), now]
                if total >= max(limit[now], floor):
                    t, stop = min(t, frame), frame + 1
            low, high = length, -1  # the live links
            while t < frames and (t < stop or high >= 0):
                now = np.uint32(t)
                arriving = after = IMPOSSIBLE  # the best ways into the link in hand, and into the one after it
                high = min(high + 2, length - 1)
                if t < stop:
                    value, low = ends[np.uint32(source + t)] + arc_weight[arc], 0
                    arriving, after = value + enter_first, value + enter_second
                least, best, leaving = max(limit[now], floor), IMPOSSIBLE, IMPOSSIBLE
                live_low, live_high = length, -1
                for k in range(low, high + 1):
                    j, row = np.uint32(k), np.uint32(link + k)
                    before = cells[j]
                    value = max(before + links[row, STAY], arriving) + scores[now, np.uint32(link_state[row])]
                    arriving, after = max(after, before + links[row, STEP]), before + links[row, SKIP]
                    total = value + rest[now, np.uint32(slot + k)]
                    alive = total >= least
                    cells[j] = value if alive else IMPOSSIBLE
                    live_low, live_high = min(live_low, k if alive else length), k if alive else live_high
                    best, leaving = max(best, total), max(leaving, value + links[row, LEAVE])
                low, high = live_low, live_high
                limit[now] = max(limit[now], best - width)
                t += 1
                if leaving + entry[-1, t] >= least:
                    first, end = first or t, t + 1
                if first:
                    ends[np.uint32(used + t - first)] = leaving
        prefix += 1
        prefixes[prefix, _NODE], prefixes[prefix, _PARENT] = node, parent
        prefixes[prefix, _FIRST], prefixes[prefix, _END], prefixes[prefix, _AT] = first, end, used
        used += end - first
