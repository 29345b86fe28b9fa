"""Ink under a model: one word, a line, or a page of lines; and the texts that its slots' readings make up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from hwr.arrays import Ints
from hwr.ink.features import features_of
from hwr.ink.ink import Ink
from hwr.ink.lines import find_lines, select
from hwr.ink.preprocess import Trajectory, preprocess
from hwr.models.decoder import Reading, prepare
from hwr.models.letters import Letter, Piece, find_letters, points_of
from hwr.models.model import Model
from hwr.models.reader import Reader, best_choices
from hwr.models.second_look import SecondLook
from hwr.models.text import Slot
from hwr.search.bound import Bounds


@dataclass(frozen=True)
class Word:
    """The part text[begin:end] of a candidate between spaces, and its ink."""

    text: str
    begin: int
    end: int
    line: int  # from 0
    confidence: float
    strokes: tuple[int, ...]
    box: tuple[float, float, float, float] | None  # left, top, right and bottom; None if it has no ink


@dataclass(frozen=True, eq=False)
class Line:
    """Some ink that is scored as one, when it is first needed."""

    model: Model
    ink: Ink
    strokes: Ints | None = None  # the number of each on its page; None if this is all the ink

    @cached_property
    def trajectory(self) -> Trajectory:
        assert self.model.front_end
        return preprocess(self.ink, self.model.front_end)

    @cached_property
    def bounds(self) -> Bounds:
        assert self.model.front_end
        return prepare(self.model, self.model.scores(features_of(self.trajectory, self.model.front_end)))

    @cached_property
    def second_look(self) -> SecondLook | None:
        return SecondLook(self.model, self.ink) if self.model.network.get("second_look") else None

    @cached_property
    def _parts(self) -> "list[Line]":
        groups = find_lines(self.ink)
        return [Line(self.model, select(self.ink, each), each) for each in groups] if len(groups) > 1 else []

    def split(self, reader: Reader | None = None) -> "list[Line]":
        """Top line first. The ink stays whole for a reader that cannot read lines."""
        return [self] if reader and not reader.reads_lines else self._parts or [self]

    def letters(self, readings: Sequence[Reading], begin: int = 0) -> list[Letter]:
        """Of some readings with spaces between, whose text starts at `begin` in that of the page."""
        model, text = self.model, " ".join(each.text for each in readings)
        space = [model.units.symbols.index(" ")] if len(readings) > 1 else []
        units = np.array([unit for each in readings for unit in (*space, *each.units)][len(space) :], np.int32)
        letters = find_letters(model, self.ink, self.trajectory, self.bounds.scores, text, units)
        if self.strokes is None:
            return letters
        numbers = self.strokes.tolist()
        return [
            replace(
                each,
                begin=begin + each.begin,
                end=begin + each.end,
                pieces=tuple(Piece(numbers[piece.stroke], piece.begin, piece.end) for piece in each.pieces),
            )
            for each in letters
        ]


class Choice(NamedTuple):
    """A reading from each slot of a page."""

    readings: list[list[Reading]]  # by line
    ranks: list[int]  # of each within its slot
    score: float


def choices(lines: Sequence[Sequence[Slot]], count: int) -> Iterator[Choice]:
    """The `count` best, best first."""
    slots = [*chain.from_iterable(lines)]
    for changes in best_choices(slots, count):
        ranks = [changes.get(number, 0) for number in range(len(slots))]
        each = iter(ranks)
        readings = [[slot.readings[next(each)] for slot in line] for line in lines]
        yield Choice(readings, ranks, float(sum(reading.score for line in readings for reading in line)))


def text_of(readings: Sequence[Sequence[Reading]], between: str = "\n") -> str:
    return between.join(" ".join(each.text for each in line) for line in readings)


def page_letters(lines: Sequence[Line], readings: Sequence[Sequence[Reading]]) -> list[Letter]:
    letters, begin = [], 0
    for line, own in zip(lines, readings, strict=True):
        letters += line.letters(own, begin)
        begin += len(text_of([own])) + 1
    return letters


def page_words(
    ink: Ink, readings: Sequence[Sequence[Reading]], confidences: Sequence[float], letters: Sequence[Letter]
) -> list[Word]:
    """`confidences` has one for each reading, which all the words in that reading take."""
    words, begin, at = [], 0, {letter.begin: letter.pieces for letter in letters}
    numbered = ((number, reading) for number, line in enumerate(readings) for reading in line)
    for (number, reading), confidence in zip(numbered, confidences, strict=True):
        for text in reading.text.split(" "):
            end = begin + len(text)
            pieces = list(chain.from_iterable(at.get(place, ()) for place in range(begin, end)))
            if text:
                strokes = tuple(sorted({piece.stroke for piece in pieces}))
                words.append(Word(text, begin, end, number, confidence, strokes, _box(ink, pieces)))
            begin = end + 1
    return words


def _box(ink: Ink, pieces: Sequence[Piece]) -> tuple[float, float, float, float] | None:
    if not pieces:
        return None
    points = points_of(ink, pieces)
    (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
    return left, top, right, bottom
