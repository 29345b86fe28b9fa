"""hwr beside Kaldi in one run: the same features, topology and model sizes, one thread each. `make bench` runs this."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from matplotlib.figure import Figure

from benchmarks.costs import ROOT, Corpus, Cost, copy_data, fresh, hwr, in_turn, table, warm
from benchmarks.kaldi_peer import Peer, answers, kaldi
from hwr.cli.options import run_script
from hwr.data.directory import DataDir
from hwr.models.model import Model
from hwr.recognizer import ENGLISH

KALDI_BEAMS, COMPARED = (10, 13, 15, 17, 20), (10, 15, 20)
OUR_BEAMS = "4,5,6,7,8,9,10,11,12,13,14,16,18,20,24"
EQUAL = 0.1  # points of accuracy
OURS = "--conf", ROOT / "conf/bench.toml", "--nj=1"


class Point(NamedTuple):
    cost: Cost
    accuracy: float = math.nan
    beam: object = ""


def cheapest(curve: list[Point], accuracy: float) -> Point:
    """The narrowest beam that reaches an accuracy; with none, an endless time."""
    never = Point(Cost(math.inf, math.inf, math.nan))
    return next((point for point in curve if point.accuracy >= accuracy - EQUAL - 1e-9), never)


def decoded(*words: object) -> list[Point]:
    return [Point(cost, record["accuracy"], record["beam"]) for cost, record in warm("decode", *words)]


def subset(corpus: Corpus, out: Path, which: slice) -> Path:
    hwr("features", copy_data(corpus.dev, out, which), "--nj=1")
    return out


def compare(corpus: Corpus, out: Path) -> tuple[dict[str, tuple[Point, Point]], dict[str, list[Point]]]:
    """Kaldi's and our side of each job, and both searches' curves."""
    train, dev, lexicon, truths = corpus.train, corpus.dev, corpus.lexicon, DataDir(corpus.dev).text
    one, half = subset(corpus, out / "one", slice(1)), subset(corpus, out / "half", slice(0, None, 2))
    mono, dnn, shell, words = out / "mono", out / "dnn", out / "kaldi_states", lexicon.read_text().split()

    print("Training hwr's models", flush=True)
    warm("align", corpus.work / "exp/mono", one, one, out / "ali")  # so that no timing includes compiling
    our_gmm = hwr("train-mono", train, corpus.work / "lang", mono, *OURS)
    our_align, our_graph = warm("align", mono, one, train, out / "ali")[0][0], warm("graph", mono, lexicon)[0][0]
    our_dnn = hwr("train-dnn", train, dev, mono, dnn, *OURS, *(() if corpus.ink == "real" else ["--set=dnn.batch=200"]))
    our_decode = decoded(dnn, dev, lexicon)[0]
    our_whole_decode = hwr("decode", dnn, dev, out / "decode", "--lexicon", lexicon, "--nj=1", "--set=decode.nbest=1")

    print("Training Kaldi's models", flush=True)
    peer = Peer(out / "kaldi", Model.load(mono))
    their_gmm, their_align = peer.train_gmm(train)
    their_dnn, their_graph = peer.train_dnn(), peer.graph(words)
    replace(peer.like, topology=peer.trained_topology()).save(shell / "gmm")
    replace(Model.load(dnn), topology=peer.trained_topology()).save(shell / "dnn")
    gmm_accuracy = decoded(shell / "gmm", half, lexicon, "--scores", peer.score("gmm", half)[1])[0].accuracy

    print("Searching the scores of Kaldi's DNN", flush=True)
    (scoring_start, few), (scoring, scores) = peer.score("dnn", one), peer.score("dnn", dev)
    search_start, theirs = peer.search(few, 10, words)[0], []
    for beam in KALDI_BEAMS:
        cost, found = peer.search(scores, beam, words)
        right = sum(found.get(key) == text.lower() for key, text in truths.items())
        theirs.append(Point(cost._replace(cpu=cost.cpu - search_start.cpu), 100 * right / len(truths), beam))
    ours = decoded(shell / "dnn", dev, lexicon, "--scores", scores, "--beams", OUR_BEAMS)
    for archive in peer.exp.glob("*.ark"):
        archive.unlink()

    targets = {point.beam: point.accuracy for point in theirs}
    jobs = {f"search_{b}": (cheapest(theirs, targets[b]), cheapest(ours, targets[b])) for b in COMPARED}
    search = jobs["search_15"][0]
    decode = search._replace(cost=in_turn([search.cost, scoring._replace(cpu=scoring.cpu - scoring_start.cpu)]))
    their_total = in_turn([their_gmm, their_dnn, their_graph, scoring, search_start, search.cost])
    return jobs | {
        "search": min(jobs.values(), key=lambda pair: pair[0].cost.cpu / pair[1].cost.cpu),
        "dnn_decode": (decode, our_decode),
        "shipped_decode": (decode, decoded(ENGLISH, dev, lexicon)[0]),
        "gmm_train": (Point(their_gmm, gmm_accuracy), Point(our_gmm, decoded(mono, half, lexicon)[0].accuracy)),
        "align": (Point(their_align), Point(our_align)),
        "dnn_train": (Point(their_dnn, max(targets.values())), Point(our_dnn, our_decode.accuracy)),
        "graph": (Point(their_graph), Point(our_graph)),
        "total": (
            decode._replace(cost=their_total),
            our_decode._replace(cost=in_turn([our_gmm, our_dnn, our_whole_decode])),
        ),
    }, {"Kaldi": theirs, "hwr": ours}


def agreement(corpus: Corpus, out: Path) -> str:
    """Kaldi's decode-faster on our graph and scores, against our own search."""
    data, model, graph = corpus.dev, out / "dnn", out / "exported"
    hwr("export-graph", model, corpus.lexicon, graph)
    hwr("write-scores", model, data, graph, "--nj=1")
    options = {"beam": 20, "max_active": 7000, "acoustic_scale": 0.1}
    kaldi("decode-faster", graph / "HCLG.fst", f"scp:{graph}/scores.scp", f"ark,t:{graph}/found.int", **options)
    theirs = answers(graph / "found.int", corpus.lexicon.read_text().split())
    ours = warm("decode", model, data, corpus.lexicon, "--scores", graph / "scores.scp")[0][1]["words"]
    (graph / "scores.ark").unlink()
    same = sum(theirs.get(key) == word for key, word in ours.items())
    return f"On our graph and scores, Kaldi finds our word for {same} of {len(ours)} samples ({same / len(ours):.2%})."


def plot(curves: dict[str, list[Point]], samples: int, title: str, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        times = [1000 * point.cost.cpu / samples for point in curve]
        axes.semilogx(times, [point.accuracy for point in curve], "o-", label=name, markersize=4)
        for time, point in zip(times, curve, strict=True):
            if point.beam in COMPARED:
                axes.annotate(
                    f"beam {point.beam}", (time, point.accuracy), (2, -12), textcoords="offset points", size=8
                )
    axes.set(xlabel="CPU time of the search, ms a word", ylabel="Word accuracy on dev, %", title=title)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main(
    out: Path,
    corpus: Annotated[Path | None, typer.Option(help="UNIPEN. Without it, the demo's generated ink.")] = None,
) -> None:
    data, folder = Corpus.prepare(out.absolute(), corpus), fresh(out.absolute() / "versus")
    jobs, curves = compare(data, folder)
    sides = [f"{side}_{name}" for side in ("kaldi", "hwr") for name in ("cpu_s", "peak_mb", "accuracy", "beam")]
    rows: dict[str, list[object]] = {}
    for job, pair in jobs.items():
        figures = [each for point in pair for each in (point.cost.cpu, point.cost.mb, point.accuracy, point.beam)]
        level = "no" if pair[1].accuracy < pair[0].accuracy - EQUAL - 1e-9 or pair[1].cost.cpu == math.inf else "yes"
        rows[job] = [job, pair[0].cost.cpu / pair[1].cost.cpu, level, *figures, data.ink]
    header = ["job", "ratio", "as_accurate", *sides, "ink"]
    table(out / "search.tsv", [header, *(rows.pop(f"search_{beam}") for beam in COMPARED)])
    table(out / "ratios.tsv", [header, *rows.values()])
    points = [(name, p.beam, p.cost.cpu, p.accuracy, data.ink) for name, curve in curves.items() for p in curve]
    table(out / "curves.tsv", [("search", "beam", "cpu_s", "accuracy", "ink"), *points])
    title = f"The same scores of {data.ink} ink, {data.lexicon.stem.upper()} words"
    plot(curves, len(DataDir(data.dev).text), title, out / "search.png")
    print(f"\nThe plot is {out / 'search.png'}.", flush=True)
    print(agreement(data, folder))


if __name__ == "__main__":
    run_script(main)
