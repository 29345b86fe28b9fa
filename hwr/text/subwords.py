"""How a language model names runs of units: in lower case, in the order of writing, with ▁ for the space after a word.

A unit of several characters stands between ⟨ and ⟩.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwr.arrays import Bools, Ints, offsets
from hwr.text.units import Units

SPACE = "▁"
_NAME = re.compile("⟨.+?⟩|.")


def all_letters(text: str) -> bool:
    """Whether it is free of digits, punctuation, signs and spaces. Unlike `isalpha`, this allows vowel signs."""
    return all(unicodedata.category(each)[0] not in "NPSZ" for each in text)


@dataclass(frozen=True, eq=False)
class Alphabet:
    """A model's units, and a space after them if they have none."""

    units: Units

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return self.units.symbols + (" ",) * (" " not in self.units.symbols)

    @cached_property
    def space(self) -> int:
        return self.symbols.index(" ")

    @cached_property
    def folded(self) -> Ints:
        """For each symbol, the one that stands for it in a language model: its lower case, if there is one."""
        numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        return np.array([numbers.get(symbol.lower(), number) for symbol, number in numbers.items()], np.int32)

    @cached_property
    def is_letter(self) -> Bools:
        return np.array([*map(all_letters, self.symbols)])

    @cached_property
    def _names(self) -> list[str]:
        return [f"⟨{each.replace(' ', SPACE)}⟩" if each[1:] else each.replace(" ", SPACE) for each in self.symbols]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self._names, self.folded.tolist(), strict=True))

    def name(self, symbols: Iterable[int]) -> str:
        return "".join(self._names[symbol] for symbol in symbols)

    def parse(self, subword: str) -> list[int] | None:
        """None if the units cannot spell it."""
        symbols = [self._numbers.get(name, -1) for name in _NAME.findall(subword)]
        return symbols if symbols and min(symbols) >= 0 else None

    def spell(self, words: Sequence[str]) -> tuple[Ints, Ints, Ints]:
        """Each way to write each word that can be spelt, the usual one first: folded symbols, starts, and the word."""
        if stand_ins := self.units.stand_ins("".join(words)):
            words = [word.translate(stand_ins) for word in words]
        if missing := set("".join(words)).difference("".join(self.symbols)):
            other_case = {ord(each): each.swapcase() for each in missing if len(each.swapcase()) == 1}
            words = [word.translate(other_case) for word in words]
        encoded, lengths, owners = self.units.encode_ways(words)
        usable = np.minimum.reduceat(encoded, offsets(lengths)[:-1]) >= 0
        return self.folded[encoded[usable.repeat(lengths)]], offsets(lengths[usable]), owners[usable]
