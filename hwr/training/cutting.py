"""Cuts labelled ink into lines and letters, by a model's alignment with its transcript."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwr.errors import HwrError
from hwr.models.align import transcript_trellis
from hwr.models.letters import Letter, find_letters
from hwr.models.page import Line
from hwr.search.trellis import best_path

NEVER = -1e4
MOST_CHARACTERS = 3000


class Labelled(NamedTuple):
    line: Line
    text: str
    loss: float  # how much worse a unit of the text scores than the best free reading

    def letters(self) -> list[Letter]:
        """With strokes numbered within the line."""
        line, units = self.line, self.line.model.units.encode(self.text)
        return find_letters(line.model, line.ink, line.trajectory, line.bounds.scores, self.text, units)


def label_lines(lines: Sequence[Line], text: str) -> list[Labelled]:
    """Deal a text's words out to the lines of its ink. The list is empty if that cannot be done."""
    model = lines[0].model
    if len(text) > MOST_CHARACTERS:
        raise HwrError(f"its text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. Split it.")
    if model.units.missing(text):
        return []
    units = model.units.encode(text)
    scores = [line.bounds.scores for line in lines]
    if len(lines) > 1:
        if " " not in text:
            return []
        # Between two lines stands a step at which nothing but a space can be read.
        space = np.full((1, model.states), NEVER, np.float32)
        space[0, model.units.symbols.index(" ") + 1] = 0
        scores = [part for each in scores for part in (space, each)][1:]
    trellis, joined = transcript_trellis(model.topology, units), np.concatenate(scores)
    total, path = best_path(trellis, joined.take(trellis.state, 1))
    if path is None or total < NEVER:
        return []
    losses = joined.max(1) - joined[np.arange(len(path)), trellis.state[path]]
    ends = np.cumsum([len(each) for each in scores])
    spaces = [-1, *(trellis.node[path[ends[:-1:2]]] - 1).tolist(), len(units)]
    result = []
    for number, line in enumerate(lines):
        if not len(own := units[spaces[number] + 1 : spaces[number + 1]]):
            return []
        loss = losses[ends[2 * number] - len(line.bounds.scores) : ends[2 * number]].sum() / len(own)
        result.append(Labelled(line, model.units.decode(own), float(loss)))
    return result
