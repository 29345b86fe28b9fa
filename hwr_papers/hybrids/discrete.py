"""A discrete HMM: each frame is replaced by its nearest code, and a state is a table of the codes' chances."""

from pathlib import Path

import numpy as np

from hwr.arrays import Floats
from hwr.data.directory import DataDir, read_features
from hwr.data.features import feature_files, front_end_of
from hwr.jobs.pool import Pool
from hwr.jobs.step import Step, run_step
from hwr.models.model import Model
from hwr.models.network import Network
from hwr.search.topology import Topology, penalise_skips, with_transitions
from hwr.search.trellis import forward_backward
from hwr.settings import Settings
from hwr.text.units import Units
from hwr.training.hmm import first_topology
from hwr.training.viterbi import Shard, Statistics, gather, split_into_shards
from hwr_papers.hybrids.baum_welch import added, jump_counts, spans

CODES = 512
FRAMES_A_CODE = 100  # that k-means sees
PASSES = (4,) * 10 + (1,) * 2  # each pass takes every so many samples
SMOOTHING = 20.0  # frames' worth of belief that a state has the codes of all the data
SKIP_PENALTY = 4.0


def fit_codebook(frames: Floats, seed: int) -> tuple[Floats, Floats]:
    """A matrix and offsets, such that a frame's code is the argmax of frame @ matrix + offsets."""
    from sklearn.cluster import KMeans

    centre, spread = frames.mean(0), np.maximum(frames.std(0), 1e-6)
    clusters = KMeans(np.clip(len(frames) // FRAMES_A_CODE, 1, CODES), init="random", max_iter=25, random_state=seed)
    codes = clusters.fit((frames - centre) / spread).cluster_centers_
    return (codes / spread).T, -(codes**2).sum(1) / 2 - codes @ (centre / spread)


def _quantise(shard: Shard, matrix: Floats, offsets: Floats) -> None:
    frames = shard.load()[0]
    blocks = np.array_split(frames, 1 + len(frames) // 512)
    shard.save("frames", np.concatenate([(block @ matrix + offsets).argmax(1) for block in blocks]))


def statistics(shard: Shard, topology: Topology, table: Floats | None, codes: int, every: int) -> Statistics:
    """The sums are (codes, states). With no table of log chances yet, the states share a sample's frames evenly."""
    symbols, states = shard.load()[0], topology.states
    sums, jumps, likelihood = np.zeros((codes, states)), np.zeros((states, 3)), 0.0
    for trellis, rows in spans(shard, topology, every):
        seen = symbols[rows].astype(np.int64)
        if table is None:
            path = trellis.state[np.arange(len(seen)) * len(trellis.state) // len(seen)]
            np.add.at(sums, (seen, path), 1)
            np.add.at(jumps, (path, (np.diff(path, append=-1) != 0).astype(np.int64)), 1)
        elif (occupancy := forward_backward(trellis, table[seen].take(trellis.state, 1))).total > -np.inf:
            frames, cells = np.nonzero(occupancy.cells > 0)
            np.add.at(sums, (seen[frames], trellis.state[cells]), occupancy.cells[frames, cells])
            jumps += jump_counts(trellis, occupancy, states)
            likelihood += occupancy.total
    return Statistics(sums, jumps, likelihood)


def as_network(matrix: Floats, offsets: Floats, table: Floats) -> Network:
    """In ONNX, so that all of hwr's commands can use the model."""
    from onnx import numpy_helper, parser

    model = parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]>
        discrete (float[1, frames, {len(matrix)}] features) => (float[1, frames, {table.shape[1]}] scores) {{
            products = MatMul(features, matrix)
            nearness = Add(products, offsets)
            codes = ArgMax<axis = 2, keepdims = 0>(nearness)
            scores = Gather(table, codes)
        }}"""
    )
    arrays = {"matrix": matrix, "offsets": offsets, "table": table}
    model.graph.initializer.extend(numpy_helper.from_array(a.astype(np.float32), name) for name, a in arrays.items())
    return Network(model.SerializeToString())


def train_discrete(data: Path, lang: Path, out: Path, settings: Settings, pool: Pool) -> None:
    """By Baum-Welch from a flat start, with the states that the untied GMM-HMM has."""
    corpus, gmm, seed = DataDir(data), settings.gmm, settings.train.seed

    def body(step: Step) -> None:
        units = Units.load(lang)
        parts = split_into_shards(corpus, units, step)
        width = next(read_features(parts[0].features[:1])).shape[1]
        lengths = np.concatenate([each for each, _ in pool.map(step, gather, parts, width, label="reading")])
        every = max(1, lengths.sum() // (CODES * FRAMES_A_CODE + len(parts)))
        matrix, offsets = fit_codebook(np.concatenate([part.load()[0][::every].copy() for part in parts]), seed)
        list(pool.map(step, _quantise, parts, matrix, offsets, label="quantising"))
        topology, table = first_topology(parts, lengths, len(units), settings), None
        for number, every in enumerate((1, *PASSES)):
            total = added(pool.map(step, statistics, parts, topology, table, len(offsets), every), step, number)
            overall = total.sums.sum(1, keepdims=True) + 1
            counts = total.sums + SMOOTHING * overall / overall.sum()
            table = np.log(counts / counts.sum(0)).astype(np.float32)
            topology = with_transitions(topology, total.jumps + np.array([2, 2, gmm.skips]))
            topology = penalise_skips(topology, SKIP_PENALTY)
        assert table is not None
        Model("dnn", units, topology, as_network(matrix, offsets, table), width, front_end_of(corpus)).save(
            step.staging
        )

    used = {"gmm": gmm.model_dump(include={"states", "by_width", "skips"}), "seed": seed}
    run_step("train", out, body, inputs=[*feature_files(corpus), *Units.files(lang)], settings=used)
