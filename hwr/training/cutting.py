"""Cuts labelled ink into lines and letters, by a model's alignment with its transcript."""

import numpy as np

from hwr.ink.ink import Ink
from hwr.models.align import transcript_trellis
from hwr.models.letters import Letter, find_letters
from hwr.models.model import Model
from hwr.models.page import Line
from hwr.search.trellis import best_path

NEVER = -1e4


def label_lines(model: Model, ink: Ink, text: str) -> list[tuple[Line, str, float]]:
    """Each line with its part of the text, and how much worse a unit of that scores than the best free reading.

    The list is empty if the words cannot be dealt out to the lines.
    """
    lines, units = Line(model, ink).split(), model.units.encode(text)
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
        end = ends[2 * number]
        result.append(
            (line, model.units.decode(own), float(losses[end - len(line.bounds.scores) : end].sum()) / len(own))
        )
    return result


def letters_of(line: Line, text: str) -> list[Letter]:
    """With strokes numbered within the line."""
    model = line.model
    return find_letters(model, line.ink, line.trajectory, line.bounds.scores, text, model.units.encode(text))
