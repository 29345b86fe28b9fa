"""Generated ink for the demo: data directories with different writers, and lexicons of common English words."""

from pathlib import Path
from string import ascii_lowercase
from typing import Annotated

import numpy as np
import typer

from hwr.cli.options import run_script
from hwr.data.directory import DataWriter
from hwr.files import write_lines
from hwr.ink.formats import jsonl
from hwr.ink.ink import Sample
from hwr.ink.synthesis import Style
from hwr.jobs.step import Step, run_step
from hwr.text.english import common_words
from hwr.text.units import Units

WRITERS = {"train": 48, "dev": 8, "test": 12}
LEXICONS = {"1k": 1000, "5k": 5000}


def main(
    out: Annotated[Path, typer.Argument(help="The folder for the data directories.")],
    words_a_writer: Annotated[int, typer.Option(min=1)] = 30,
) -> None:
    def body(step: Step) -> None:
        lexicon = common_words(Units(tuple(ascii_lowercase)))
        assert lexicon
        words = [word for word in lexicon.words if len(word) > 1]
        for name, size in LEXICONS.items():
            write_lines(step.staging / "words" / f"{name}.txt", words[:size])
        written = words[: min(LEXICONS.values())]
        trained = [word for rank, word in enumerate(written) if rank % 5]  # a fifth are kept for dev and test
        random = np.random.default_rng(0)
        for name, writers in WRITERS.items():
            samples = []
            for number in range(writers):
                style, writer = Style.draw(random), f"{name}{number:02}"
                texts = random.choice(trained if name == "train" else written, words_a_writer).tolist()
                if name == "train" and number < 4:
                    texts += ["quick", "brown", "fox", "jumps", "over", "the", "lazy", "dog"]  # every letter is seen
                samples += [
                    Sample(f"{writer}-{i:03}", style.write(text, random), text, writer) for i, text in enumerate(texts)
                ]
            with DataWriter(step.staging / name, out / name) as data:
                for sample in samples:
                    data.add(sample)
        jsonl.write(step.staging / "try.jsonl", samples[::words_a_writer][:5])

    run_step("prepare", out, body, inputs=[], settings={"words_a_writer": words_a_writer})


if __name__ == "__main__":
    run_script(main)
