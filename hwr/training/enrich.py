"""The step that makes more of a training set, with the help of a model that was trained on it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hwr.data.archive import Entry
from hwr.data.directory import DataDir, DataWriter, read_inks, write_table
from hwr.errors import HwrError
from hwr.ink.ink import Sample
from hwr.jobs.pool import Pool
from hwr.jobs.step import Step, run_step
from hwr.models.model import Model
from hwr.models.page import Line
from hwr.settings import Settings
from hwr.training.cutting import label_lines
from hwr.training.splicing import Place, Splicer, places_of

LEFT_OUT = "left_out.txt"
MISFIT = 2.5  # a line cut from a paragraph is left out if its loss is this high
FIT = 1.0  # only ink with a lower loss is spliced
LEAST_LETTERS = 60  # a writer's, for splicing
# A writer's spliced letters go with a power of their real ones, so that the busiest writers do not drown the rest.
USUAL_LETTERS, POWER = 2000, 0.7
PRINTED, JOINED = 0.5, 2.5  # what each kind of letter earns: joined writing has the most errors

Job = tuple[str, Sequence[tuple[str, Entry, str]]]  # a writer, and each sample's id, ink and text


def enrich(model: Path, data: Path, out: Path, share: float, settings: Settings, pool: Pool) -> None:
    """`share` is the number of spliced letters for each real one, before the factors above."""
    if out.resolve() == data.resolve() or ((out / "text").exists() and not (out / LEFT_OUT).exists()):
        raise HwrError(f"{out}: this holds other data. The enriched set needs a directory of its own.")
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
        write_table(step.staging / LEFT_OUT, left_out)
        step.log(f"{len(writer.text)} samples; {len(left_out)} are left out: see {out / LEFT_OUT}", show=True)

    inputs = [*corpus.files("ink"), data / "utt2spk", *Model.files(model)]
    run_step("enrich", out, body, inputs=inputs, settings={"share": share, "seed": settings.train.seed})


def _enrich(job: Job, folder: Path, share: float, seed: int) -> tuple[list[Sample], dict[str, str]]:
    (writer, rows), model = job, Model.load(folder)
    samples, left_out = [], {}
    places: list[Place] = []
    for (key, entry, text), ink in zip(rows, read_inks(row[1] for row in rows), strict=True):
        try:
            lines = Line(model, ink).split()
            labelled = label_lines(lines, text) if len(text) > 1 else []
        except HwrError as error:
            raise HwrError(f'{entry.path}: sample "{key}": {error}') from None
        if " " not in text or len(lines) == 1:
            samples.append(Sample(key, ink, text, writer))
        elif not labelled:
            left_out[key] = "its words cannot be dealt out to its lines"
        else:
            numbered = {f"{key}-line{number}": each for number, each in enumerate(labelled, 1)}
            samples += [Sample(k, e.line.ink, e.text, writer) for k, e in numbered.items() if e.loss < MISFIT]
            left_out |= {k: f'the ink does not fit "{e.text}"' for k, e in numbered.items() if e.loss >= MISFIT}
        places += [place for e in labelled if e.loss < FIT for place in places_of(e.line.ink, e.letters())]
    if len(places) >= LEAST_LETTERS:
        splicer, random = Splicer(places), np.random.default_rng([seed, *writer.encode()])
        earned = np.mean([JOINED if place.joined else PRINTED for place in places])
        wanted = share * earned * USUAL_LETTERS * (len(places) / USUAL_LETTERS) ** POWER
        while wanted > 0:
            ink, text = splicer.write(random)
            samples.append(Sample(f"{writer}-spliced{len(samples)}", ink, text, writer))
            wanted -= len(text)
    return samples, left_out
