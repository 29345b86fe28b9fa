"""The step that trains the DNN of a DNN-HMM on a GMM-HMM's alignments."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hwr.arrays import Floats, Ints, offsets
from hwr.data.archive import Entry, index_files, read_entries, read_index, read_table_index, write_archive
from hwr.data.directory import DataDir, read_features
from hwr.data.features import feature_files, front_end_of
from hwr.data.lang import encode_transcripts
from hwr.errors import HwrError, refuse
from hwr.jobs.pool import Pool, progress, shards
from hwr.jobs.step import Step, run_step
from hwr.models.align import align_scores, transcript_trellis
from hwr.models.decoder import Decoder, prepare
from hwr.models.model import Model
from hwr.search.topology import penalise_skips
from hwr.settings import Settings
from hwr.text.lexicon import Lexicon
from hwr.training.copies import labelled_copies
from hwr.training.export import export
from hwr.training.networks import WindowNetwork
from hwr.training.trainer import Batch, Schedule, torch_threads, train
from hwr.training.viterbi import SKIP_PENALTY

CHUNK = 8192  # samples whose frames are in memory, and shuffled, together
DEV_SAMPLES = 1000  # at most so many, evenly spread, choose the epoch

Body = Callable[[int, int], nn.Module]


def train_dnn(
    data: Path,
    dev: Path,
    ali: Path,
    out: Path,
    settings: Settings,
    pool: Pool,
    body: Body | None = None,
    labels_from: Path | None = None,
) -> None:
    """`ali` holds a model and, unless `labels_from` names another .scp or .ark, its alignments.

    `body(inputs, states)` may give a module of your own in place of the layers.
    """
    alignments = labels_from or ali / "ali.scp"
    corpus, held_out = DataDir(data), DataDir(dev)
    front_end = front_end_of(corpus)
    distort = settings.dnn.distort and front_end is not None

    def work(step: Step) -> None:
        source, features = Model.load(ali), corpus.index("feats")
        labels = read_table_index(alignments)
        ids = [key for key in features if key in labels]
        if not ids:
            raise HwrError(f"{alignments}: none of its ids is in {data}.")
        if len(ids) < len(features):
            missing = [key for key in features if key not in labels]
            step.log(
                f"{len(missing)} samples have no alignment and are left out: see {step.logs / 'train.log'}", show=True
            )
            step.log(" ".join(missing))
        if settings.dnn.distort and not distort:
            step.log("these features are not hwr's own, so there are no distorted copies", show=True)
        some = np.concatenate(list(read_features([features[key] for key in ids[:: 1 + len(ids) // 2000]])))
        topology = penalise_skips(source.topology, -SKIP_PENALTY) if source.kind == "gmm" else source.topology
        model = replace(source, kind="dnn", topology=topology, width=some.shape[1], front_end=front_end)
        torch.manual_seed(settings.train.seed)
        own = body(model.width * (2 * settings.dnn.context + 1), model.states) if body else None
        network = WindowNetwork(model.width, model.states, settings.dnn, own)
        network.standardise.fit(torch.from_numpy(some))
        inks = corpus.index("ink") if distort else None
        task = FrameTask(network, model, corpus, ids, features, inks, labels, held_out, settings, step, pool)
        task.check()
        with torch_threads(pool.workers):
            train(task, Schedule(settings.dnn.epochs, settings.dnn.rate), settings.train, step)
        about = {} if body else settings.dnn.model_dump()
        replace(model, scorer=export(network, model.width), network=about).save(step.staging)

    inputs = [*feature_files(corpus), *feature_files(held_out), *Model.files(ali), *index_files(alignments)]
    inputs += corpus.files("ink") if distort else []
    inputs += [Path(inspect.getfile(body))] if body else []
    used = {"dnn": settings.dnn, "train": settings.train, "distort": settings.distort if distort else None}
    run_step("train", out, work, inputs=inputs, settings=used | {"body": body and body.__qualname__})


@dataclass
class FrameTask:
    """Cross-entropy on single frames. Dev accuracy is that of words, with dev's own words as the lexicon."""

    network: WindowNetwork
    model: Model
    corpus: DataDir
    ids: list[str]
    features: dict[str, Entry]
    inks: dict[str, Entry] | None  # None: no distortion
    labels: dict[str, Entry]
    dev: DataDir
    settings: Settings
    step: Step
    pool: Pool

    def check(self) -> None:
        faults, states = [], self.model.states
        for key, (features, labels) in zip(self.ids, self._clean(self.ids), strict=True):
            place = f"{self.labels[key].path}: sample {key}"
            if labels.shape != (len(features),):
                faults.append(
                    f"{place}: the alignment has {len(labels)} frames, but the features have {len(features)}."
                )
            elif labels.min() < 0 or labels.max() >= states:
                faults.append(f"{place}: the model's states are 0 to {states - 1}. For Kaldi's, run ali-to-pdf.")
        refuse(faults)
        if not self._dev_ids():
            raise HwrError(f"{self.dev.path}: the units spell none of its transcripts.")
        with torch.no_grad():
            scores = self.network.eval().body(torch.zeros(2, self.model.width * len(self.network.window)))
        if scores.shape != (2, states):
            raise HwrError(f"the network gives {scores.shape[-1]} scores a frame, but the model has {states} states.")

    def _clean(self, ids: Sequence[str]) -> Iterator[tuple[Floats, Ints]]:
        features = read_features([self.features[key] for key in ids], self.model.width)
        return zip(features, read_entries(self.labels[key] for key in ids), strict=True)

    def _examples(self, ids: Sequence[str], random: np.random.Generator) -> Iterable[tuple[Floats, Ints]]:
        if self.inks is None:
            return self._clean(ids)
        jobs = [
            (
                [self.inks[key] for key in part],
                list(read_entries(self.labels[key] for key in part)),
                random.integers(1 << 62),
            )
            for part in shards(ids)
        ]
        shared = self.model.front_end, self.settings.distort
        return chain.from_iterable(self.pool.map(self.step, labelled_copies, jobs, *shared, label="distorting"))

    def batches(self, epoch: int, random: np.random.Generator) -> Iterator[tuple[float, Batch]]:
        self._choose_labels(epoch)
        window, standardise = self.network.window.cpu().numpy(), self.network.standardise
        mean, scale = standardise.mean.cpu().numpy(), standardise.scale.cpu().numpy()
        chunks = np.array_split(random.permutation(len(self.ids)), -(-len(self.ids) // CHUNK))
        for number, chunk in enumerate(chunks):
            features, alignments = zip(*self._examples([self.ids[i] for i in np.sort(chunk)], random), strict=True)
            frames, labels = (np.concatenate(features) - mean) * scale, np.concatenate(alignments, dtype=np.int64)
            starts = offsets([len(each) for each in features])
            sample = np.repeat(np.arange(len(features)), np.diff(starts))
            order = random.permutation(len(frames))[: max(2, round(len(frames) * self.settings.dnn.frame_share))]
            batches = np.array_split(order, max(1, len(order) // self.settings.dnn.batch))
            for done, rows in enumerate(batches):
                around = np.clip(rows[:, None] + window, starts[sample[rows], None], starts[sample[rows] + 1, None] - 1)
                inputs = torch.from_numpy(frames.take(around, 0)).flatten(1)
                yield (number + (done + 0.5) / len(batches)) / len(chunks), (inputs, torch.from_numpy(labels[rows]))

    def loss(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(self.network.body(batch[0]), batch[1])

    def _choose_labels(self, epoch: int) -> None:
        """Realign at evenly spread epochs, and take the priors from the labels in use."""
        dnn = self.settings.dnn
        due = {dnn.epochs * (n + 1) // (dnn.realignments + 1) for n in range(dnn.realignments)} - {0}
        if latest := max((each for each in due if each <= epoch), default=0):
            ark = self.step.scratch / f"ali{latest}.ark"
            if latest == epoch:
                write_archive(ark, self._realigned())
            self.labels = read_index(ark.with_suffix(".scp"))
        if epoch == latest:
            counts = np.ones(self.model.states)
            for part in shards(self.ids):
                counts += np.bincount(
                    np.concatenate(list(read_entries(self.labels[key] for key in part))), minlength=len(counts)
                )
            self.network.log_priors.copy_(torch.from_numpy(dnn.prior_scale * np.log(counts / counts.sum())))

    def _scores(self, features: Floats) -> Floats:
        with torch.no_grad():
            scores = self.network(torch.from_numpy(features)[None].to(self.network.log_priors.device))
        return self.model.checked(scores[0].cpu().numpy())

    def _realigned(self) -> Iterator[tuple[str, Ints]]:
        self.network.eval()
        transcripts = encode_transcripts(self.corpus, self.model.units)
        for key, (features, labels) in zip(progress(self.ids, "realigning"), self._clean(self.ids), strict=True):
            trellis = transcript_trellis(self.model.topology, transcripts[key])
            path = align_scores(trellis, self._scores(features))
            yield key, labels if path is None else trellis.state[path]

    def _dev_ids(self) -> list[str]:
        return [key for key, text in self.dev.text.items() if not self.model.units.missing(text)]

    def evaluate(self) -> tuple[float, float]:
        """The loss is that of each frame's state on the network's own alignment."""
        ids, text, model = self._dev_ids(), self.dev.text, self.model
        decoder = Decoder.compile(model, Lexicon.load(sorted({text[key] for key in ids})))
        ids, index = ids[:: -(-len(ids) // DEV_SAMPLES)], self.dev.index("feats")
        right, losses, log_priors = 0, [], self.network.log_priors.cpu()
        for key, features in zip(ids, read_features([index[key] for key in ids], model.width), strict=True):
            scores = self._scores(features)
            right += any(
                best.text.casefold() == text[key].casefold() for best in decoder.decode(prepare(model, scores))
            )
            trellis = transcript_trellis(model.topology, model.units.encode(text[key]))
            if (path := align_scores(trellis, scores)) is not None:
                states = torch.from_numpy(trellis.state[path]).long()
                losses.append(functional.cross_entropy(torch.from_numpy(scores) + log_priors, states).item())
        return float(np.mean(losses or [0.0])), 100 * right / len(ids)
