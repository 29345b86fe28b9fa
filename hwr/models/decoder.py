"""From a sample's scores to ranked readings, within a lexicon or without one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwr.arrays import Floats, Ints, offsets
from hwr.models.model import BEAMS, SCALES, Model
from hwr.search.bound import Bounds, bounds_of
from hwr.search.graph import Graph, prefix_tree, unit_loop
from hwr.search.nbest import search
from hwr.search.trellis import path_sums, unroll
from hwr.text.lexicon import Lexicon, Spellings, spell

RIVALS = 4  # the readings that a second look and a confidence weigh, however many are asked for
RESCORED = 5  # a CTC model's best paths, at least, that are ranked again by their sums
_NO_WORDS = np.empty(0, np.int32)


class Reading(NamedTuple):
    text: str
    units: Ints
    ink: float  # the scaled log score of the ink, less the best that any sequence of units could get
    prior: float  # the log weight of the word

    @property
    def score(self) -> float:
        return self.ink + self.prior


def prepare(model: Model, scores: Floats) -> Bounds:
    """The part of a sample's search that all lexicons share."""
    return bounds_of(scores, model.relaxation)


def unit_sums(model: Model, units: Sequence[Ints], scorings: Sequence[Floats]) -> Floats:
    """The log of the sum over all paths, for each scoring (rows) and each sequence of units (columns)."""
    graph = prefix_tree(model.topology, np.concatenate(units), offsets([len(each) for each in units]))
    trellis = unroll(graph, model.topology)
    return np.array([path_sums(trellis, scores, len(units)) for scores in scorings])


@dataclass(frozen=True, eq=False)
class Decoder:
    model: Model
    graph: Graph
    spellings: Spellings | None  # None: any sequence of units
    unit_bonus: float = 0.0  # added to the prior for each unit when the best paths are ranked again

    @staticmethod
    def compile(model: Model, lexicon: Lexicon | None, unit_bonus: float = 0.0) -> "Decoder":
        if lexicon is None:
            return Decoder(model, unit_loop(model.topology), None)
        spellings = spell(lexicon, model.units)
        graph = prefix_tree(
            model.topology, spellings.units, spellings.starts, spellings.log_weights / SCALES[model.kind]
        )
        return Decoder(model, graph, spellings, unit_bonus)

    def decode(self, bounds: Bounds, nbest: int = 1, beam: float | None = None) -> list[Reading]:
        """Up to `nbest` different words within the beam, best first. None only if the ink is too short for any word."""
        model, spellings, scale = self.model, self.spellings, SCALES[self.model.kind]
        wanted = max(nbest, RESCORED) if model.kind == "ctc" else nbest
        width = (BEAMS[model.kind] if beam is None else beam) / scale
        words = spellings.words if spellings else _NO_WORDS
        paths = search(
            self.graph, words, model.topology, model.relaxation, bounds, wanted, width, model.tight_relaxation
        )
        priors = [float(spellings.log_weights[path.spelling]) if spellings else 0.0 for path in paths]
        inks = [path.score - prior / scale for path, prior in zip(paths, priors, strict=True)]
        if model.kind == "ctc" and paths:
            units = [path.units for path in paths]
            inks = unit_sums(model, units, [bounds.scores])[0].tolist()
            priors = [prior + self.unit_bonus * len(each) for prior, each in zip(priors, units, strict=True)]
        readings = [
            Reading(self._text(path.spelling, path.units), path.units, scale * (ink - bounds.best), prior)
            for path, ink, prior in zip(paths, inks, priors, strict=True)
        ]
        return sorted(readings, key=lambda reading: -reading.score)[:nbest]

    def _text(self, spelling: int, units: Ints) -> str:
        return self.spellings.texts[spelling] if self.spellings else self.model.units.decode(units)
