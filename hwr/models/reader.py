"""The three ways to read: within a lexicon, letter by letter, or any text with a preference for common words."""

import re
from dataclasses import dataclass
from typing import Literal

from hwr.models.decoder import Decoder, Reading
from hwr.models.model import Model
from hwr.search.nbest import Bounds
from hwr.text.english import common_words
from hwr.text.lexicon import Lexicon

Mode = Literal["lexicon", "letters", "open"]

# In open reading, the log weights of what is not a listed word. The listed ones lie between 0 and -5.5.
UNLISTED_WORD = -8.5
NUMBER_OR_SYMBOL = -2.0
FREE_READINGS = 8

# A sequence model has learnt that each further letter is unlikely, but in a lexicon long words are as likely as short.
UNIT_BONUS = 2.0

_TOKEN = re.compile(r"([^\W\d_]+(?:'[^\W\d_]+)?)|\d+|\S")


@dataclass(frozen=True, eq=False)
class Reader:
    listed: Decoder | None
    free: Decoder | None
    log_weights: dict[str, float]  # of the listed words, in open reading

    @staticmethod
    def within(model: Model, lexicon: Lexicon) -> "Reader":
        return Reader(Decoder.compile(model, lexicon, UNIT_BONUS), None, {})

    @staticmethod
    def letters(model: Model) -> "Reader":
        return Reader(None, Decoder.compile(model, None), {})

    @staticmethod
    def open(model: Model) -> "Reader":
        """A model that spells no English reads letter by letter."""
        if (lexicon := common_words(model.units)) is None:
            return Reader.letters(model)
        log_weights = dict(zip(lexicon.words, lexicon.log_weights.tolist(), strict=True))
        return Reader(Decoder.compile(model, lexicon), Decoder.compile(model, None), log_weights)

    @property
    def mode(self) -> Mode:
        return "letters" if self.listed is None else "lexicon" if self.free is None else "open"

    def read(self, bounds: Bounds, nbest: int, beam: float | None = None) -> list[Reading]:
        """Up to `nbest` different texts, best first."""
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
