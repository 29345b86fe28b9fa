"""Accuracy with its interval, top-5 accuracy and character errors, ignoring case; for lines, exact error rates too."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from hwr.data.directory import DataDir
from hwr.errors import HwrError
from hwr.files import numbered_lines, write_lines
from hwr.jobs.step import Step, run_step
from hwr.text.units import SCRIPT_FILE, script_in

NBEST_SUFFIX = ".nbest"
RESAMPLES = 2000
COLUMNS = ("lexicon", "samples", "accuracy", "low", "high", "top5", "cer", "unseen", "unseen_accuracy")
LINE_COLUMNS = ("exact_cer", "exact_wer", "unseen_exact_cer", "unseen_exact_wer")
_BESIDE_PUNCTUATION = re.compile(r" *([!-/:-@\[-`{-~‘’“”।]) *")


def read_nbest(path: Path) -> dict[str, list[str]]:
    answers = defaultdict(list)
    for number, line in numbered_lines(path):
        if len(cells := line.split("\t")) != 3:
            raise HwrError(f"{path}:{number}: a line must be an id, a text and a score, with tabs between.")
        answers[cells[0]].append(cells[1])
    return answers


def writer_interval(right: Sequence[bool], writers: Sequence[str]) -> tuple[float, float]:
    """The 95% bootstrap interval of the accuracy (%), drawing whole writers, since one writer's errors go together."""
    groups = np.unique(writers, return_inverse=True)[1]
    hits, counts = np.bincount(groups, right), np.bincount(groups)
    random = np.random.default_rng(0)
    draws = (random.integers(len(counts), size=len(counts)) for _ in range(RESAMPLES))
    low, high = np.percentile([100 * hits[draw].sum() / counts[draw].sum() for draw in draws], (2.5, 97.5))
    return float(low), float(high)


def exact_rates(pairs: Sequence[tuple[str, str]]) -> tuple[float, float]:
    """Character and word errors (%) of (truth, answer). Case and punctuation count, but not spaces beside punctuation.

    A punctuation mark is a word of its own.
    """
    characters = [[_BESIDE_PUNCTUATION.sub(r"\1", text) for text in pair] for pair in pairs]
    words = [[_BESIDE_PUNCTUATION.sub(r" \1 ", text).split() for text in pair] for pair in pairs]
    return _error_rate(characters), _error_rate(words)


def _error_rate(pairs: Sequence[Sequence[Sequence[str]]]) -> float:
    return 100 * sum(Levenshtein.distance(truth, answer) for truth, answer in pairs) / sum(len(p[0]) for p in pairs)


def measure(
    truths: Mapping[str, str],
    answers: Mapping[str, list[str]],
    writers: Mapping[str, str],
    seen: Collection[str] | None,
) -> dict[str, float]:
    """No answer is a wrong one. `seen` holds the training texts, case-folded. Rates are in percent."""
    wanted = [text.casefold() for text in truths.values()]
    given = [[text.casefold() for text in answers.get(key) or [""]] for key in truths]
    right = [truth == texts[0] for truth, texts in zip(wanted, given, strict=True)]
    low, high = writer_interval(right, [writers[key] for key in truths])
    figures = {
        "samples": len(right),
        "accuracy": 100 * sum(right) / len(right),
        "low": low,
        "high": high,
        "top5": 100 * sum(truth in texts[:5] for truth, texts in zip(wanted, given, strict=True)) / len(right),
        "cer": _error_rate([(truth, texts[0]) for truth, texts in zip(wanted, given, strict=True)]),
    }
    if seen is not None and (new := [hit for hit, truth in zip(right, wanted, strict=True) if truth not in seen]):
        figures |= {"unseen": len(new), "unseen_accuracy": 100 * sum(new) / len(new)}
    if 2 * sum(" " in truth for truth in wanted) > len(wanted):
        pairs = [(truth, (answers.get(key) or [""])[0]) for key, truth in truths.items()]
        fresh = [pair for pair in pairs if seen is not None and pair[0].casefold() not in seen]
        figures |= zip(LINE_COLUMNS, exact_rates(pairs) + (exact_rates(fresh) if fresh else ()), strict=False)
    return figures


def score(data: Path, decoded: Path, train: Path | None = None) -> None:
    """Write scores.tsv, a row for each N-best file in `decoded`. With `train`, also score the words that it lacks."""
    lists = sorted(decoded.glob(f"*{NBEST_SUFFIX}"), key=lambda path: (len(path.stem), path.stem))
    if not lists:
        raise HwrError(f"{decoded}: there are no .nbest files. Run `hwr decode` first.")

    def body(step: Step) -> None:
        corpus, correct = DataDir(data), script.correct if (script := script_in(decoded)) else str
        truths = {key: correct(text) for key, text in corpus.text.items()}
        seen = {correct(text).casefold() for text in DataDir(train).text.values()} if train else None
        rows: list[list[str]] = []
        for path in lists:
            answers = {key: list(map(correct, texts)) for key, texts in read_nbest(path).items()}
            figures = measure(truths, answers, corpus.writers, seen)
            cells = {name: str(value) if isinstance(value, int) else f"{value:.2f}" for name, value in figures.items()}
            columns = COLUMNS + LINE_COLUMNS * (LINE_COLUMNS[0] in figures)
            rows = [list(columns), *rows[1:], [path.stem, *(cells.get(name, "") for name in columns[1:])]]
        write_lines(step.staging / "scores.tsv", map("\t".join, rows))

    inputs = [data / "text", data / "utt2spk", *lists, *([train / "text"] if train else [])]
    inputs += decoded.glob(SCRIPT_FILE)
    run_step("score", decoded, body, inputs=inputs, settings={"lexicons": [path.stem for path in lists]})
