"""The kernels against enumeration of every path, which knows nothing of graphs."""

from functools import cache
from itertools import groupby, product

import numpy as np
import pytest
import torch

from hwr.arrays import offsets
from hwr.search import nbest
from hwr.search.bound import bounds_of, keep_contexts, relax
from hwr.search.graph import prefix_tree, transcript_graph, unit_loop
from hwr.search.nbest import search
from hwr.search.topology import ctc_topology, hmm_topology, untied_topology, with_transitions
from hwr.search.trellis import best_path, path_sums, unroll

UNITS = 3


def hmm_case(random, tied):
    """A topology, and a function that gives the score of every path of a word."""
    sizes, skips = random.integers(1, 4, UNITS), bool(random.integers(2))
    if tied:
        tables = [random.integers(0, 6, (UNITS + 1, UNITS + 1, size)) for size in sizes]
        tables[0][0, 0, 0] = 5
        topology = hmm_topology(tables, skips)
    else:
        tables = [
            np.broadcast_to(np.arange(a, a + n), (UNITS + 1, UNITS + 1, n))
            for a, n in zip(offsets(sizes), sizes, strict=False)
        ]
        topology = untied_topology(sizes.tolist(), skips)
    counts = random.uniform(0.2, 1, (topology.states, 3)) * (1, 1, skips)

    def paths(word, scores):
        padded = [UNITS, *word, UNITS]
        chain = [
            (state, k == sizes[unit] - 1)
            for i, unit in enumerate(word)
            for k, state in enumerate(tables[unit][padded[i], padded[i + 2]])
        ]

        @cache
        def onward(t, cell):
            if t == len(scores) or cell >= len(chain):
                return [0.0] if (t, cell) == (len(scores), len(chain)) else []
            state, last = chain[cell]
            odds = counts[state] * (1, 1, not last)
            return [
                scores[t, state] + np.log(odds[jump] / odds.sum()) + rest
                for jump in np.flatnonzero(odds)
                for rest in onward(t + 1, cell + jump)
            ]

        return onward(0, 0)

    return with_transitions(topology, counts), paths


def ctc_case():
    @cache
    def collapsing(frames):
        table = {}
        for path in product(range(UNITS + 1), repeat=frames):
            table.setdefault(tuple(label - 1 for label, _ in groupby(path) if label), []).append(path)
        return table

    def paths(word, scores):
        return [scores[np.arange(len(scores)), path].sum() for path in collapsing(len(scores)).get(tuple(word), [])]

    return ctc_topology(UNITS), paths


@pytest.fixture(params=list(product(["untied", "tied", "ctc"], range(12))), ids=str)
def case(request):
    kind, seed = request.param
    random = np.random.default_rng(seed)
    topology, paths = ctc_case() if kind == "ctc" else hmm_case(random, kind == "tied")
    scores = random.normal(0, 3, (random.integers(1, 7), topology.states)).astype(np.float32)
    words = [random.integers(UNITS, size=random.integers(1, 4)).astype(np.int32) for _ in range(14)]
    return topology, paths, scores, words, random


def test_viterbi_finds_the_best_path(case):
    topology, paths, scores, words, _ = case
    for word in words:
        trellis = unroll(transcript_graph(topology, word), topology)
        score, path = best_path(trellis, scores[:, trellis.state])
        assert score == pytest.approx(max(paths(word, scores), default=-np.inf), abs=1e-3)
        if path is not None:
            forced = np.full((len(scores), len(trellis.state)), -1e30, np.float32)
            forced[np.arange(len(path)), path] = scores[np.arange(len(path)), trellis.state[path]]
            assert best_path(trellis, forced)[0] == pytest.approx(score, abs=1e-3)


def test_viterbi_follows_branches_and_loops(case):
    topology, paths, scores, words, _ = case
    scores = scores[:4]
    every = [word for length in range(1, 5) for word in product(range(UNITS), repeat=length)]
    tree = prefix_tree(topology, np.concatenate(words), offsets([len(word) for word in words]))
    for graph, allowed in ((tree, words), (unit_loop(topology), every)):
        trellis = unroll(graph, topology)
        score, path = best_path(trellis, scores[:, trellis.state])
        assert score == pytest.approx(
            max((x for word in allowed for x in paths(word, scores)), default=-np.inf), abs=1e-3
        )
        if path is not None:
            forced = np.full((len(scores), len(trellis.state)), -1e30, np.float32)
            forced[np.arange(len(path)), path] = scores[np.arange(len(path)), trellis.state[path]]
            assert best_path(trellis, forced)[0] == pytest.approx(score, abs=1e-3)


def test_forward_sums_every_path(case):
    topology, paths, scores, words, _ = case
    graph = prefix_tree(topology, np.concatenate(words), offsets([len(word) for word in words]))
    for word, total in zip(words, path_sums(unroll(graph, topology), scores, len(words)), strict=True):
        assert max(total, -1e20) == pytest.approx(np.logaddexp.reduce([-1e20, *paths(word, scores)]), abs=1e-3)


@pytest.mark.parametrize("wanted", [1, 4, 20])
def test_lexicon_search_ranks_as_brute_force(case, wanted):
    topology, paths, scores, words, random = case
    weights, groups = -random.uniform(0, 3, len(words)), np.arange(len(words), dtype=np.int32) // 2
    totals = np.array([max(paths(word, scores), default=-np.inf) for word in words]) + weights
    expected = [total for total in sorted(totals.reshape(-1, 2).max(1), reverse=True) if total > -np.inf][:wanted]
    graph = prefix_tree(topology, np.concatenate(words), offsets([len(word) for word in words]), weights)
    bounds = bounds_of(scores, relax(topology))
    found = search(graph, groups, topology, relax(topology), bounds, wanted, np.inf)
    assert [path.score for path in found] == pytest.approx(expected, abs=1e-3)
    for path in found:
        assert path.score == pytest.approx(totals[path.spelling], abs=1e-3)
        assert path.units.tolist() == words[path.spelling].tolist()
        assert path.score <= bounds.best + 1e-3
    narrow = search(graph, groups, topology, relax(topology), bounds, wanted, 0.01)
    assert bool(narrow) == bool(expected)


def test_the_tight_bound_is_the_best_of_all_sequences(case):
    topology, paths, scores, _, _ = case
    scores = scores[:4]
    every = [word for length in range(1, 5) for word in product(range(UNITS), repeat=length)]
    best = max((x for word in every for x in paths(word, scores)), default=-1e20)
    loop, entry = unit_loop(topology), bounds_of(scores, keep_contexts(topology)).entry
    openers = loop.chain[loop.arc_target[: loop.arc_start[1]]]
    bound = max(entry[openers, 0].max(), -1e20)
    assert best - 1e-3 <= bound <= max(bounds_of(scores, relax(topology)).best, -1e20) + 1e-3
    if len(topology.chain_unit) == (topology.left_class.max(1) + 1) @ (topology.right_class.max(1) + 1):
        assert bound == pytest.approx(best, abs=1e-3)  # no two contexts share a chain


def test_a_search_that_changes_to_the_tight_bound_ranks_as_brute_force(case, monkeypatch):
    topology, paths, scores, words, _ = case
    monkeypatch.setattr(nbest, "CELLS_AN_END", len(scores) * len(topology.link_state))
    expected = sorted((max(found) for word in words if (found := paths(word, scores))), reverse=True)
    graph = prefix_tree(topology, np.concatenate(words), offsets([len(word) for word in words]))
    loose = relax(topology)
    arguments = np.arange(len(words), dtype=np.int32), topology, loose, bounds_of(scores, loose), 20, np.inf
    passes = []
    monkeypatch.setattr(nbest, "bounds_of", lambda *given: passes.append(given) or bounds_of(*given))
    found = search(graph, *arguments, keep_contexts(topology))
    assert len(passes) == 1 or not expected
    assert [path.score for path in found] == pytest.approx(expected, abs=1e-3)


def test_the_loop_ranks_every_sequence(case):
    topology, paths, scores, _, _ = case
    scores = scores[:4]
    every = [word for length in range(1, 5) for word in product(range(UNITS), repeat=length)]
    totals = {word: max(paths(word, scores), default=-np.inf) for word in every}
    bounds, none = bounds_of(scores, relax(topology)), np.empty(0, np.int32)
    found = search(unit_loop(topology), none, topology, relax(topology), bounds, 5, np.inf)
    expected = sorted((total for total in totals.values() if total > -np.inf), reverse=True)[:5]
    assert [path.score for path in found] == pytest.approx(expected, abs=1e-3)
    assert [totals[tuple(path.units)] for path in found] == pytest.approx(expected, abs=1e-3)


def test_a_search_that_outgrows_its_memory_gives_the_same_answer(monkeypatch):
    random, topology = np.random.default_rng(0), untied_topology([2] * 8, True)
    words = [random.integers(8, size=6).astype(np.int32) for _ in range(3000)]
    graph = prefix_tree(topology, np.concatenate(words), offsets([6] * len(words)))
    bounds = bounds_of(random.normal(0, 3, (40, 16)), relax(topology))
    arguments = graph, np.arange(len(words), dtype=np.int32), topology, relax(topology), bounds, 5, np.inf
    roomy = search(*arguments)
    monkeypatch.setattr(nbest, "FIRST_CAPACITY", 2)
    assert [path[:2] for path in search(*arguments)] == [path[:2] for path in roomy]


def test_ctc_sums_match_torch():
    scores = torch.randn(40, 6, generator=torch.Generator().manual_seed(0)).log_softmax(1)
    word, topology = np.array([0, 2, 2, 4, 1, 1, 1], np.int32), ctc_topology(5)
    loss = torch.nn.functional.ctc_loss(scores, torch.tensor(word + 1), (40,), (len(word),), reduction="sum")
    total = path_sums(unroll(transcript_graph(topology, word), topology), scores.numpy(), 1)
    assert total[0] == pytest.approx(-loss.item(), abs=1e-3)


def test_prefixes_are_shared():
    words = np.array([0, 1, 2, 0, 1, 1, 0, 1], np.int32)  # abc, abb, ab
    assert len(prefix_tree(untied_topology([2, 2, 2], False), words, np.array([0, 3, 6, 8])).chain) == 1 + 4
