"""Random changes that leave ink reading the same."""

import numpy as np

from hwr.arrays import Floats, Ints, offsets
from hwr.ink.ink import Ink
from hwr.ink.preprocess import Trajectory, preprocess
from hwr.settings import Distortion, FrontEnd


def distorted_trajectory(
    ink: Ink, front_end: FrontEnd, amounts: Distortion, random: np.random.Generator
) -> tuple[Trajectory, Ints]:
    """The trajectory of a distorted copy, and for each of the copy's points the original point that it came from."""
    copy, origins = distort(ink, amounts, random)
    size, speed = np.exp(_normal(random, 2) * (amounts.size, amounts.speed))
    return preprocess(copy, front_end, size, speed), origins


def distort(ink: Ink, amounts: Distortion, random: np.random.Generator) -> tuple[Ink, Ints]:
    """A copy without times, and the index of each of its points in the original."""
    points = ink.points - ink.points.mean(0)
    height = max(points[:, 1].std(), np.abs(points[:, 0]).max() / 200) or 1.0
    points /= height
    strokes = _restroke(points, np.unique(ink.starts), amounts, random)
    slant, turn, stretch = _normal(random, 3) * (amounts.slant, np.radians(amounts.rotation), amounts.stretch)
    points = warp(points, amounts.noise, random) @ affine(slant, turn, np.exp(stretch))
    if random.random() < amounts.coarse:
        step = int(random.integers(1, 4))
        strokes = [np.append(stroke[:-1:step], stroke[-1]) if len(stroke) > 4 * step else stroke for stroke in strokes]
        points = np.round(points * random.uniform(3, 14))  # pixels an ink height; a line is about 6 of those
    origins = np.concatenate(strokes)
    return Ink(points[origins], offsets([len(stroke) for stroke in strokes])), origins


def affine(slant: float, turn: float, stretch: float) -> Floats:
    """The matrix for rows of points that stretches x, leans right by dx/dy = `slant`, and turns clockwise."""
    cos, sin = np.cos(turn), np.sin(turn)
    return np.asarray(np.array([[stretch, 0], [-slant, 1]]) @ np.array([[cos, sin], [-sin, cos]]))


def warp(points: Floats, amount: float, random: np.random.Generator) -> Floats:
    """Move points along a few random waves, from a letter to several letters long."""
    frequencies = random.normal(size=(2, 4)) * (0.25, 0.5, 0.9, 1.4)
    waves = np.sin((points @ frequencies + random.uniform(0, 2 * np.pi, 4)).astype(np.float32))
    return np.asarray(points + waves @ (random.normal(size=(4, 2)) * amount * np.array([[2], [1.2], [0.8], [0.5]])))


def _normal(random: np.random.Generator, count: int) -> Floats:
    return random.normal(size=count).clip(-2.2, 2.2)


def _restroke(points: Floats, starts: Ints, amounts: Distortion, random: np.random.Generator) -> list[Ints]:
    """The indices of each stroke's points, with some strokes reversed, swapped or put off."""
    low, high = np.minimum.reduceat(points, starts[:-1]), np.maximum.reduceat(points, starts[:-1])
    width, height = (high - low).T
    strokes = [np.arange(starts[i], starts[i + 1]) for i in range(len(low))]
    for i in np.flatnonzero((random.random(len(low)) < amounts.reverse) & (width < 4)):
        strokes[i] = strokes[i][::-1]
    order = np.arange(len(low))
    for i in np.flatnonzero((random.random(len(low) - 1) < amounts.reorder) & (low[1:, 0] < high[:-1, 0])):
        order[i], order[i + 1] = order[i + 1], order[i]
    if random.random() < amounts.late_dots:
        is_mark = (height < 0.8) & (high[:, 1] < -0.3)
        order = order[np.argsort(is_mark[order], kind="stable")]
    return [strokes[i] for i in order]
