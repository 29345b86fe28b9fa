"""The units that a model writes with. Each is one character."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hwr.arrays import Ints
from hwr.errors import HwrError, refuse
from hwr.files import numbered_lines, write_lines

MAX_UNITS = 2000
SPACE = "<space>"
_LOOKALIKES = {"‘": "'", "’": "'", "“": '"', "”": '"', "‐": "-", "‑": "-", "–": "-", "—": "-", "−": "-"}


def describe_character(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, 'with no name')}"


@dataclass(frozen=True)
class Units:
    symbols: tuple[str, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self) <= MAX_UNITS or len(set(self.symbols)) < len(self) or set(map(len, self.symbols)) != {1}:
            raise HwrError(f"the units must be 1 to {MAX_UNITS} different characters.")

    def __len__(self) -> int:
        return len(self.symbols)

    @staticmethod
    def of(texts: Iterable[str]) -> "Units":
        return Units(tuple(sorted(set("".join(texts)))))

    @staticmethod
    def read(path: Path) -> "Units":
        lines = [(number, " " if line == SPACE else line) for number, line in numbered_lines(path)]
        refuse([f'{path}:{n}: "{line}" is not one character, or {SPACE}.' for n, line in lines if len(line) != 1])
        return Units(tuple(dict.fromkeys(line for _, line in lines)))

    def write(self, path: Path) -> None:
        write_lines(path, (SPACE if symbol == " " else symbol for symbol in self.symbols))

    @cached_property
    def _numbers(self) -> Ints:
        numbers = np.full(max(map(ord, self.symbols)) + 2, -1, np.int32)
        numbers[[ord(symbol) for symbol in self.symbols]] = np.arange(len(self))
        return numbers

    def encode(self, text: str) -> Ints:
        """Each character's unit, or -1."""
        return self._numbers.take(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4"), mode="clip")

    def decode(self, units: Sequence[int] | Ints) -> str:
        return "".join(self.symbols[unit] for unit in units)

    def missing(self, text: str) -> list[str]:
        return sorted(set(text).difference(self.symbols))

    def stand_ins(self, text: str) -> dict[int, str | None]:
        """For str.translate: plain letters, quotes and dashes, and no space, where the units lack the real thing."""
        table: dict[int, str | None] = {}
        for character in self.missing(text):
            base, *marks = list(unicodedata.normalize("NFD", character))
            if marks and all("\u0300" <= mark <= "\u036f" for mark in marks):
                table[ord(character)] = base
            elif character in _LOOKALIKES:
                table[ord(character)] = _LOOKALIKES[character]
            elif character == " ":
                table[ord(character)] = None
        return table
