"""The step that gives a sequence model a language model, with its weights tuned on dev."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from statistics import fmean

from hwr.arrays import Floats
from hwr.data.archive import Entry
from hwr.data.directory import DataDir, read_inks
from hwr.errors import HwrError
from hwr.evaluation.scoring import exact_rates
from hwr.jobs.step import Step, run_step
from hwr.models.language import Language, Weights
from hwr.models.model import Model
from hwr.models.page import Line
from hwr.models.text import TextDecoder, letters_only
from hwr.text.english import common_words
from hwr.text.ngrams import read_arpa
from hwr.text.subwords import Alphabet, all_letters
from hwr.text.units import Units

MOST_CHARACTERS = 20_000  # of each dev set, evenly spread
MOVES = {"scale": 0.15, "unit_bonus": 0.6, "space_bonus": 1.5, "common_words": 1.5}  # the first of each weight
LEAST_GAIN = 0.005  # of the errors
START = Weights(common_words=-1.5)
# Not tuned for each model: dev sets have so few unknown words that tuning would trade them away.
LONE = Weights(scale=0.55, unit_bonus=1.2, space_bonus=0, common_words=0)

Labelled = tuple[str, Entry]  # a transcript, and where its ink is
Case = tuple[str, list[Floats]]  # a transcript, and the scores of each line


def add_language(model_dir: Path, source: Path, devs: Sequence[Path], lone_arpa: Path | None = None) -> None:
    """Write language.npz and language.json into the model's folder. Each dev set counts the same.

    `source` is an ARPA file, or another model whose language model is taken over.
    """

    def body(step: Step) -> None:
        model = Model.load(model_dir)
        language = Language.load(source) if source.is_dir() else _read(source, START, model.units)
        if not language:
            raise HwrError(f"{source}: this folder has no language model. Give an ARPA file, or a model that has one.")
        if model.kind != "ctc" or not model.front_end:
            raise HwrError(f"{model_dir}: only a sequence model, such as exp/ctc, takes a language model.")
        lone = _read(lone_arpa, LONE, model.units) if lone_arpa else language.lone
        language = replace(language, lone=None)
        if sets := [[(data.text[key], ink) for key, ink in data.index("ink").items()] for data in map(DataDir, devs)]:
            language = _tuned(model.units, language, [_cases(model, each) for each in sets], step)
            if lone and not _helps(lone, language, model, chain(*sets)):
                step.log("the model of lone words is left out: on dev, it is of no help", show=True)
                lone = None
        replace(language, lone=lone).save(step.staging)

    inputs = [*Model.files(model_dir), *(Language.files(source) if source.is_dir() else [source])]
    inputs += [path for dev in devs for path in DataDir(dev).files("ink")] + ([lone_arpa] if lone_arpa else [])
    run_step("add_lm", model_dir, body, inputs=inputs, settings={})


def _read(arpa: Path, weights: Weights, units: Units) -> Language:
    weights = weights if common_words(units) else weights.model_copy(update={"common_words": None})
    return replace(Language.of(read_arpa(arpa), arpa), weights=weights)


def _helps(lone: Language, text: Language, model: Model, dev: Iterable[Labelled]) -> bool:
    """Whether `lone` reads dev's lone words better. Those outside the word list count as much as those in it."""
    alphabet, common = Alphabet(model.units), common_words(model.units)
    listed = set(common.words if common else ())
    groups: dict[bool, list[Labelled]] = defaultdict(list)
    for word, ink in dev:
        if all_letters(word):
            groups[word.lower() in listed].append((word, ink))
    sets = [
        [(word, [letters_only(scores, alphabet) for scores in lines]) for word, lines in _cases(model, group)]
        for group in groups.values()
    ]
    return bool(sets) and _errors(model.units, lone, sets) < _errors(model.units, text, sets)


def _tuned(units: Units, language: Language, sets: Sequence[Sequence[Case]], step: Step) -> Language:
    @cache
    def errors(weights: Weights) -> float:
        rate = _errors(units, replace(language, weights=weights), sets)
        step.log(f"{weights}: {rate:.2f}% character errors")
        return rate

    best = language.weights
    for share in (1, 0.5):
        for name, move in MOVES.items():
            for sign in (1, -1):
                while (other := _moved(best, name, sign * share * move)) and (
                    errors(other) < errors(best) * (1 - LEAST_GAIN)
                ):
                    best = other
    step.log(f"{best}: {errors(best):.2f}% character errors on dev", show=True)
    return replace(language, weights=best)


def _moved(weights: Weights, name: str, move: float) -> Weights | None:
    """None past the weight's limits."""
    try:
        return Weights.model_validate(weights.model_dump() | {name: round(getattr(weights, name) + move, 4)})
    except (TypeError, ValueError):
        return None


def _cases(model: Model, samples: Sequence[Labelled]) -> list[Case]:
    texts, entries = zip(*samples[:: -(-sum(len(text) for text, _ in samples) // MOST_CHARACTERS)], strict=True)
    return [
        (model.units.correct(text), [line.bounds.scores for line in Line(model, ink).split()])
        for text, ink in zip(texts, read_inks(entries), strict=True)
    ]


def _errors(units: Units, language: Language, sets: Sequence[Sequence[Case]]) -> float:
    """The mean over the sets of the character errors (%)."""
    read = TextDecoder.compile(units, language).best_text
    return fmean(exact_rates([(text, " ".join(map(read, lines))) for text, lines in cases])[0] for cases in sets)
