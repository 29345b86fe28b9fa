"""Composed ink: nonsense in a real hand, which keeps a network from learning its corpus's few words by heart.

The pen follows one of a writer's samples and then, at some letter, goes on from the same letter in another. Both cuts
thus lie at the same phase of that letter, even where the model's boundary is a little off.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwr.arrays import Floats
from hwr.ink.ink import Ink
from hwr.models.letters import Letter, Piece, points_of

CHANGE = 0.7  # the chance, at each letter, of trying to go on in another sample
SIZES = 1.35  # the greatest ratio of the sizes of two letters that stand in for each other
MOST_LETTERS = 40


@dataclass(frozen=True, eq=False)
class Place:
    """One letter of one sample."""

    ink: Ink
    grapheme: str
    pieces: tuple[Piece, ...]
    points: Floats
    spaced: bool  # whether a space stands before it
    first: bool  # whether it begins a word
    next: "Place | None"

    @property
    def joined(self) -> bool:
        """Whether the pen is already down as the letter begins."""
        return self.pieces[0].begin > 0

    @property
    def size(self) -> float:
        return float(np.ptp(self.points, axis=0).sum())

    @property
    def anchor(self) -> Floats:
        low, high = self.points.min(0), self.points.max(0)
        return self.points[0] if self.joined else np.array([low[0], (low[1] + high[1]) / 2])


def places_of(ink: Ink, letters: Sequence[Letter]) -> list[Place]:
    """Empty if a letter has no ink."""
    if not all(letter.pieces for letter in letters):
        return []
    places: list[Place] = []
    for i, letter in reversed(list(enumerate(letters))):
        spaced = i > 0 and letter.begin > letters[i - 1].end
        points = points_of(ink, letter.pieces)
        places.append(
            Place(ink, letter.grapheme, letter.pieces, points, spaced, spaced or not i, places[-1] if places else None)
        )
    return places[::-1]


class Splicer:
    """Of one writer's letters. Rare first letters and rare pairs come more often than in their real ink."""

    def __init__(self, places: Sequence[Place]) -> None:
        starts = defaultdict(list)
        followers: dict[tuple[str, bool], dict[object, list[Place]]] = defaultdict(lambda: defaultdict(list))
        for place in places:
            if place.first:
                starts[place.grapheme].append(place)
            after = place.next and (place.next.spaced, place.next.grapheme)
            followers[place.grapheme, place.joined][after].append(place)
        self.starts = list(starts.values())
        self.followers = {letter: list(groups.values()) for letter, groups in followers.items()}

    def write(self, random: np.random.Generator) -> tuple[Ink, str]:
        strokes: list[list[Floats]] = []
        open_ends: dict[tuple[Ink, int, int], list[Floats]] = {}  # the stroke that has reached each point of a sample
        text, shift, words = "", np.zeros(2), random.geometric(0.35)
        place: Place | None = _draw(self.starts, random)
        while place and len(text) < MOST_LETTERS and (words := words - bool(text and place.spaced)):
            text += " " * bool(text and place.spaced) + place.grapheme
            other = _draw(self.followers[place.grapheme, place.joined], random)
            if strokes and random.random() < CHANGE and other.size < SIZES * place.size < SIZES**2 * other.size:
                shift = shift + place.anchor - other.anchor
                stroke = open_ends.get(_start(place.ink, place.pieces[0]))
                open_ends = {_start(other.ink, other.pieces[0]): stroke} if stroke else {}
                place = other
            for piece in place.pieces:
                if (stroke := open_ends.pop(_start(place.ink, piece), None)) is None:
                    strokes.append(stroke := [])
                stroke.append(points_of(place.ink, [piece]) + shift)
                open_ends[place.ink, piece.stroke, piece.end] = stroke
            place = place.next
        return Ink.from_strokes([np.concatenate(stroke).astype(np.float32) for stroke in strokes]), text


def _start(ink: Ink, piece: Piece) -> tuple[Ink, int, int]:
    return ink, piece.stroke, piece.begin


def _draw(groups: list[list[Place]], random: np.random.Generator) -> Place:
    """A group's chance goes with the square root of its size."""
    ends = np.cumsum([len(group) ** 0.5 for group in groups])
    group = groups[int(np.searchsorted(ends, random.random() * ends[-1]))]
    return group[int(random.integers(len(group)))]
