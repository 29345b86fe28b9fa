import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hwr.ink.synthesis import Style

ROOT = Path(__file__).parent.parent
TINY = ["--words-a-writer", "8", "--set", "gmm.passes=8", "--set", "dnn.batch=128", "--set", "ctc.epochs=2"]
TINY += ["--set", "dnn.epochs=2", "--set", "dnn.word_epochs=1"]


def _run(*command, ok=True, **options):
    environment = os.environ | {"HWR_PYTHON": sys.executable} | options.pop("env", {})
    done = subprocess.run([*map(str, command)], capture_output=True, encoding="utf-8", env=environment, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stderr
    return done


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def run():
    """Run a command, and check that it succeeds (or with ok=False, fails) without a traceback."""
    return _run


@pytest.fixture(scope="session")
def hwr():
    return lambda *words, **options: _run(sys.executable, "-m", "hwr", *words, **options)


@pytest.fixture(scope="session")
def demo():
    return lambda work, *words, **options: _run(ROOT / "recipes/demo/run.sh", "--work", work, *TINY, *words, **options)


@pytest.fixture(scope="session")
def work(demo, tmp_path_factory):
    """A tiny run of the demo recipe. Tests must not change it."""
    folder = tmp_path_factory.mktemp("recipe") / "work কাম"
    demo(folder, "--nj", "1")
    return folder


@pytest.fixture(scope="session")
def write():
    """Generated ink for a text, as lists of points."""

    def strokes(text, font="futural", late_dots=False):
        style = Style(seed=1, font=font, slant=0.1, width=1.0, gap=0.0, size=10.0, late_dots=late_dots)
        return [stroke.tolist() for stroke in style.write(text, np.random.default_rng(0)).strokes]

    return strokes
