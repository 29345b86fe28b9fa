"""When a word's best readings are close, the network scores its ink again at other sizes and speeds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwr.arrays import Floats
from hwr.ink.features import features_of
from hwr.ink.ink import Ink
from hwr.ink.preprocess import preprocess
from hwr.models.decoder import RIVALS, Reading, unit_sums
from hwr.models.model import Model

VIEWS = (1.15, 1.0), (0.87, 1.0), (1.0, 1.12), (1.0, 0.89)  # factors of the ink's size and of the spacing of its frames
CLOSE = 3.0  # readings whose log scores are within this of the best are weighed again
WORST = 40.0  # the most that one view can hold against a reading


@dataclass(frozen=True, eq=False)
class SecondLook:
    model: Model
    ink: Ink

    @cached_property
    def _views(self) -> list[Floats]:
        front_end = self.model.front_end
        assert front_end
        return [self.model.scores(features_of(preprocess(self.ink, front_end, *view), front_end)) for view in VIEWS]

    def rank(self, readings: list[Reading], scores: Floats) -> list[Reading]:
        """`scores` gave the readings, best first. The close ones take their mean over all views, and stay ahead."""
        close = [each for each in readings[:RIVALS] if each.score > readings[0].score - CLOSE]
        if len({each.text.casefold() for each in close}) < 2:
            return readings
        sums = unit_sums(self.model, [each.units for each in close], [scores, *self._views])
        sums = np.maximum(sums, sums[0].max() - WORST)
        new = [each.score for each in close] + sums.mean(0) - sums[0]
        new += close[-1].score - new.min()
        close = [each._replace(prior=score - each.ink) for each, score in zip(close, new.tolist(), strict=True)]
        return sorted(close, key=lambda each: -each.score) + readings[len(close) :]
