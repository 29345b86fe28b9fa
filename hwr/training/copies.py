"""Jobs that make a network's training examples from ink. They do not import torch, so workers stay small."""

from collections.abc import Sequence

import numpy as np

from hwr.arrays import Floats, Ints
from hwr.data.archive import Entry
from hwr.data.directory import read_inks
from hwr.ink.distort import distorted_trajectory
from hwr.ink.features import extract, features_of
from hwr.ink.preprocess import SOURCE, preprocess
from hwr.settings import Distortion, FrontEnd


def feature_copies(job: tuple[Sequence[Entry], int], front_end: FrontEnd, amounts: Distortion | None) -> list[Floats]:
    """Features of some ink, distorted if `amounts` is given. A job is the ink's entries and a seed."""
    inks, random = read_inks(job[0]), np.random.default_rng(job[1])
    if amounts is None:
        return [extract(ink, front_end) for ink in inks]
    return [features_of(distorted_trajectory(ink, front_end, amounts, random)[0], front_end) for ink in inks]


def labelled_copies(
    job: tuple[Sequence[Entry], Sequence[Ints], int], front_end: FrontEnd, amounts: Distortion
) -> list[tuple[Floats, Ints]]:
    """Features of distorted ink. A frame takes the label of the clean frame at the same place on the pen's path."""
    entries, alignments, seed = job
    random, copies = np.random.default_rng(seed), []
    for ink, labels in zip(read_inks(entries), alignments, strict=True):
        clean = preprocess(ink, front_end).frames[:, SOURCE]
        trajectory, origins = distorted_trajectory(ink, front_end, amounts, random)
        places = np.interp(trajectory.frames[:, SOURCE], np.arange(len(origins)), origins)
        order = np.argsort(clean, kind="stable")
        nearest = np.searchsorted((clean[order][1:] + clean[order][:-1]) / 2, places)
        copies.append((features_of(trajectory, front_end), labels[order[nearest]]))
    return copies
