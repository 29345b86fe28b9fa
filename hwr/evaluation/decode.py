"""The step that decodes a data directory against any number of lexicons, scoring each sample once."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from uuid import uuid4

from hwr.arrays import Floats
from hwr.data.archive import Entry, index_files, read_entries, read_table_index, write_archive
from hwr.data.directory import DataDir, frame_shards, read_features, read_inks
from hwr.data.features import extract_all, front_end_of
from hwr.errors import HwrError, refuse
from hwr.evaluation.scoring import NBEST_SUFFIX
from hwr.jobs.pool import Pool, shards
from hwr.jobs.step import Step, run_step
from hwr.models.decoder import prepare
from hwr.models.language import Language
from hwr.models.model import Model
from hwr.models.page import Line, choices, text_of
from hwr.models.reader import Reader
from hwr.models.second_look import SecondLook
from hwr.search.bound import Bounds
from hwr.settings import Decoding
from hwr.text.lexicon import Lexicon
from hwr.text.units import write_script

NO_LEXICON, OPEN = "none", "open"  # in place of a file: letter by letter, and as Recognizer does by default

Samples = Sequence[tuple[str, Entry]]
ScoredLine = tuple[Bounds, SecondLook | None]  # a line


@dataclass(frozen=True)
class Setup:
    """What a worker loads once and keeps between the jobs of one step."""

    model: Path
    lexicons: tuple[str, ...]
    source: str  # what the entries point to: "ink", "feats" or "scores"
    run: str  # tells this step from an earlier one on the same paths

    @staticmethod
    def of(model: Path, lexicons: Sequence[str], source: str) -> "Setup":
        return Setup(model, tuple(lexicons), source, uuid4().hex)

    def scores(self, samples: Samples) -> Iterator[Floats]:
        model, entries = load(self)[0], [entry for _, entry in samples]
        if self.source == "scores":
            for (key, entry), scores in zip(samples, read_entries(entries), strict=True):
                try:
                    yield model.checked(scores)
                except HwrError as error:
                    raise HwrError(f"{entry.path}: sample {key}: {error}") from None
        elif self.source == "ink" and model.front_end:
            yield from map(model.scores, extract_all(samples, model.front_end))
        else:
            yield from map(model.scores, read_features(entries, model.width))

    def bounds(self, samples: Samples) -> Iterator[Callable[[Reader], list[ScoredLine]]]:
        """For each sample, a function that gives its lines as a reader takes them: only ink can be cut into several."""
        model = load(self)[0]
        if self.source == "ink":
            for (key, entry), ink in zip(samples, read_inks(entry for _, entry in samples), strict=True):
                yield partial(_lines, Line(model, ink), f'{entry.path}: sample "{key}"')
        else:
            for scores in self.scores(samples):
                line: ScoredLine = prepare(model, scores), None
                yield partial(lambda lines, _: lines, [line])


def _lines(whole: Line, place: str, reader: Reader) -> list[ScoredLine]:
    try:
        return [(line.bounds, line.second_look) for line in whole.split(reader)]
    except HwrError as error:
        raise HwrError(f"{place}: {error}") from None


@lru_cache(1)
def load(setup: Setup) -> tuple[Model, list[Reader]]:
    model = Model.load(setup.model)
    special = {NO_LEXICON: lambda: Reader.letters(model), OPEN: lambda: Reader.open(model, Language.load(setup.model))}
    return model, [
        special[name]() if name in special else Reader.within(model, Lexicon.load(name)) for name in setup.lexicons
    ]


def reading_files(model: Path, lexicons: Sequence[str]) -> list[Path]:
    """What a step depends on when it reads with these lexicons."""
    lists = [Path(name) for name in lexicons if name not in (NO_LEXICON, OPEN)]
    return [*Model.files(model), *lists, *(Language.files(model) if OPEN in lexicons else ())]


def source_for(model_dir: Path, data: DataDir) -> str:
    """Stored features where they are the model's; otherwise the ink, through the model's own front end."""
    front_end = Model.load(model_dir).front_end
    return "feats" if front_end is None or front_end == front_end_of(data) else "ink"


def decode(
    model: Path,
    data: Path,
    lexicons: Sequence[str],
    out: Path,
    settings: Decoding,
    pool: Pool,
    scores: Path | None = None,
) -> None:
    """For lexicon NAME.txt, write NAME.nbest: id, text and score, best first. `scores` replaces the model's."""
    corpus, names = DataDir(data), [Path(name).stem for name in lexicons]
    if len(set(names)) < len(names):
        raise HwrError(f"two of the lexicons {', '.join(lexicons)} have one name. Rename one.")
    source = "scores" if scores else source_for(model, corpus)

    def body(step: Step) -> None:
        index = read_table_index(scores) if scores else corpus.index(source)
        refuse([f'{scores}: "{key}" is missing, but has a transcript.' for key in corpus.text if key not in index])
        jobs = frame_shards({key: index[key] for key in corpus.text}, 256)
        write_script(Model.load(model).units.script, step.staging)  # scoring compares by its rules
        with ExitStack() as stack:
            files = [stack.enter_context((step.staging / f"{name}{NBEST_SUFFIX}").open("wb")) for name in names]
            for texts in pool.map(step, decode_samples, jobs, Setup.of(model, lexicons, source), settings):
                for file, text in zip(files, texts, strict=True):
                    file.write(text.encode())

    inputs = [data / "text", *index_files(scores)] if scores else corpus.files(source)[1:]  # not the transcripts
    inputs += reading_files(model, lexicons)
    run_step("decode", out, body, inputs=inputs, settings={"decode": settings, "lexicons": names})


def decode_samples(samples: Samples, setup: Setup, settings: Decoding) -> list[str]:
    """For each lexicon, the lines of its .nbest file."""
    readers = load(setup)[1]
    lines: list[list[str]] = [[] for _ in readers]
    for (key, _), bounds_for in zip(samples, setup.bounds(samples), strict=True):
        for reader, out in zip(readers, lines, strict=True):
            slots = [reader.slots(bounds, settings.nbest, settings.beam, look) for bounds, look in bounds_for(reader)]
            rows = [(text_of(each.readings, " "), each.score) for each in choices(slots, settings.nbest)]
            out += [f"{key}\t{text}\t{score:.3f}\n" for text, score in rows or [("", -math.inf)]]
    return ["".join(each) for each in lines]


def write_scores(model: Path, data: Path, out: Path, pool: Pool) -> None:
    """scores.ark and scores.scp: a matrix of frames × states for each sample."""
    corpus = DataDir(data)
    source = source_for(model, corpus)

    def body(step: Step) -> None:
        jobs = shards(list(corpus.index(source).items()), 64)
        parts = pool.map(step, _scores, jobs, Setup.of(model, (), source))
        write_archive(step.staging / "scores.ark", (record for part in parts for record in part), out)

    run_step("scores", out, body, inputs=[*Model.files(model), *corpus.files(source)], settings={})


def _scores(samples: Samples, setup: Setup) -> list[tuple[str, Floats]]:
    return [(key, scores) for (key, _), scores in zip(samples, setup.scores(samples), strict=True)]
