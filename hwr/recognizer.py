"""The public API: ink in, ranked text out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Literal

from hwr.errors import HwrError
from hwr.files import PathLike
from hwr.ink.ink import Ink, Strokes
from hwr.models.confidence import UNCALIBRATED, confidences, evidence, read_calibration
from hwr.models.decoder import RIVALS
from hwr.models.language import Language
from hwr.models.letters import Letter
from hwr.models.model import Model
from hwr.models.page import Line, Word, choices, page_letters, page_words, text_of
from hwr.models.reader import Reader
from hwr.models.text import Slot
from hwr.text.lexicon import Lexicon, LexiconSource

ENGLISH = Path(__file__).parent / "english"
MAX_NBEST = 1000


def model_folder(name: str) -> Path:
    """Where a command takes a model by path or by name, "english" is the shipped one."""
    return ENGLISH if name.lower() == ENGLISH.name else Path(name)


@dataclass(frozen=True)
class Candidate:
    text: str  # with a newline between lines
    confidence: float  # the chance that the text is right, ignoring case
    score: float  # a log score, which orders the candidates for one ink
    _find_letters: Callable[[], list[Letter]] = field(repr=False, compare=False)
    _find_words: Callable[[Sequence[Letter]], list[Word]] = field(repr=False, compare=False)

    @cached_property
    def letters(self) -> list[Letter]:
        """Each letter with its strokes and points, worked out when first asked for."""
        return self._find_letters()

    @cached_property
    def words(self) -> list[Word]:
        """Each word with its confidence, strokes and box."""
        return self._find_words(self.letters)


class Recognizer:
    """Reads a character, a word, a line or a page. One instance may be used from many threads at once.

    `model` is a model directory; the default is the shipped English model. For the others, see `set_lexicon`.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        lexicon: LexiconSource | Literal[False] | None = None,
        prefer: LexiconSource | None = None,
    ) -> None:
        folder = ENGLISH if model is None else Path(model)
        self._model = Model.load(folder)
        if self._model.front_end is None:
            raise HwrError(f"{folder}: this model was trained on features from elsewhere, so it cannot read ink.")
        self._calibration = read_calibration(folder)
        self._language = cache(partial(Language.load, folder.absolute()))  # only any text needs it
        self.set_lexicon(lexicon, prefer)

    def set_lexicon(
        self, lexicon: LexiconSource | Literal[False] | None = None, prefer: LexiconSource | None = None
    ) -> None:
        """Answer only from `lexicon`: a file, a list of words, or a mapping from words to weights.

        With None, read any text; `prefer` then makes some words likelier. With False, read letter by letter.
        Calls under way finish with the old lexicon, and it stays if the new one is refused.
        """
        if lexicon is None:
            self._reader = Reader.open(self._model, self._language(), None if prefer is None else Lexicon.load(prefer))
        elif prefer is not None:
            raise HwrError("words can be preferred only in reading any text. Give those or a lexicon, not both.")
        elif lexicon is False:
            self._reader = Reader.letters(self._model)
        else:
            self._reader = Reader.within(self._model, Lexicon.load(lexicon))

    def recognize(self, strokes: Strokes | Ink, nbest: int = 1) -> list[Candidate]:
        """The `nbest` likeliest texts, best first; fewer, or none, if no more words fit so little ink.

        A stroke is a sequence of points [x, y] or [x, y, t], in any unit, with y pointing down.
        """
        if not isinstance(nbest, int | Integral) or not 1 <= nbest <= MAX_NBEST:
            raise HwrError(f"nbest must be a whole number from 1 to {MAX_NBEST}, not {nbest!r}.")
        reader, whole = self._reader, Line(self._model, Ink.from_strokes(strokes))
        lines = whole.split(reader)
        slots, chances = zip(*(self._weigh(reader, line, nbest, len(lines) == 1) for line in lines), strict=True)
        candidates: dict[str, Candidate] = {}
        for readings, ranks, score in choices(slots, nbest):
            text, own = text_of(readings), [each[rank] for each, rank in zip(chain(*chances), ranks, strict=True)]
            letters, words = partial(page_letters, lines, readings), partial(page_words, whole.ink, readings, own)
            candidates.setdefault(text, Candidate(text, math.prod(own), score, letters, words))
        return list(candidates.values())

    def _weigh(self, reader: Reader, line: Line, nbest: int, alone: bool) -> tuple[list[Slot], list[list[float]]]:
        """A line's slots, and the confidence of each reading in each."""
        bounds = line.bounds
        slots = reader.slots(bounds, RIVALS, look=line.second_look)
        rivals = [len(slot.readings) for slot in slots]
        readings = slots[0].readings
        # Those after the rivals come from a longer search, so nbest changes no answer.
        for beam in (None, 40, math.inf):
            if alone and len(slots) == 1 and 0 < len(readings) < nbest:
                known, (more, *others) = {each.text for each in readings}, reader.slots(bounds, nbest + RIVALS, beam)
                last = -math.inf if others else readings[-1].score
                readings += [each for each in more.readings if each.text not in known and each.score <= last]
        coefficients = self._calibration.get(reader.mode, UNCALIBRATED)
        return slots, [
            confidences(evidence(slot.readings, self._model.kind, slot.best), coefficients, count) if count else []
            for slot, count in zip(slots, rivals, strict=True)
        ]
