"""The steps that train GMM-HMMs, untied and tied."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from hwr.arrays import Floats, Ints
from hwr.data.directory import DataDir, read_features
from hwr.data.features import feature_files, front_end_of
from hwr.errors import HwrError
from hwr.jobs.pool import Pool
from hwr.jobs.step import Step, run_step
from hwr.models.gmm import Gmm
from hwr.models.model import Model
from hwr.search.topology import Topology, hmm_topology, untied_topology
from hwr.settings import Settings
from hwr.text.units import Units
from hwr.training.alignments import write_alignments
from hwr.training.mixtures import flat_gmm
from hwr.training.tying import ContextSums, tie
from hwr.training.viterbi import UNALIGNED, Shard, align_shard, gather, next_turn, split_into_shards, train_passes

WIDTH_PRIOR = 20  # samples' worth of belief that a unit has the mean width


def train_mono(data: Path, lang: Path, out: Path, settings: Settings, pool: Pool) -> None:
    """A GMM-HMM of untied units from a flat start, with its alignments of the training set."""
    corpus, gmm, seed = DataDir(data), settings.gmm, settings.train.seed

    def body(step: Step) -> None:
        units = Units.load(lang)
        parts = split_into_shards(corpus, units, step)
        width = next(read_features(parts[0].features[:1])).shape[1]
        each_length, each_sum = zip(*pool.map(step, gather, parts, width, label="reading"), strict=True)
        lengths = np.concatenate(each_length)
        mean, square = sum(each_sum) / lengths.sum()
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        topology = first_topology(parts, lengths, len(units), settings)
        scorer = flat_gmm(mean, np.where(spread > 1e-6 * np.abs(mean), spread, 1), topology.states)
        model = Model("gmm", units, topology, scorer, width, front_end_of(corpus))
        plan = gmm.model_dump(include={"passes", "gaussians", "variance_floor"})
        model, parts = train_passes(model, parts, "evenly", **plan, seed=seed, step=step, pool=pool)
        _finish(model, corpus, parts, step, pool)

    run_step(
        "train", out, body, inputs=[*feature_files(corpus), *Units.files(lang)], settings={"gmm": gmm, "seed": seed}
    )


def train_tied(data: Path, mono: Path, out: Path, settings: Settings, pool: Pool) -> None:
    """A GMM-HMM of units in context, grown from an untied one. With tied.states = 0 it is that one, unchanged."""
    corpus, tied, floor, seed = DataDir(data), settings.tied, settings.gmm.variance_floor, settings.train.seed

    def body(step: Step) -> None:
        model = Model.load(mono)
        if not isinstance(model.scorer, Gmm) or model.topology.chain_of.size > len(model.units):
            raise HwrError(f"{mono}: tying starts from an untied GMM-HMM, such as exp/mono.")
        parts = split_into_shards(corpus, model.units, step)
        list(pool.map(step, gather, parts, model.width, label="reading"))
        seen: tuple[Ints, Floats] = (np.empty(0, np.int64), np.empty((0, 2 * model.width + 1)))
        for keys, sums in pool.map(step, context_sums, parts, model, label="contexts"):
            seen = _summed(np.concatenate([seen[0], keys]), np.concatenate([seen[1], sums]))
        parts = next_turn(parts)
        if tied.states:
            state, *context = np.unravel_index(seen[0], _context_shape(model))
            sizes = np.diff(model.topology.chain_start)
            tables = tie(
                ContextSums(state, np.column_stack(context), seen[1]), sizes, tied.states, tied.min_frames, floor
            )
            topology = hmm_topology(tables, settings.gmm.skips)
            step.log(f"{model.states} states in {len(state)} contexts are tied into {topology.states}", show=True)
            parents = np.zeros(topology.states, np.int64)
            for table, start in zip(tables, model.topology.chain_start, strict=False):
                parents[table] = start + np.arange(table.shape[2])
            one = model.scorer.collapsed
            scorer = replace(
                one, weights=one.weights[parents], means=one.means[parents], variances=one.variances[parents]
            )
            plan = tied.model_dump(include={"passes", "gaussians"})
            model = replace(model, topology=topology, scorer=scorer)
            model, parts = train_passes(
                model, parts, "relabel", **plan, variance_floor=floor, seed=seed, step=step, pool=pool
            )
        _finish(model, corpus, parts, step, pool)

    used = {"tied": tied, "variance_floor": floor, "skips": settings.gmm.skips, "seed": seed}
    run_step("train", out, body, inputs=[*feature_files(corpus), *Model.files(mono)], settings=used)


def first_topology(parts: Sequence[Shard], lengths: Ints, units: int, settings: Settings) -> Topology:
    """Untied, for a flat start. `lengths` are the samples' numbers of frames."""
    gmm, transcripts = settings.gmm, [transcript for part in parts for transcript in part.transcripts]
    widths = unit_widths(transcripts, lengths, units) if gmm.by_width else np.ones(units)
    sizes = np.maximum(min(3, gmm.states), np.round(gmm.states * widths)).astype(int)
    return untied_topology(sizes.tolist(), gmm.skips)


def unit_widths(transcripts: list[Ints], lengths: Ints, units: int) -> Floats:
    """Each unit's frames relative to the mean unit's, by ridge regression of a sample's frames on its units."""
    products, targets = WIDTH_PRIOR * np.eye(units), np.zeros(units)
    excess = lengths * sum(map(len, transcripts)) / lengths.sum() - [len(each) for each in transcripts]
    for start in range(0, len(transcripts), 4096):
        counts = np.array([np.bincount(each, minlength=units) for each in transcripts[start : start + 4096]], float)
        products += counts.T @ counts
        targets += counts.T @ excess[start : start + 4096]
    return 1 + np.linalg.solve(products, targets)


def _context_shape(model: Model) -> tuple[int, int, int]:
    return model.states, len(model.units) + 1, len(model.units) + 1


def _summed(keys: Ints, rows: Floats) -> tuple[Ints, Floats]:
    distinct, groups = np.unique(keys, return_inverse=True)
    return distinct, np.column_stack([np.bincount(groups, column, len(distinct)) for column in rows.T])


def context_sums(shard: Shard, model: Model) -> tuple[Ints, Floats]:
    """Align a shard; sum its frames by state, left neighbour and right neighbour."""
    assert isinstance(model.scorer, Gmm)
    cells, states, _ = align_shard(shard, model, "afresh")
    frames, starts = shard.load()
    left, right = np.zeros((2, len(frames)), np.int64)
    for units, trellis, (start, end) in zip(
        shard.transcripts, shard.trellises(model.topology), pairwise(starts), strict=True
    ):
        padded, nodes = np.array([len(model.units), *units, len(model.units)]), trellis.node[cells[start:end]]
        left[start:end], right[start:end] = padded[nodes - 1], padded[nodes + 1]
    aligned = states != UNALIGNED
    keys = np.ravel_multi_index((states[aligned], left[aligned], right[aligned]), _context_shape(model))
    return _summed(
        np.asarray(keys), np.column_stack([model.scorer.expand(frames[aligned]), np.ones(aligned.sum(), np.float32)])
    )


def _final_states(shard: Shard, model: Model) -> list[Ints | int]:
    states = np.split(align_shard(shard, model, "again")[1], shard.load()[1][1:-1])
    return [len(each) if each[0] == UNALIGNED else each for each in states]


def _finish(model: Model, corpus: DataDir, parts: list[Shard], step: Step, pool: Pool) -> None:
    def results() -> Iterator[tuple[str, Ints | int]]:
        for part, states in zip(parts, pool.map(step, _final_states, parts, model, label="aligning"), strict=True):
            yield from zip(part.ids, states, strict=True)

    model.save(step.staging)
    write_alignments(results(), corpus, step)
