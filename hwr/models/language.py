"""A model's language model: subwords, an n-gram model over them, and its weights in the search.

It may hold a second one, of the same form, for words that are written alone.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field, ValidationError

from hwr.arrays import Floats, Ints
from hwr.errors import HwrError
from hwr.files import read_text, replacing, write_lines
from hwr.models.model import read_arrays
from hwr.search.automaton import Automaton, compile_automaton, typed
from hwr.settings import Section
from hwr.text.ngrams import MARKERS, NGrams
from hwr.text.subwords import SPACE

ARRAYS, WEIGHTS = "language.npz", "language.json"
LONE = "lone_"  # before the names of the second model's arrays


class Weights(Section):
    scale: float = Field(
        default=0.6, ge=0, le=5, description="Of the log probabilities of text, against those of the ink."
    )
    unit_bonus: float = Field(default=1.4, ge=-10, le=10, description="Added for each unit but the space.")
    space_bonus: float = Field(default=1.0, ge=-10, le=10)
    common_words: float | None = Field(
        default=None, ge=-20, le=10, description="The log weight of English's word list."
    )


class _Stored(Weights):
    lone: Weights | None = None


@dataclass(frozen=True, eq=False)
class Language:
    subwords: list[str]  # the automaton's tokens
    automaton: Automaton
    weights: Weights
    lone: "Language | None" = None

    @staticmethod
    def of(ngrams: NGrams, origin: Path) -> "Language":
        """If no token has a ▁, the tokens are whole words."""
        tokens = ngrams.vocabulary[len(MARKERS) :]
        if not any(SPACE in token for token in tokens):
            tokens = [token + SPACE for token in tokens]
        elif not any(token.endswith(SPACE) for token in tokens if token != SPACE) and any(
            token.startswith(SPACE) for token in tokens if token != SPACE
        ):
            raise HwrError(
                f"{origin}: its subwords have {SPACE} before a word, and hwr needs it after. "
                "Train sentencepiece with treat_whitespace_as_suffix."
            )
        return Language([*MARKERS, *tokens], compile_automaton(ngrams), Weights())

    @staticmethod
    def files(folder: Path) -> list[Path]:
        return [*folder.glob(ARRAYS), *folder.glob(WEIGHTS)]

    def save(self, folder: Path) -> None:
        arrays = self._arrays() | (self.lone._arrays(LONE) if self.lone else {})
        with replacing(folder / ARRAYS) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
        stored = _Stored(**dict(self.weights), lone=self.lone.weights if self.lone else None)
        write_lines(folder / WEIGHTS, [stored.model_dump_json(indent=1)])

    def _arrays(self, prefix: str = "") -> dict[str, Ints | Floats]:
        arrays = {
            prefix + name: array.astype(np.float16 if array.dtype.kind == "f" else np.min_scalar_type(array.max()))
            for name, array in self.automaton._asdict().items()
        }
        return arrays | {prefix + "subwords": np.frombuffer("\n".join(self.subwords).encode(), np.uint8)}

    @staticmethod
    def load(folder: Path) -> "Language | None":
        """None if the model has no language model."""
        if not Language.files(folder):
            return None
        try:
            stored = _Stored.model_validate_json(read_text(folder / WEIGHTS))
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
            raise HwrError(f"{folder / WEIGHTS}: {'; '.join(faults)}.") from None
        arrays = read_arrays(folder / ARRAYS)

        def part(prefix: str, weights: Weights, lone: Language | None = None) -> Language:
            with suppress(KeyError, ValueError, TypeError, AttributeError):
                subwords = arrays[prefix + "subwords"].tobytes().decode().split("\n")
                automaton = typed(*(arrays[prefix + name] for name in Automaton._fields))
                if tuple(subwords[: len(MARKERS)]) == MARKERS and automaton.is_sound(len(subwords)):
                    return Language(subwords, automaton, weights, lone)
            raise HwrError(f"{folder / ARRAYS}: the file is damaged. Run `hwr add-lm` again.")

        return part(
            "", Weights(**stored.model_dump(exclude={"lone"})), part(LONE, stored.lone) if stored.lone else None
        )
