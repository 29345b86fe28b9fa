"""hwr alone, through each interface that users call, on small and large inputs. `make bench` runs this."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from wordfreq import iter_wordlist

from benchmarks.costs import ONE_THREAD, ROOT, Corpus, Cost, copy_data, fresh, hwr, run, table, warm
from hwr.cli.options import run_script
from hwr.data.directory import DataDir
from hwr.files import write_lines
from hwr.ink.formats import jsonl
from hwr.recognizer import ENGLISH

Rows = Iterator[tuple[object, ...]]
# Short trainings: a further pass or epoch costs what these do.
SHORT = ["gmm.passes=6", "dnn.epochs=1", "dnn.frame_share=0.1", "dnn.word_epochs=0", "dnn.realignments=0"]
SHORT += ["ctc.epochs=1", "ctc.hidden=16", "ctc.layers=1"]
SIZES = (1000, 2000, 10_000, 20_000, 100_000, 200_000)


def part(source: Path, out: Path, every: int) -> Path:
    hwr("features", copy_data(source, out, slice(0, None, every)), "--nj=1")
    return out


def corpus_sizes(corpus: Corpus, out: Path) -> Rows:
    """Each training command on the training set, and on ten copies of it."""
    yield "command", "cpu_s", "peak_mb", "cpu_s_10x", "peak_mb_10x", "time_ratio", "memory_ratio"
    dev, lang, costs = part(corpus.dev, out / "dev", 20), corpus.work / "lang", []
    options = ["--nj=1", "--conf", ROOT / "conf/bench.toml", *(f"--set={each}" for each in SHORT)]
    for times in (1, 10):
        data, mono = copy_data(corpus.train, out / "data", times=times), fresh(out / "mono")
        commands = [
            ("features", data, *options),
            ("train-mono", data, lang, mono, *options),
            ("align", mono, data, fresh(out / "ali"), "--nj=1"),
            ("train-dnn", data, dev, mono, fresh(out / "dnn"), *options),
            ("train-ctc", data, dev, lang, fresh(out / "ctc"), *options),
        ]
        costs.append([hwr(*command) for command in commands])
    for command, one, ten in zip(commands, *costs, strict=True):
        yield command[0], one.cpu, one.mb, ten.cpu, ten.mb, ten.cpu / one.cpu, ten.mb / one.mb


def lexicon_sizes(corpus: Corpus, out: Path) -> Rows:
    """The search alone, of saved scores. Past the recipe's list, the words are wordfreq's."""
    yield "words", "dnn_graph_ms", "dnn_ms", "dnn_accuracy", "shipped_graph_ms", "shipped_ms", "shipped_accuracy"
    closed = corpus.dev.with_name("dev_1k")
    data, models = part(closed if closed.exists() else corpus.dev, out / "data", 4), (corpus.work / "exp/dnn", ENGLISH)
    others = (word for word in iter_wordlist("en", "large") if word.isascii() and word.isalpha())
    words = list(dict.fromkeys([*corpus.lexicon.read_text().split(), *others]))
    for model in models:
        hwr("write-scores", model, data, out / model.name, "--nj=1")
    for size in SIZES:
        write_lines(lexicon := out / "words.txt", words[:size])
        row: list[object] = [size]
        for model in models:
            ((cost, record),) = warm("decode", model, data, lexicon, "--scores", out / model.name / "scores.scp")
            graph = warm("graph", model, lexicon)[0][0]
            row += [1000 * graph.cpu, 1000 * cost.cpu / record["samples"], record["accuracy"]]
        yield tuple(row)


def search_errors(corpus: Corpus, out: Path) -> Rows:
    """The recipe's models and the shipped one, from features or ink to words, beside a search with no beam."""
    yield "model", "samples", "ms_1_best", "ms_5_best", "ms_no_beam", "accuracy", "accuracy_no_beam", "other_answers"
    exp = corpus.work / "exp"
    for model, every in ((exp / "mono", 6), (exp / "tied", 6), (exp / "dnn", 2), (ENGLISH, 2)):
        data = part(corpus.dev, out / "data", every)
        runs = warm("decode", model, data, corpus.lexicon, "--beams", "default,1e19")
        runs.insert(1, warm("decode", model, data, corpus.lexicon, "--nbest", 5)[0])
        (_, usual), _, (_, exact) = runs
        times = [1000 * cost.cpu / usual["samples"] for cost, _ in runs]
        other = len(usual["words"].items() - exact["words"].items())
        yield model.name, usual["samples"], *times, usual["accuracy"], exact["accuracy"], other


def recognizing(corpus: Corpus, out: Path) -> Rows:
    """With the shipped model. The first run and the read-only one use copies of the package with nothing compiled."""
    yield "job", "samples", "cpu_s", "wall_s", "peak_mb", "ms_a_sample"
    samples = list(islice(DataDir(corpus.dev).samples(), 0, None, 4))
    jsonl.write(one := out / "one.jsonl", samples[:1])
    jsonl.write(many := out / "many.jsonl", samples)
    shutil.copytree(ROOT / "hwr", out / "site/hwr", ignore=shutil.ignore_patterns("__pycache__"))
    run(sys.executable, "-m", "compileall", "-q", out / "site")  # as pip does
    shutil.copytree(out / "site", out / "locked")
    run("chmod", "-R", "a-w", out / "locked")

    def recognize(site: str, *words: object) -> Cost:
        env = ONE_THREAD | {"PYTHONPATH": str(out / site), "XDG_CACHE_HOME": str(out / "cache")}
        unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)  # or root could write anyway
        return run(*unprivileged, sys.executable, "-P", "-m", "hwr", "recognize", *words, env=env)

    def row(name: str, count: int, cost: Cost) -> tuple[object, ...]:
        return name, count, cost.cpu, cost.wall, cost.mb, 1000 * cost.cpu / count

    lexicon = "--lexicon", corpus.lexicon
    yield row("import torch", 1, min(run(sys.executable, "-c", "import torch") for _ in range(3)))
    for site, name in (("site", "hwr recognize"), ("locked", "hwr recognize, read-only")):
        yield row(f"{name}, first run", 1, recognize(site, one, *lexicon))
        yield row(f"{name}, again", 1, min(recognize(site, one, *lexicon) for _ in range(3)))
    run("chmod", "-R", "u+w", out / "locked")
    yield row("hwr recognize, any text, next run", 1, recognize("site", one))
    yield row("hwr recognize, any text, again", 1, min(recognize("site", one) for _ in range(3)))
    yield row("hwr recognize, in bulk", len(samples), recognize("site", many, *lexicon))
    yield row("hwr recognize, any text, in bulk", len(samples), recognize("site", many))
    lengths = warm("recognize", copy_data(corpus.dev, out / "data", slice(0, None, 4)), corpus.lexicon)
    for name, (cost, record) in zip(("up to 3 letters", "9 letters or more"), lengths, strict=True):
        if record["samples"]:  # a small corpus may have no such words
            yield row(f"Recognizer, warm, {name}", record["samples"], cost._replace(wall=cost.cpu))


def two_cores(corpus: Corpus, out: Path) -> Rows:
    """Wall time of whole commands, which needs an idle machine."""
    yield "command", "wall_s_1", "wall_s_2", "speed_up", "same_results"
    exp, lang, train = corpus.work / "exp", corpus.work / "lang", corpus.train
    dnn = ["--set=dnn.epochs=1", "--set=dnn.word_epochs=1"]
    commands: dict[str, tuple[list[Path], Sequence[object], str]] = {
        "train-mono": ([train, lang], [], "ali.ark"),
        "train-dnn": ([train, corpus.dev, exp / "tied"], dnn, "network.onnx"),
        "decode": ([exp / "dnn", corpus.dev], ["--lexicon", corpus.lexicon], f"{corpus.lexicon.stem}.nbest"),
    }
    for name, (inputs, options, result) in commands.items():
        one, two = (hwr(name, *inputs, fresh(out / f"{n}"), *options, f"--nj={n}").wall for n in (1, 2))
        yield name, one, two, one / two, (out / "1" / result).read_bytes() == (out / "2" / result).read_bytes()


TABLES = {each.__name__: each for each in (recognizing, lexicon_sizes, search_errors, corpus_sizes, two_cores)}


def main(
    out: Path,
    corpus: Annotated[Path | None, typer.Option(help="UNIPEN. Without it, the demo's generated ink.")] = None,
    only: Annotated[list[str] | None, typer.Option(help=f"One of {', '.join(TABLES)}. Repeatable.")] = None,
) -> None:
    data = Corpus.prepare(out.absolute(), corpus)
    for name in only or TABLES:
        (scratch := fresh(out.absolute() / "scratch")).mkdir()
        header, *rows = TABLES[name](data, scratch)
        table(out / f"{name}.tsv", [(*header, "ink"), *((*row, data.ink) for row in rows)])
        fresh(scratch)


if __name__ == "__main__":
    run_script(main)
