"""The step that fits a model's confidences on dev."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from hwr.arrays import Floats
from hwr.data.directory import DataDir
from hwr.evaluation.decode import Samples, ScoredLine, Setup, load, reading_files, source_for
from hwr.files import write_lines
from hwr.jobs.pool import Pool, shards
from hwr.jobs.step import Step, run_step
from hwr.models.confidence import FILE, UNCALIBRATED, evidence
from hwr.models.decoder import RIVALS, Reading
from hwr.models.model import Kind
from hwr.models.reader import Mode, Reader

MOST_SAMPLES = 2500
OUTSIDE = 0.12  # the weight of each sample again with its word taken out of the lexicon

Case = tuple[Floats, int, float]  # the evidence, the row that is right, and a weight


def calibrate(model: Path, dev: Path, lexicons: Sequence[str], pool: Pool) -> None:
    """Write calibration.json, with coefficients for the way of reading that each of `lexicons` stands for."""
    corpus = DataDir(dev)
    source = source_for(model, corpus)

    def body(step: Step) -> None:
        samples = list(corpus.index(source).items())
        samples = samples[:: -(-len(samples) // MOST_SAMPLES)]
        truths = {key: corpus.text[key].casefold() for key, _ in samples}
        cases: dict[Mode, list[Case]] = {}
        for part in pool.map(step, _cases, shards(samples, 256), Setup.of(model, lexicons, source), truths):
            for mode, case in part:
                cases.setdefault(mode, []).append(case)
        write_lines(
            step.staging / FILE, [json.dumps({mode: fit(each).round(4).tolist() for mode, each in cases.items()})]
        )

    inputs = [*reading_files(model, lexicons), *corpus.files(source)]
    run_step("calibrate", model, body, inputs=inputs, settings={"lexicons": [Path(name).stem for name in lexicons]})


def _cases(samples: Samples, setup: Setup, truths: Mapping[str, str]) -> list[tuple[Mode, Case]]:
    model, readers = load(setup)
    return [
        (reader.mode, case)
        for (key, _), bounds_for in zip(samples, setup.bounds(samples), strict=True)
        for reader in readers
        for case in _sample_cases(reader, model.kind, bounds_for(reader), truths[key])
    ]


def _sample_cases(reader: Reader, kind: Kind, lines: Sequence[ScoredLine], text: str) -> Iterator[Case]:
    slots = [slot for bounds, look in lines for slot in reader.slots(bounds, RIVALS, look=look)]
    for slot, truth in zip(slots, _true_words(text, len(slots)), strict=False):
        lists: list[tuple[list[Reading], float]] = [(slot.readings, 1.0)]
        if reader.mode == "lexicon":
            others = [each for each in slot.readings if each.text.casefold() != truth]
            wider = others or reader.read(lines[0][0], RIVALS, 40.0)
            lists.append(([each for each in wider if each.text.casefold() != truth], OUTSIDE))
        for readings, weight in lists:
            if readings:
                right = [*(each.text.casefold() for each in readings), truth].index(truth)
                yield evidence(readings, kind, slot.best), right, weight


def _true_words(text: str, slots: int) -> list[str]:
    """What each slot should read. The pieces of one word are all wrong; of a line, whose is whose may be unknown."""
    words = text.split()
    if slots == 1 or len(words) == 1:
        return [text] * slots
    return words if len(words) == slots else []


def fit(cases: Sequence[Case]) -> Floats:
    """Maximum likelihood by damped Newton steps. A weak pull towards the defaults keeps a small dev set in hand."""
    rows = np.zeros((len(cases), RIVALS + 1, len(UNCALIBRATED)))
    absent = np.full(rows.shape[:2], -np.inf)
    for i, (each, _, _) in enumerate(cases):
        rows[i, : len(each)], absent[i, : len(each)] = each, 0
    chosen = rows[np.arange(len(cases)), [right for _, right, _ in cases]]
    weights = np.array([weight for _, _, weight in cases])
    coefficients = np.array(UNCALIBRATED)
    for _ in range(100):
        logits = rows @ coefficients + absent
        chances = np.exp(logits - logits.max(1, keepdims=True))
        chances /= chances.sum(1, keepdims=True)
        expected = np.einsum("nk,nkd->nd", chances, rows)
        centred = (rows - expected[:, None]).reshape(-1, len(coefficients))
        curvature = (centred.T * (weights[:, None] * chances).ravel()) @ centred + np.eye(len(coefficients))
        move = np.linalg.solve(curvature, weights @ (chosen - expected) - (coefficients - UNCALIBRATED))
        coefficients += move / max(1, 2 * np.abs(move).max())
        coefficients[0] = max(coefficients[0], 0.05)  # a better score never gets a lower confidence
    return coefficients
