"""The step that fuses systems' N-best lists by a weighted sum of their scores. docs/fusion.md gives the method."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hwr.arrays import Floats, Ints, offsets
from hwr.data.directory import DataDir
from hwr.errors import HwrError, refuse
from hwr.evaluation.scoring import NBEST_SUFFIX
from hwr.files import numbered_lines, write_lines
from hwr.jobs.step import Step, run_step
from hwr.text.normalise import normalise
from hwr.text.units import SCRIPT_FILE, script_in, write_script

FOLDS = 5
TERMS = ("score", "unlisted", "last_score")  # each system has a weight for each
RIDGE = 1.0  # on weights of terms with a root mean square of 1
MAX_SCORE = 1e15

Ranking = Sequence[tuple[str, float]]  # texts with their scores


class Candidates(NamedTuple):
    """The texts that any system lists for one sample."""

    texts: list[str]
    terms: Floats  # (texts, systems × TERMS)
    right: int | None  # which is the transcript


def read_rankings(path: Path, ids: Mapping[str, object]) -> dict[str, Ranking]:
    """An .nbest file, which must have just these samples. One with no answer has an empty ranking."""
    rankings: dict[str, list[tuple[str, float]]] = {}
    faults = []
    for number, line in numbered_lines(path):
        try:
            key, text, score = (cell.strip() for cell in line.split("\t"))
            value = float(score)
        except ValueError:
            faults.append(f"{path}:{number}: a line must be an id, a text and a number, with tabs between.")
            continue
        ranking = rankings.setdefault(key, [])
        if key not in ids:
            faults.append(f'{path}:{number}: the data directory has no sample "{key}".')
        elif text and abs(value) <= MAX_SCORE:
            ranking.append((normalise(text), value))
        elif text and value != -math.inf:
            faults.append(f"{path}:{number}: the score is {score}. It must be -inf, or within ±{MAX_SCORE:g}.")
    refuse(faults or [f'{path}: "{key}" is missing, but has a transcript.' for key in ids if key not in rankings])
    return {key: rankings[key] for key in ids}


def ranking_lines(key: str, ranking: Ranking) -> list[str]:
    """Best first."""
    ranked = sorted(ranking, key=lambda pair: -pair[1]) or [("", -math.inf)]
    return [f"{key}\t{text}\t{score:.3f}" for text, score in ranked]


def candidates_of(rankings: Sequence[Ranking], truth: str, same: Callable[[str], str]) -> Candidates:
    """Texts are one candidate if `same` gives them one form; it is shown as the first system to list it has it."""
    shown: dict[str, str] = {}
    systems: list[dict[str, float]] = [{} for _ in rankings]
    for ranking, scores in zip(rankings, systems, strict=True):
        for text, score in sorted(ranking, key=lambda pair: -pair[1]):
            shown.setdefault(form := same(text), text)
            scores.setdefault(form, score)
    terms = np.zeros((len(shown), len(systems), len(TERMS)))
    for column, scores in enumerate(systems):
        if scores:
            best, last = max(scores.values()), min(scores.values())
            terms[:, column] = [(scores[f] - best, 0, 0) if f in scores else (0, -1, last - best) for f in shown]
    right = list(shown).index(same(truth)) if same(truth) in shown else None
    return Candidates(list(shown.values()), terms.reshape(len(shown), len(systems) * len(TERMS)), right)


def _log_posteriors(scores: Floats, starts: Ints) -> Floats:
    return np.asarray(scores - np.logaddexp.reduceat(scores, starts[:-1]).repeat(np.diff(starts)))


def fit_weights(samples: Sequence[Candidates]) -> Floats:
    """Those that make the transcripts likeliest among their candidates, by Newton's method: the problem is convex."""
    usable = [each for each in samples if each.right is not None]
    if not usable:
        raise HwrError("no list holds its sample's transcript, so there is nothing to fit the weights on.")
    terms, starts = np.concatenate([each.terms for each in usable]), offsets([len(each.texts) for each in usable])
    rights = starts[:-1] + np.array([each.right for each in usable])
    sizes = np.sqrt(np.mean(terms**2, 0))
    sizes[sizes == 0] = 1
    terms /= sizes

    def loss(weights: Floats) -> float:
        return float(RIDGE * weights @ weights / 2 - _log_posteriors(terms @ weights, starts)[rights].sum())

    weights = np.zeros(len(sizes))
    for _ in range(100):
        weighted = terms * np.exp(_log_posteriors(terms @ weights, starts))[:, None]
        means = np.add.reduceat(weighted, starts[:-1])
        slope = RIDGE * weights + (means - terms[rights]).sum(0)
        move = np.linalg.solve(RIDGE * np.eye(len(sizes)) + terms.T @ weighted - means.T @ means, slope)
        if slope @ move < 1e-8:
            break
        before = loss(weights)
        while loss(weights - move) > before:
            move /= 2
        weights -= move
    return np.asarray(weights / sizes)


def fused(sample: Candidates, weights: Floats) -> Ranking:
    """Each text with the log of its chance among the candidates."""
    scores = sample.terms @ weights
    return list(zip(sample.texts, (scores - np.logaddexp.reduce(scores)).tolist(), strict=True))


def cross_validated(samples: Mapping[str, Candidates], writers: Mapping[str, str]) -> dict[str, Ranking]:
    """Each writer's samples are fused with weights that were fitted on other writers."""
    folds = {writer: number % FOLDS for number, writer in enumerate(sorted(set(writers.values())))}
    weights = {
        fold: fit_weights([each for key, each in samples.items() if folds[writers[key]] != fold])
        for fold in set(folds.values())
    }
    return {key: fused(each, weights[folds[writers[key]]]) for key, each in samples.items()}


def fuse(data: Path, systems: Sequence[Path], out: Path, dev: Path | None = None) -> None:
    """Fuse each lexicon's list that all of SYSTEM/decode_SET have, where SET is the name of `data`.

    The weights are fitted on `dev`, from the systems' lists of it; without one, they are cross-validated on `data`.
    """
    corpus = DataDir(data)
    tuning = DataDir(dev) if dev and dev.resolve() != data.resolve() else corpus
    folders = {each: [system / f"decode_{each.path.name}" for system in systems] for each in (corpus, tuning)}
    sources = [folder for each in folders.values() for folder in each]
    if len(systems) < 2:
        raise HwrError("fusion needs two systems or more.")
    if out.resolve() in map(Path.resolve, sources):
        raise HwrError(f"{out}: the fused lists need a folder other than those that they are made from.")
    names = _common_lists(sources)

    def body(step: Step) -> None:
        _check_writers(corpus, tuning)
        write_script(script := script_in(sources[0]), step.staging)
        correct = script.correct if script else str
        for name in names:
            samples = {each: dict(_read(each, folders[each], name, correct)) for each in folders}
            try:
                weights = fit_weights(list(samples[tuning].values()))
                if tuning is corpus:
                    rankings = cross_validated(samples[corpus], corpus.writers)
                else:
                    rankings = {key: fused(each, weights) for key, each in samples[corpus].items()}
            except HwrError as error:
                raise HwrError(f"{tuning.path}, {name}: {error}") from None
            write_lines(step.staging / name, (line for each in rankings.items() for line in ranking_lines(*each)))
            rows = enumerate(weights.reshape(-1, len(TERMS)), 1)
            table = [("system", *TERMS), *((str(n), *(f"{weight:.4g}" for weight in row)) for n, row in rows)]
            write_lines((step.staging / name).with_suffix(".weights.tsv"), map("\t".join, table))

    inputs = [each.path / name for each in folders for name in ("text", "utt2spk")]
    inputs += [*(folder / name for folder in sources for name in names), *sources[0].glob(SCRIPT_FILE)]
    run_step("fuse", out, body, inputs=inputs, settings={"lists": names})


def _common_lists(folders: Sequence[Path]) -> list[str]:
    found = {folder: sorted(path.name for path in folder.glob(f"*{NBEST_SUFFIX}")) for folder in folders}
    refuse([f"{folder}: there are no .nbest files. Run `hwr decode` first." for folder in found if not found[folder]])
    if common := set.intersection(*map(set, found.values())):
        return sorted(common)
    having = "; ".join(f"{folder} has {', '.join(names)}" for folder, names in found.items())
    raise HwrError(f"the systems were decoded with no lexicon in common: {having}.")


def _check_writers(corpus: DataDir, tuning: DataDir) -> None:
    writers = set(corpus.writers.values())
    if tuning is corpus and len(writers) < 2:
        raise HwrError(f"{corpus.path}: cross-validation needs two writers or more. Fit the weights with --dev.")
    if tuning is not corpus and (both := writers.intersection(tuning.writers.values())):
        raise HwrError(f'{tuning.path}: the writer "{min(both)}" is also in {corpus.path}. Fit on other writers.')


def _read(
    data: DataDir, folders: Sequence[Path], name: str, correct: Callable[[str], str]
) -> Iterator[tuple[str, Candidates]]:
    systems = [read_rankings(folder / name, data.text) for folder in folders]
    for key, truth in data.text.items():
        yield key, candidates_of([each[key] for each in systems], truth, lambda text: correct(text).casefold())
