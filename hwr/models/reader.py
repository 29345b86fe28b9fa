"""The three ways to read: within a lexicon, letter by letter, or any text."""

import heapq
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from hwr.errors import HwrError
from hwr.models.decoder import RIVALS, Decoder, Reading
from hwr.models.language import Language
from hwr.models.model import Model
from hwr.models.second_look import SecondLook
from hwr.models.text import Slot, TextDecoder
from hwr.search.bound import Bounds
from hwr.text.english import common_words
from hwr.text.lexicon import Lexicon

Mode = Literal["lexicon", "letters", "open"]

# With no language model, the log weights of what is not a listed word. The listed ones lie between 0 and -5.5.
UNLISTED_WORD = -8.5
NUMBER_OR_SYMBOL = -2.0
FREE_READINGS = 8

# A sequence model has learnt that each further letter is unlikely, but in a lexicon long words are as likely as short.
UNIT_BONUS = 2.0

_TOKEN = re.compile(r"([^\W\d_]+(?:'[^\W\d_]+)?)|\d+|\S")


@dataclass(frozen=True, eq=False)
class Reader:
    listed: Decoder | None = None
    free: Decoder | None = None
    log_weights: dict[str, float] = field(default_factory=dict)  # of the listed words, if there are both
    text: TextDecoder | None = None  # `free` then reads only what this finds no text for

    @staticmethod
    def within(model: Model, lexicon: Lexicon) -> "Reader":
        return Reader(Decoder.compile(model, lexicon, UNIT_BONUS))

    @staticmethod
    def letters(model: Model) -> "Reader":
        return Reader(free=Decoder.compile(model, None))

    @staticmethod
    def open(model: Model, language: Language | None, preferred: Lexicon | None = None) -> "Reader":
        """With no language model, common English words are preferred; if the model spells none, nothing is."""
        if language and model.kind == "ctc":
            return replace(Reader.letters(model), text=TextDecoder.compile(model.units, language, preferred))
        if preferred:
            raise HwrError("preferring words needs a model with a language model. See `hwr add-lm`.")
        if (lexicon := common_words(model.units)) is None:
            return Reader.letters(model)
        log_weights = dict(zip(lexicon.words, lexicon.log_weights.tolist(), strict=True))
        return Reader(Decoder.compile(model, lexicon), Decoder.compile(model, None), log_weights)

    @property
    def mode(self) -> Mode:
        return "open" if self.text or (self.listed and self.free) else "lexicon" if self.listed else "letters"

    @property
    def reads_lines(self) -> bool:
        return bool(self.text or (self.free and " " in self.free.model.units.symbols))

    def slots(
        self, bounds: Bounds, nbest: int, beam: float | None = None, look: SecondLook | None = None
    ) -> list[Slot]:
        """Each with up to `nbest` different texts. `look` settles the doubts of a lexicon's entry or of a lone word."""
        if look and self.mode != "letters":
            slots = self.slots(bounds, max(nbest, RIVALS), beam)
            if len(slots) == 1:
                slots[0] = slots[0]._replace(readings=look.rank(slots[0].readings, bounds.scores))
            return [slot._replace(readings=slot.readings[:nbest]) for slot in slots]
        if self.text:
            slots = self.text.slots(bounds.scores, 1 if beam is None else round(min(math.sqrt(1 + beam / 10), 4)))
            if slots[0].readings:
                return [slot._replace(readings=slot.readings[:nbest]) for slot in slots]
        return [Slot(self.read(bounds, nbest, beam), bounds.best)]

    def read(self, bounds: Bounds, nbest: int, beam: float | None = None) -> list[Reading]:
        """Up to `nbest` different texts for all of the ink, best first, with no language model."""
        readings = self.listed.decode(bounds, nbest, beam) if self.listed else []
        if self.free and self.listed:
            readings = [r._replace(text=self.free.model.units.decode(r.units)) for r in readings]
            readings += [
                r._replace(prior=self._prior(r.text)) for r in self.free.decode(bounds, max(nbest, FREE_READINGS), beam)
            ]
        elif self.free:
            readings = self.free.decode(bounds, nbest, beam)
        best: dict[str, Reading] = {}
        for reading in sorted(readings, key=lambda reading: -reading.score):
            best.setdefault(reading.text, reading)
        return list(best.values())[:nbest]

    def _prior(self, text: str) -> float:
        total = 0.0
        for word in _TOKEN.findall(text):
            if not word:
                total += NUMBER_OR_SYMBOL
            else:
                total += self.log_weights.get(word.lower(), UNLISTED_WORD)
                total += NUMBER_OR_SYMBOL * (word not in (word.lower(), word.capitalize(), word.upper()))
        return total


def best_choices(slots: Sequence[Slot], count: int) -> list[dict[int, int]]:
    """The `count` best ways to take a reading from each slot. Each gives the rank where that is not 0."""
    if not all(slot.readings for slot in slots):
        return []
    if count == 1:
        return [{}]
    losses = [[slot.readings[0].score - each.score for each in slot.readings] for slot in slots]
    best: list[tuple[float, dict[int, int]]] = [(0.0, {})]
    for i, own in enumerate(losses):
        most = best[-1][0] if len(best) == count else math.inf
        others = [
            (lost + loss, ranks | {i: rank})
            for rank, loss in enumerate(own[1:count], 1)
            for lost, ranks in best[: count // rank]
            if lost + loss <= most
        ]
        best = heapq.nsmallest(count, best + others, key=lambda pair: pair[0])
    return [ranks for _, ranks in best]
