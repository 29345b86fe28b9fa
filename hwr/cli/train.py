"""The commands that prepare data and train. Each is one step, which is skipped when nothing has changed."""

from pathlib import Path
from typing import Annotated

import typer

from hwr.cli.options import Conf, Jobs, Overrides, new_app, workers
from hwr.settings import load_settings

app = new_app()

Start = Annotated[
    str | None, typer.Option("--from", help='A sequence model to go on from, or "english" for the shipped one.')
]


@app.command()
def features(data: list[Path], conf: Conf = None, overrides: Overrides = None, nj: Jobs = None) -> None:
    """Add feats.scp to data directories."""
    from hwr.data.features import compute_features

    with workers(nj) as pool:
        for folder in data:
            compute_features(folder, load_settings(conf, overrides).features, pool)


@app.command()
def lang(
    data: Path,
    out: Path,
    lexicons: Annotated[list[Path] | None, typer.Argument()] = None,
    script: Annotated[
        str,
        typer.Option(help='A script\'s name or file of rules; "none" for plain characters; "auto" to tell by DATA.'),
    ] = "auto",
    units: Annotated[Path | None, typer.Option(help="Your own units, one a line, in place of those in DATA.")] = None,
    start: Start = None,
) -> None:
    """Find the units in a training set, and check that they spell the lexicons."""
    from hwr.data.lang import prepare_lang
    from hwr.models.model import Model
    from hwr.recognizer import model_folder

    prepare_lang(data, lexicons or [], out, script, units, Model.load(model_folder(start)).units if start else None)


@app.command()
def train_mono(
    data: Path, lang: Path, out: Path, conf: Conf = None, overrides: Overrides = None, nj: Jobs = None
) -> None:
    """Train an untied GMM-HMM from a flat start."""
    from hwr.training import hmm

    with workers(nj) as pool:
        hmm.train_mono(data, lang, out, load_settings(conf, overrides), pool)


@app.command()
def train_tied(
    data: Path, mono: Path, out: Path, conf: Conf = None, overrides: Overrides = None, nj: Jobs = None
) -> None:
    """Tie the states of units in context, and train that GMM-HMM."""
    from hwr.training import hmm

    with workers(nj) as pool:
        hmm.train_tied(data, mono, out, load_settings(conf, overrides), pool)


@app.command()
def align(model: Path, data: Path, out: Path, nj: Jobs = None) -> None:
    """Find the state of each frame of a data directory."""
    from hwr.training.alignments import align_data

    with workers(nj) as pool:
        align_data(model, data, out, pool)


@app.command()
def train_dnn(
    data: Path,
    dev: Path,
    ali: Path,
    out: Path,
    alignments: Annotated[Path | None, typer.Option(help="An .scp or .ark of states, in place of ALI's own.")] = None,
    conf: Conf = None,
    overrides: Overrides = None,
    nj: Jobs = None,
) -> None:
    """Train the DNN of a DNN-HMM on the model and alignments in ALI."""
    from hwr.training import dnn

    with workers(nj) as pool:
        dnn.train_dnn(data, dev, ali, out, load_settings(conf, overrides), pool, labels_from=alignments)


@app.command()
def train_ctc(
    data: Path,
    dev: Path,
    lang: Path,
    out: Path,
    start: Start = None,
    conf: Conf = None,
    overrides: Overrides = None,
    nj: Jobs = None,
) -> None:
    """Train a sequence model with the CTC loss."""
    from hwr.recognizer import model_folder
    from hwr.training import ctc

    with workers(nj) as pool:
        ctc.train_ctc(
            data, dev, lang, out, load_settings(conf, overrides), pool, model_folder(start) if start else None
        )


@app.command()
def enrich(
    model: Annotated[str, typer.Argument(help='A sequence model, or "english" for the shipped one.')],
    data: Path,
    out: Path,
    spliced: Annotated[float, typer.Option(min=0, max=100, help="About so many spliced letters for a real one.")] = 2.0,
    conf: Conf = None,
    overrides: Overrides = None,
    nj: Jobs = None,
) -> None:
    """Copy a training set, with paragraphs cut into lines, and add nonsense spliced from each writer's letters."""
    from hwr.recognizer import model_folder
    from hwr.training import enrich

    with workers(nj) as pool:
        enrich.enrich(model_folder(model), data, out, spliced, load_settings(conf, overrides), pool)


@app.command()
def train_lm(
    lang: Path,
    out: Path,
    texts: Annotated[list[Path], typer.Argument(help="UTF-8 text files, or data directories.")],
    without: Annotated[
        list[Path] | None, typer.Option(help="A data directory or file whose sentences stay out. Repeatable.")
    ] = None,
    conf: Conf = None,
    overrides: Overrides = None,
) -> None:
    """Train subwords and an n-gram model over them, into OUT/language.arpa, and a model of lone words, lone.arpa."""
    from hwr.training.language import train_language

    train_language(lang, texts, without or [], out, load_settings(conf, overrides).lm)


@app.command()
def add_lm(
    model: Path,
    source: Annotated[Path, typer.Argument(help="An ARPA file, or a model that has a language model.")],
    dev: Annotated[list[Path] | None, typer.Argument()] = None,
    lone: Annotated[Path | None, typer.Option(help="An ARPA file for words that are written alone.")] = None,
) -> None:
    """Give a sequence model a language model, and tune its weights on some dev sets."""
    from hwr.evaluation.tuning import add_language

    add_language(model, source, dev or [], lone)
