"""The steps that write N-best lists: by forward sums, from the segmentation graph, and by a classifier's rescoring."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from hwr.arrays import BARELY_POSSIBLE, Floats, Ints, offsets
from hwr.data.archive import Entry
from hwr.data.directory import DataDir, frame_shards
from hwr.data.features import extract_all
from hwr.errors import HwrError
from hwr.evaluation.fusion import Ranking, ranking_lines, read_rankings
from hwr.evaluation.scoring import NBEST_SUFFIX
from hwr.files import write_lines
from hwr.jobs.pool import Pool
from hwr.jobs.step import Step, run_step
from hwr.models.align import transcript_trellis
from hwr.models.decoder import Decoder, prepare, unit_sums
from hwr.models.model import SCALES, Model
from hwr.search.trellis import best_path
from hwr.settings import Decoding
from hwr.text.lexicon import Lexicon
from hwr.text.units import Units
from hwr_papers.hybrids.classifier import LETTER_BONUS, Classifier
from hwr_papers.hybrids.letters import front_end_of_model

SHIFTS = (-3, 0, 3)  # frames by which rescoring may move each of the HMM's bounds between letters

Job = tuple[Sequence[tuple[str, Entry]], list[Ranking]]  # some samples' ink, and their earlier lists if there are any


def _write_lists(
    data: Path,
    source: Path,
    out: Path,
    pool: Pool,
    models: list[Path],
    read: Callable[..., list[Ranking]],
    *shared: Any,
) -> None:
    """`source` is a lexicon or an earlier .nbest file; the new file takes its name."""
    corpus = DataDir(data)

    def body(step: Step) -> None:
        index = corpus.index("ink")
        earlier = read_rankings(source, index) if source.suffix == NBEST_SUFFIX else {}
        jobs = [(part, [earlier.get(key, []) for key, _ in part]) for part in frame_shards(index, 640)]
        rankings = chain.from_iterable(pool.map(step, read, jobs, *shared))
        lines = chain.from_iterable(map(ranking_lines, index, rankings))
        write_lines(step.staging / f"{source.stem}{NBEST_SUFFIX}", lines)

    used = {"method": read.__name__, "name": source.stem, "options": [e for e in shared if not isinstance(e, Path)]}
    run_step("decode", out, body, inputs=[*corpus.files("ink"), *models, source], settings=used)


def _scored_by_hmm(job: Job, model: Model, folder: Path) -> Iterator[tuple[Floats, Floats, list[str]]]:
    """Each sample's features, scores and candidates."""
    for features, ranking in zip(extract_all(job[0], front_end_of_model(model, folder)), job[1], strict=True):
        texts = [text for text, _ in ranking]
        _check_spelling(texts, model.units, folder)
        yield features, model.scores(features), texts


def _check_spelling(texts: list[str], units: Units, folder: Path) -> None:
    if foreign := [text for text in texts if units.missing(text)]:
        raise HwrError(f'{folder}: its units cannot spell the candidate "{foreign[0]}". Give it its own list.')


def _forward(job: Job, folder: Path) -> list[Ranking]:
    model, rankings = Model.load(folder), list[Ranking]()
    for _, scores, texts in _scored_by_hmm(job, model, folder):
        sums = unit_sums(model, [*map(model.units.encode, texts)], [scores])[0].tolist() if texts else []
        scale = SCALES[model.kind]
        rankings.append(
            [(text, scale * each) for text, each in zip(texts, sums, strict=True) if each > BARELY_POSSIBLE]
        )
    return rankings


def score_forward(model: Path, data: Path, nbest: Path, out: Path, pool: Pool) -> None:
    """Rank an HMM's candidates again, by the sum over all their paths."""
    _write_lists(data, nbest, out, pool, Model.files(model), _forward, model)


def _on_graph(job: Job, folder: Path, lexicon: Path, settings: Decoding) -> list[Ranking]:
    classifier, rankings = Classifier.load(folder), list[Ranking]()
    decoder = Decoder.compile(classifier.search_model, Lexicon.load(lexicon))
    for features in extract_all(job[0], classifier.front_end):
        bounds = prepare(decoder.model, classifier.graph_scores(features)[1])
        rankings.append([(each.text, each.score) for each in decoder.decode(bounds, settings.nbest, settings.beam)])
    return rankings


def decode_graph(classifier: Path, data: Path, lexicon: Path, out: Path, settings: Decoding, pool: Pool) -> None:
    """Search the lexicon on each sample's segmentation graph."""
    _write_lists(data, lexicon, out, pool, Classifier.files(classifier), _on_graph, classifier, lexicon, settings)


def segment_sums(scores_of: Callable[[Ints], Floats], words: Sequence[tuple[Ints, Ints]]) -> list[float]:
    """For each word's units and bounds, the log sum of its letters' scores over all SHIFTS of its inner bounds."""
    grids, base = [], words[0][1][-1] + 1  # a span is first frame × base + end, so that words share equal ones
    for _, bounds in words:
        places = np.clip(bounds[:, None] + SHIFTS, 0, bounds[-1])
        places[0], places[-1] = bounds[0], bounds[-1]
        grids.append(places[:-1, :, None] * base + places[1:, None, :])  # (letters, first frames, ends)
    keys, rows = np.unique(np.concatenate(grids), return_inverse=True)
    spans = np.column_stack(np.divmod(keys, base))
    inked = spans[:, 0] < spans[:, 1]
    # The bonus is for a search. These words have all been chosen by the HMM, which has weighed their lengths.
    found = scores_of(spans[inked]) - LETTER_BONUS
    scores, totals = np.full((len(spans), found.shape[1]), -np.inf), []
    scores[inked] = found
    for (units, _), grid in zip(words, np.split(rows, offsets([len(each) for each in grids])[1:-1]), strict=True):
        letters = scores[grid, units[:, None, None]]
        sums = letters[0, 0]
        for letter in letters[1:]:
            sums = np.logaddexp.reduce(sums[:, None] + letter, 0)
        totals.append(float(sums[0]))
    return totals


def _by_segments(job: Job, folder: Path, hmm: Path) -> list[Ranking]:
    classifier, model, rankings = Classifier.load(folder), Model.load(hmm), list[Ranking]()
    if (classifier.units, classifier.front_end) != (model.units, model.front_end):
        raise HwrError(f"{folder}: its units or features are not those of {hmm}. Train it on that model's letters.")
    for features, scores, texts in _scored_by_hmm(job, model, hmm):
        cut = {}
        for text in texts:
            trellis = transcript_trellis(model.topology, units := model.units.encode(text))
            if (path := best_path(trellis, scores.take(trellis.state, 1))[1]) is not None:
                cut[text] = units, offsets(np.bincount(trellis.node[path] - 1))
        totals = segment_sums(partial(classifier.scores, features), list(cut.values())) if cut else []
        rankings.append(list(zip(cut, totals, strict=True)))
    return rankings


def rescore(classifier: Path, model: Path, data: Path, nbest: Path, out: Path, pool: Pool) -> None:
    """Score an HMM's candidates by the classifier alone, on the letters into which the HMM cuts each."""
    models = [*Classifier.files(classifier), *Model.files(model)]
    _write_lists(data, nbest, out, pool, models, _by_segments, classifier, model)
