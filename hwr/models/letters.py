"""Which points of which strokes make each letter of a reading."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hwr.arrays import Floats, Ints, offsets
from hwr.ink.ink import Ink
from hwr.ink.preprocess import PEN, SOURCE, Trajectory, X
from hwr.models.align import align_scores, transcript_trellis
from hwr.models.model import Model
from hwr.models.network import PADDING, STRIDE

LIFT_BONUS = 2.5  # a boundary moves this many ink heights to fall in a gap between strokes
LEAST_INK = 3  # frames for each letter, so that two cuts never share one gap
LEAD = 4  # frames that a letter has usually run for when CTC marks it


@dataclass(frozen=True)
class Piece:
    """Points `begin` up to, but not including, `end` of one stroke: the WICG API's HandwritingDrawingSegment."""

    stroke: int
    begin: int
    end: int


def points_of(ink: Ink, pieces: Iterable[Piece]) -> Floats:
    return np.concatenate([ink.points[ink.starts[piece.stroke] :][piece.begin : piece.end] for piece in pieces])


@dataclass(frozen=True)
class Letter:
    """The character or cluster text[begin:end] of a candidate, and its ink: the WICG API's HandwritingSegment."""

    grapheme: str
    begin: int
    end: int
    pieces: tuple[Piece, ...]


def find_letters(
    model: Model, ink: Ink, trajectory: Trajectory, scores: Floats, text: str, units: Ints
) -> list[Letter]:
    """A Letter for each character or cluster but spaces. Every point of the ink belongs to exactly one."""
    trellis = transcript_trellis(model.topology, units)
    path = align_scores(trellis, scores)
    assert path is not None
    spans, unit_letters = model.units.letters(text, units)
    if not (written := unit_letters >= 0).any():
        return []
    if model.kind == "ctc":
        labelled = np.flatnonzero(trellis.state[path])
        positions = trellis.node[path[labelled]] - 1
        peaks = (np.bincount(positions, labelled) / np.bincount(positions) + 0.5) * STRIDE - PADDING
        frame_units = _between_peaks(peaks[written], trajectory.frames)
    else:
        frame_units = np.maximum(np.cumsum(written) - 1, 0)[trellis.node[path] - 1]
    pieces: list[list[Piece]] = [[] for _ in spans]
    for stroke, owners in _point_letters(ink, trajectory, unit_letters[written][frame_units]):
        for begin, end in pairwise([0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(owners)]):
            pieces[owners[begin]].append(Piece(stroke, begin, end))
    return [Letter(text[begin:end], begin, end, tuple(each)) for (begin, end), each in zip(spans, pieces, strict=True)]


def _between_peaks(peaks: Floats, frames: Floats) -> Ints:
    """CTC marks one moment of each letter. Cut between those where least ink overlaps, best at a pen lift."""
    x, down = frames[:, X], frames[:, PEN] > 0
    before = np.maximum.accumulate(np.where(down, x, -np.inf))
    after = np.minimum.accumulate(np.where(down, x, np.inf)[::-1])[::-1]
    overlap = np.maximum(before[:-1] - after[1:], 0)  # entry i is for a cut after frame i
    cost = np.where(np.isfinite(overlap), overlap, 0) - LIFT_BONUS * ~(down[:-1] & down[1:]) + 0.5 * (np.diff(x) < 0.1)
    inked = offsets(down)  # frames of ink before each frame
    least = max(1, min(LEAST_INK, inked[-1] // len(peaks)))
    cuts = [0]
    for left, right in pairwise(peaks):
        last = inked[-1] - least * (len(peaks) - len(cuts))
        places = np.flatnonzero((inked >= inked[cuts[-1]] + least) & (inked <= last))
        away = np.maximum(np.maximum(left - places, places - right), 0) + 0.3 * np.abs(
            places - max(right - LEAD, (left + right) / 2)
        )
        cuts.append(int(places[np.argmin(cost[places - 1] + 0.5 * away)]) if len(places) else len(frames))
    return np.searchsorted(cuts, np.arange(len(frames)), "right") - 1


def _point_letters(ink: Ink, trajectory: Trajectory, frame_letters: Ints) -> list[tuple[int, Ints]]:
    """Each stroke's number, and the letter of each of its points. A late mark goes to the letter below or above it."""
    down = trajectory.frames[:, PEN] > 0
    frames, letters = trajectory.frames[down], frame_letters[down]
    result = []
    for number, stroke in enumerate(np.flatnonzero(np.diff(ink.starts)).tolist()):
        points = np.arange(ink.starts[stroke], ink.starts[stroke + 1])
        own = np.flatnonzero((frames[:, SOURCE] > points[0] - 0.5) & (frames[:, SOURCE] < points[-1] + 0.5))
        if len(own):
            sources = frames[own, SOURCE]
            result.append((stroke, letters[own[np.searchsorted((sources[1:] + sources[:-1]) / 2, points)]]))
        else:
            centre = trajectory.points[trajectory.starts[number] : trajectory.starts[number + 1], :2].mean(0)
            nearest = np.argmin(np.abs(frames[:, :2] - centre) @ (1.0, 0.4))
            result.append((stroke, np.full(len(points), letters[nearest])))
    return result
