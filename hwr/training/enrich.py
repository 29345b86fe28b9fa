"""The step that makes more of a training set, with the help of a model that was trained on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwr.data.archive import Entry
from hwr.data.directory import DataDir, DataWriter, read_inks, write_table
from hwr.errors import HwrError
from hwr.ink.ink import Sample
from hwr.ink.lines import find_lines
from hwr.jobs.pool import Pool
from hwr.jobs.step import Step, run_step
from hwr.models.model import Model
from hwr.settings import Settings
from hwr.training.cutting import label_lines, letters_of
from hwr.training.splicing import Place, Splicer, places_of

MISFIT = 2.5  # a line cut from a paragraph is left out if its units score this much worse than a free reading's
FIT = 1.0  # the same, for the ink that is spliced
LEAST_LETTERS = 60  # a writer's, for splicing
POWER = (
    0.7  # a writer's spliced letters go with this power of their real ones, so that the busiest do not drown the rest
)
USUAL_LETTERS = 2000

Job = tuple[str, Sequence[tuple[str, Entry, str]]]  # a writer, and each sample's id, ink and text


def enrich(model: Path, data: Path, out: Path, share: float, settings: Settings, pool: Pool) -> None:
    corpus, loaded = DataDir(data), Model.load(model)
    if loaded.kind != "ctc" or not loaded.front_end:
        raise HwrError(f"{model}: only a sequence model that hwr trained, such as exp/ctc, can cut ink.")

    def body(step: Step) -> None:
        by_writer = defaultdict(list)
        for key, entry in corpus.index("ink").items():
            by_writer[corpus.writers[key]].append((key, entry, corpus.text[key]))
        left_out: dict[str, str] = {}
        with DataWriter(step.staging, step.out) as writer:
            for samples, reasons in pool.map(step, _enrich, list(by_writer.items()), model, share, settings.train.seed):
                left_out |= reasons
                for sample in samples:
                    writer.add(sample)
        write_table(step.staging / "left_out.txt", left_out)
        step.log(f"{len(writer.text)} samples; {len(left_out)} are left out: see {out / 'left_out.txt'}", show=True)

    inputs = [*corpus.files("ink"), data / "utt2spk", *Model.files(model)]
    run_step("enrich", out, body, inputs=inputs, settings={"share": share, "seed": settings.train.seed})


def _enrich(job: Job, folder: Path, share: float, seed: int) -> tuple[list[Sample], dict[str, str]]:
    (writer, rows), model = job, Model.load(folder)
    samples, left_out = [], {}
    places: list[Place] = []
    for (key, _, text), ink in zip(rows, read_inks(row[1] for row in rows), strict=True):
        sample = Sample(key, ink, text, writer)
        lines = label_lines(model, ink, text) if len(text) > 1 and not model.units.missing(text) else []
        if " " not in text or len(find_lines(ink)) == 1:
            samples.append(sample)
        elif not lines:
            left_out[key] = "its words cannot be dealt out to its lines"
        else:
            for number, (line, own, loss) in enumerate(lines, 1):
                if loss < MISFIT:
                    samples.append(replace(sample, id=f"{key}-line{number}", ink=line.ink, text=own))
                else:
                    left_out[f"{key}-line{number}"] = f'the ink does not fit "{own}"'
        for line, own, loss in lines:
            places += places_of(line.ink, letters_of(line, own)) if loss < FIT else []
    if len(places) >= LEAST_LETTERS:
        splicer, random = Splicer(places), np.random.default_rng([seed, *writer.encode()])
        wanted = share * USUAL_LETTERS * (len(places) / USUAL_LETTERS) ** POWER
        while wanted > 0:
            ink, text = splicer.write(random)
            samples.append(Sample(f"{writer}-spliced{len(samples)}", ink, text, writer))
            wanted -= len(text)
    return samples, left_out
