"""The task of training a sequence network with the CTC loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hwr.arrays import Floats
from hwr.data.archive import Entry
from hwr.jobs.pool import Pool, shards
from hwr.jobs.step import Step
from hwr.settings import Distortion, Settings
from hwr.training.copies import feature_copies
from hwr.training.networks import SequenceNetwork
from hwr.training.trainer import Batch

CHUNK = 16384  # samples that are in memory, and sorted into batches, together


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    ink: Entry
    labels: tuple[int, ...]  # units, from 1; 0 is the blank

    def steps_needed(self) -> int:
        """A doubled letter needs a blank between its two labels."""
        return len(self.labels) + sum(a == b for a, b in pairwise(self.labels))


@dataclass
class SequenceTask:
    network: SequenceNetwork
    examples: list[Example]
    dev: list[Example]
    settings: Settings
    step: Step
    pool: Pool
    settled: bool = False  # whether batch normalisation keeps to its stored statistics

    def featurise(
        self, examples: Sequence[Example], amounts: Distortion | None = None, random: np.random.Generator | None = None
    ) -> Iterator[Floats]:
        jobs = [([e.ink for e in shard], int(random.integers(1 << 62)) if random else 0) for shard in shards(examples)]
        copies = self.pool.map(self.step, feature_copies, jobs, self.settings.ctc_features, amounts, label="features")
        return chain.from_iterable(copies)

    def batches(self, epoch: int, random: np.random.Generator) -> Iterator[tuple[float, Batch]]:
        # A batch holds only characters, or only lines, so its statistics are not those that recognition will use.
        self.settled = epoch >= max(1, self.settings.ctc.epochs // 2)
        amounts = self.settings.distort if self.settings.ctc.distort else None
        chunks = np.array_split(random.permutation(len(self.examples)), -(-len(self.examples) // CHUNK))
        for number, chunk in enumerate(chunks):
            examples = [self.examples[i] for i in chunk]
            features = list(self.featurise(examples, amounts, random))
            groups = self._groups(features)
            for done, g in enumerate(random.permutation(len(groups))):
                share = (number + (done + 0.5) / len(groups)) / len(chunks)
                yield share, self._batch([features[i] for i in groups[g]], [examples[i] for i in groups[g]])

    def _groups(self, features: list[Floats]) -> list[list[int]]:
        """Samples of nearly one length, so that a batch has little padding."""
        groups: list[list[int]] = [[]]
        for i in sorted(range(len(features)), key=lambda i: len(features[i])):
            if groups[-1] and (len(groups[-1]) + 1) * (len(features[i]) + 8) > self.settings.ctc.batch:
                groups.append([])
            groups[-1].append(i)
        return groups

    def _batch(self, features: list[Floats], examples: list[Example]) -> Batch:
        frames = np.array([len(each) for each in features])
        padded = np.tile(self.network.standardise.mean.cpu().numpy(), (len(frames), frames.max(), 1))
        for row, each in zip(padded, features, strict=True):
            row[: len(each)] = each
        labels = torch.tensor([label for example in examples for label in example.labels])
        lengths = torch.tensor([len(example.labels) for example in examples])
        return torch.from_numpy(padded), torch.from_numpy(self.network.steps(frames)), labels, lengths

    def _losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        features, steps, labels, lengths = batch
        scores = self.network(features).log_softmax(2).transpose(0, 1)
        # A distortion can make a sample too short for its labels; it then sits out that epoch.
        return functional.ctc_loss(scores, labels, steps, lengths, reduction="sum", zero_infinity=True), scores

    def loss(self, batch: Batch) -> Tensor:
        self.network.convolutions.train(not self.settled)
        return self._losses(batch)[0] / batch[3].sum()

    def evaluate(self) -> tuple[float, float]:
        """The loss a label, and the share of samples whose best path spells the transcript."""
        features = list(self.featurise(self.dev))
        device = self.network.standardise.mean.device
        loss, right = 0.0, 0
        for group in self._groups(features):
            examples = [self.dev[i] for i in group]
            batch = tuple(tensor.to(device) for tensor in self._batch([features[i] for i in group], examples))
            batch_loss, scores = self._losses(batch)
            loss += batch_loss.item()
            for path, steps, example in zip(scores.argmax(2).T.tolist(), batch[1].tolist(), examples, strict=True):
                right += tuple(label for label, _ in groupby(path[:steps]) if label) == example.labels
        return loss / sum(len(example.labels) for example in self.dev), 100 * right / len(self.dev)
