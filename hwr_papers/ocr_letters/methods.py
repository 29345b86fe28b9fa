"""Naive Bayes, the letter HMM and the dictionary. Emissions are (letters, 26): the log of p(image | letter)."""

from itertools import product

import numpy as np

from hwr.arrays import IMPOSSIBLE, Bools, Floats, Ints, offsets
from hwr.search.bound import bounds_of, relax
from hwr.search.graph import Graph, prefix_tree
from hwr.search.nbest import NO_BEAM, search
from hwr.search.topology import untied_topology
from hwr.search.trellis import best_path, unroll
from hwr_papers.ocr_letters.data import COLUMNS, ROWS, Letters

LETTERS = 26
SHIFTS = tuple(product((-1, 0, 1), repeat=2))

# A letter is one state that takes exactly one image.
_TOPOLOGY = untied_topology([1] * LETTERS, skips=False)._replace(
    link_weights=np.tile(np.array([0, IMPOSSIBLE, IMPOSSIBLE, IMPOSSIBLE, 0], np.float32), (LETTERS, 1))
)


def log_shares(labels: Ints) -> Floats:
    """Of each letter, with one more of each than was seen."""
    return np.asarray(np.log((np.bincount(labels, minlength=LETTERS) + 1) / (len(labels) + LETTERS)))


def pixel_chances(train: Letters) -> Floats:
    """(26, pixels): that a pixel is set, with one full and one empty image added to each letter."""
    images = [train.images[train.labels == letter] for letter in range(LETTERS)]
    return np.array([(each.sum(0).ravel() + 1) / (len(each) + 2) for each in images])


def naive_bayes(chances: Floats, images: Bools) -> Floats:
    on, off = np.log(chances), np.log1p(-chances)
    return np.asarray(images.reshape(len(images), -1) @ (on - off).T + off.sum(1))


def shifted(images: Bools, down: int, right: int) -> Bools:
    """By at most one pixel. What leaves the frame is lost."""
    return np.pad(images, ((0, 0), (1, 1), (1, 1)))[:, 1 - down :, 1 - right :][:, :ROWS, :COLUMNS]


def best_shift(chances: Floats, images: Bools) -> Floats:
    return np.asarray(np.max([naive_bayes(chances, shifted(images, *shift)) for shift in SHIFTS], 0))


def transitions(train: Letters, across_words: bool) -> Floats:
    """(27, 26) log chances: row 0 for a word's first letter, row 1 + i after letter i."""
    counted = ~train.first[1:] | across_words
    before, after = train.labels[:-1][counted], train.labels[1:][counted]
    return np.array([log_shares(train.labels), *(log_shares(after[before == letter]) for letter in range(LETTERS))])


def read_with_hmm(emissions: Floats, words: list[slice], log_chances: Floats) -> Ints:
    arcs = np.tile(np.array([*range(1, LETTERS + 1), ~0], np.int32), LETTERS + 1)  # to each letter, and to the end
    weights = np.pad(log_chances, ((0, 0), (0, 1))).astype(np.float32).ravel()
    starts = offsets([LETTERS + 1] * (LETTERS + 1)).astype(np.int32)
    trellis = unroll(Graph(np.arange(-1, LETTERS, dtype=np.int32), starts, arcs, weights), _TOPOLOGY)
    scores = emissions.astype(np.float32)
    return np.concatenate([trellis.state[best_path(trellis, scores[word])[1]] for word in words])


def read_with_dictionary(emissions: Floats, words: list[slice], train: Letters) -> Ints:
    """The likeliest of the training set's words. If none is as long as a word, its letters are read one by one."""
    known = sorted({tuple(train.labels[word].tolist()) for word in train.words})
    graph = prefix_tree(_TOPOLOGY, np.concatenate(known, dtype=np.int32), offsets([len(word) for word in known]))
    relaxation, numbers = relax(_TOPOLOGY), np.arange(len(known), dtype=np.int32)
    answers: Ints = (emissions + log_shares(train.labels)).argmax(1)
    for word in words:
        for path in search(graph, numbers, _TOPOLOGY, relaxation, bounds_of(emissions[word], relaxation), 1, NO_BEAM):
            answers[word] = path.units
    return answers
