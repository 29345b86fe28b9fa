"""From a line's scores to any text, under a language model, with the rivals of each word."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hwr.arrays import Floats
from hwr.models.decoder import Reading
from hwr.models.forest import Listed, compile_forest
from hwr.models.language import Language
from hwr.search.beam import Forest, Found, beam_search
from hwr.text.english import common_words
from hwr.text.lexicon import Lexicon
from hwr.text.subwords import Alphabet
from hwr.text.units import Units

PREFERRED = 0.0  # the log weight of a user's words, all together, beside the n-gram model's
ONE_WORD = 2.0  # added to the log score of one word against that of several, for a gap in a name is seldom a space


class Slot(NamedTuple):
    """The place of one word in a line or, without a language model, of all its text."""

    readings: list[Reading]  # best first
    best: float  # the score of the best free sequence of units there


@dataclass(frozen=True, eq=False)
class TextDecoder:
    alphabet: Alphabet
    language: Language
    forest: Forest
    lone: "TextDecoder | None"  # for ink that is one word

    @staticmethod
    def compile(units: Units, language: Language, preferred: Lexicon | None = None) -> "TextDecoder":
        alphabet = Alphabet(units)
        own = [(Listed.of(preferred, alphabet), PREFERRED)] if preferred else []
        common = cache(lambda: (words := common_words(units)) and Listed.of(words, alphabet))

        def part(language: Language) -> TextDecoder:
            weight = language.weights.common_words
            lists = [(listed, weight)] if weight is not None and (listed := common()) else []
            forest = compile_forest(alphabet, language, lists + own)
            return TextDecoder(alphabet, language, forest, part(language.lone) if language.lone else None)

        return part(language)

    def best_text(self, scores: Floats) -> str:
        """Without the model of lone words."""
        return "".join(self._reading(each, 0).text for each in self._search(scores, self.forest.begin, 1)[:1])

    def slots(self, scores: Floats, effort: int = 1) -> list[Slot]:
        """The best text cuts the line into words. Each is then searched again alone, after the word before it."""
        whole = self._search(scores, self.forest.begin, effort)
        if self.lone and (slot := self._one_word(self.lone, whole, scores, effort)):
            return [slot]
        spaces = np.flatnonzero(whole[0].symbols == self.alphabet.space).tolist() if whole else []
        if len(spaces) < 2:
            return [self._slot(whole, scores)]
        line, slots = whole[0], []
        for before, space in pairwise([-1, *spaces]):
            state, start = (line.states[before], line.frames[before] + 1) if before >= 0 else (self.forest.begin, 0)
            own = scores[start : line.frames[space]]
            slot = self._slot(self._search(own, int(state), effort), own)
            chosen = line.symbols[before + 1 : space]
            # The words after it have had their say, so the line's choice comes first.
            same = [each for each in slot.readings if np.array_equal(each.units, chosen)]
            first = same[0] if same else Reading(self.alphabet.units.decode(chosen), chosen, 0.0, 0.0)
            top = slot.readings[0].score if slot.readings else first.score
            others = [each for each in slot.readings if each.text != first.text]
            slots.append(slot._replace(readings=[first._replace(prior=top - first.ink), *others]))
        return slots

    def _one_word(self, lone: "TextDecoder", whole: list[Found], scores: Floats, effort: int) -> Slot | None:
        """None unless the ink is likely to be one word of letters. Its other readings stay as that word's rivals."""
        is_letter, space = self.alphabet.is_letter, self.alphabet.space
        word = next((each for each in whole if is_letter[each.symbols[:-1]].all()), None)
        if not word or word.score + ONE_WORD < whole[0].score:
            return None
        if not is_letter[whole[0].symbols[whole[0].symbols != space]].all():
            return None
        if not (found := lone._search(letters_only(scores, self.alphabet), lone.forest.begin, effort)):
            return None
        top = found[0].score
        for each in whole:
            if not is_letter[each.symbols[:-1]].all():
                score = top + min(0, each.score - word.score - ONE_WORD * (space in each.symbols[:-1]))
                found.append(each._replace(score=score, prior=each.prior + score - each.score))
        return self._slot(sorted(found, key=lambda each: -each.score), scores)

    def _search(self, scores: Floats, state: int, effort: int) -> list[Found]:
        """One more frame holds the space that ends the last word."""
        chances = np.zeros((len(scores) + 1, len(self.alphabet.symbols) + 1))
        np.exp(np.maximum(scores, -200), out=chances[:-1, : scores.shape[1]], dtype=np.float64)
        chances[-1, [0, self.alphabet.space + 1]] = 1
        for wider in (effort, 2 * effort, 4 * effort):
            if found := beam_search(self.forest, self.language.automaton, chances, state, wider):
                break
        return found

    def _slot(self, found: list[Found], scores: Floats) -> Slot:
        best = float(scores.max(1).sum())
        readings: dict[str, Reading] = {}
        for each in found:
            if (reading := self._reading(each, best)).text not in readings:
                readings[reading.text] = reading
        return Slot(list(readings.values()), best)

    def _reading(self, found: Found, best: float) -> Reading:
        units = found.symbols[:-1]
        return Reading(self.alphabet.units.decode(units), units, found.score - found.prior - best, found.prior)


def letters_only(scores: Floats, alphabet: Alphabet) -> Floats:
    """The scores for a lone word: a space counts as a blank, and only letters remain."""
    kept = np.where(np.append(True, alphabet.is_letter)[: scores.shape[1]], scores, -np.inf)
    if alphabet.space + 1 < scores.shape[1]:
        kept[:, 0] = np.logaddexp(scores[:, 0], scores[:, alphabet.space + 1])
    return kept
